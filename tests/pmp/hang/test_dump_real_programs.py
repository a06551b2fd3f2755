"""pmp dump on real programs: the same first screen on every run, and after a debugger's visit."""
import re

import pytest

from hang_dumps import Dump, attach_gdb_once, settle, text_dump, tids_by_name
from harness import TARGETS, assert_unharmed, children, run, wait_until
from servers import MariaDB, Redis, open_transaction

pytestmark = pytest.mark.alone


def each_dump(target, *visited, duration="100ms"):
    for _ in range(2):
        yield text_dump(target.pid, "-d", 0)
        yield text_dump(target.pid, "-d", duration)
        for pid in target.pid, *visited:
            attach_gdb_once(pid)
        settle(target.pid, *visited, threads=None)
    assert_unharmed(target)


@pytest.mark.full
def test_mariadb_behind_an_open_transaction(processes, tmp_path):
    server = MariaDB(processes, tmp_path)
    server.query("create database shop; create table shop.orders (id int primary key)")

    def await_queue(length):
        wait_until(lambda: server.query("show processlist").count("metadata lock") == length,
                   f"{length} clients wait")
    for _ in range(30):
        server.connect()
    open_transaction(server, "select * from shop.orders;")
    server.connect("alter table shop.orders add note text;")
    await_queue(1)
    for _ in range(29):
        server.connect("select * from shop.orders;")
    await_queue(30)
    for verdict, groups in each_dump(server.process, duration=1):
        assert "30 threads wait in MDL_wait::timed_wait; no owner is recorded." in verdict
        headings = [group.split(": ")[0] for group in groups]
        assert (headings.index("29 threads in MDL_wait::timed_wait")
                < headings.index("31 threads in vio_io_wait"))


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_pipeline_behind_a_fifo(processes, tmp_path, shell):
    script = "mkfifo audit; seq 1000000 | tee audit | wc -l"
    target = processes.start(shell, "-c", script, ready=False, cwd=tmp_path, with_children=True)
    wait_until(lambda: len(children(target.pid)) == 3, "the pipeline starts")
    settle(target.pid, *children(target.pid), threads=4)
    pids = {name: pid for child in children(target.pid)
            for name, pid in tids_by_name(child).items()}
    tee = f"tee (pid {pids['tee']}"
    for verdict, _ in each_dump(target, pids["tee"]):
        assert verdict[0] == (f"{shell} (pid {target.pid}) waits behind {tee}: tee audit), which "
                              f"waits to open FIFO {tmp_path}/audit for writing: nobody has it "
                              "open for reading.")
        assert {re.sub(r"\[\d+\]", "", line) for line in verdict[2:4]} == {
            f"  seq (pid {pids['seq']}: seq 1000000) waits to write to pipe:, whose other end is "
            f"held by {tee})",
            f"  wc (pid {pids['wc']}: wc -l) waits to read from pipe:, whose other end is held by "
            f"{tee})"}


def test_python_lock_cycle(processes):
    target = processes.start("/usr/bin/python3", TARGETS / "lock_cycle.py")
    settle(target.pid, threads=3)
    minor_version = int(run("/usr/bin/python3", "-c", "import sys; print(sys.version_info.minor)"))
    # From 3.13 a waiting thread is parked on a semaphore of its own, which is not the lock.
    function, objects = (("PyThread_acquire_lock_timed", "Python locks") if minor_version < 13
                         else ("_PySemaphore_Wait", "semaphores"))
    assert text_dump(target.pid, "-d", 0, "--frames", "native")[0][:2] == [
        f"3 threads wait in {function}; no owner is recorded.",
        f"  waiting for 3 different {objects}"]
    for verdict, _ in each_dump(target):
        assert verdict[0] == "Likely deadlock: 2 threads wait for each other."
        assert all("waits in py::transfer (lock_cycle.py:11)" in line for line in verdict[1:3])
        assert verdict[-1] == "Every thread waits with no timeout."


@pytest.mark.full
def test_rust_lock_cycle(processes, tmp_path):
    run("rustc", "-O", "-g", TARGETS / "lock_cycle.rs", "-o", tmp_path / "cycle")
    target = processes.start(tmp_path / "cycle")
    settle(target.pid, threads=3)
    verdict, _ = text_dump(target.pid, "-d", 0)
    assert re.fullmatch(r"2 threads wait in lock_cycle::transfer \(lock_cycle.rs:\d+\); "
                        r"no owner is recorded\.", verdict[0])
    assert verdict[1] == "  waiting for 2 different locks"


@pytest.mark.full
@pytest.mark.parametrize("flags", [["-g"], ["-O"]], ids=["debug", "release"])
def test_rust_once(processes, tmp_path, flags):
    run("rustc", *flags, TARGETS / "once.rs", "-o", tmp_path / "once")
    target = processes.start(tmp_path / "once")
    settle(target.pid, threads=2)
    assert Dump(target.pid).by_name["waiter"]["wait"]["kind"] == "once"


@pytest.mark.yama
def test_script_behind_a_nested_flock(processes, tmp_path):
    target = processes.start("bash", "-c", "timeout 500 flock x flock x true; true", ready=False,
                             cwd=tmp_path, with_children=True)
    line = [target.pid]
    for _ in range(3):
        line += wait_until(lambda: children(line[-1]), "the next command starts")
    settle(*line, threads=4)
    verdict, _ = text_dump(target.pid, "-d", 0, status=3)
    assert verdict[0] == "Deadlock: 2 threads wait for each other."
    assert verdict[3] == (f"bash (pid {target.pid}) waits behind flock (pid {line[2]}: flock x "
                          "flock x true), which is deadlocked.")


def test_an_idle_server_is_told_by_its_main_thread(processes, tmp_path):
    server = Redis(processes, tmp_path)
    settle(server.process.pid, threads=None)
    verdict, _ = text_dump(server.process.pid, "-d", 0)
    assert any(line.startswith(f"redis-server (tid {server.process.pid}) ") for line in verdict)
