"""What pmp dump leads with for real servers and their clients, and for what is over by then."""
import os
import re
import signal
import socket
from pathlib import Path

import pytest

from hang_dumps import Dump, settle, text_dump
from harness import TARGETS, build, children, pmp, wait_until
from languages import named
from servers import QUIET, MariaDB, PostgreSQL, open_transaction
from stalling import Stalling, await_sampling, start_pmp

pytestmark = pytest.mark.alone


def test_a_queue_that_is_over_is_told_with_its_lock_and_holder(processes):
    target = Stalling(processes, "mutex")
    dump = await_sampling(start_pmp(processes, "dump", "-p", target.pid, "-d", 60))
    target.stall()
    first = dump.finish(after_ticks=10).split("\n")[0]
    assert re.fullmatch(r"Stall of \d\.\d s at \d\d:\d\d:\d\d UTC: 8 worker threads waited for "
                        r"mutex table_lock, held by stalls in .*checkpoint > flush_to_disk\.",
                        first)


def test_a_running_thread_is_shown_where_it_mostly_is(processes):
    target = processes.start(build("uneven.c"))
    for _ in range(8):
        dump = Dump(target.pid, "-F", 999, duration="300ms")
        thread, = dump.threads
        assert "big" in [frame["function"] for frame in thread["frames"]]
        assert 0.5 < thread["share"] < 1
        assert re.search(r"is running in big \(uneven.c:\d+\)( for \d\d% of the watch)?\.",
                         dump.verdict)


def test_a_nested_flock_says_that_the_descriptor_is_inherited(processes, tmp_path):
    target = processes.start("flock", "x", "flock", "x", "true", ready=False, cwd=tmp_path,
                             with_children=True)
    settle(target.pid, *wait_until(lambda: children(target.pid), "it forks"), threads=2)
    assert "and itself (it has inherited the descriptor)" in Dump(target.pid, status=3).verdict


def test_a_process_with_children_says_so(processes):
    target = processes.start("sh", "-c", "sleep 99 & sleep 99 & echo; exec sleep 98",
                             with_children=True)
    settle(target.pid, *children(target.pid), threads=3)
    assert "sleep has 2 child processes; --children shows them too." in Dump(target.pid).verdict
    assert "child process" not in Dump(target.pid, "--children").verdict
    for command in ("record", "watch"):
        assert "2 child processes are left out; --children samples them too" in pmp(
            command, "-p", target.pid, "-d", 0.1).stderr
    for flag in ("--children", "--no-children", "-q"):
        assert "left out" not in pmp("-p", target.pid, "-d", 0.1, flag).stderr

    # Its parent never collects it.
    zombie = children(target.pid)[0]
    os.kill(zombie, signal.SIGKILL)
    wait_until(lambda: "State:\tZ" in Path(f"/proc/{zombie}/status").read_text(), "it is dead")
    assert "sleep has 1 child process; --children shows it too." in Dump(target.pid).verdict
    assert "1 child process is left out" in pmp("-p", target.pid, "-d", 0.1).stderr


ASK = """
import socket, sys
client = socket.socket(socket.AF_UNIX if sys.argv[1][0] == "/" else socket.AF_INET)
print(flush=True)
client.connect(sys.argv[1] if sys.argv[1][0] == "/" else ("127.0.0.1", int(sys.argv[1])))
client.send(b"hello")
client.recv(1)
"""
LISTEN = """
import socket, sys, time
is_unix = sys.argv[1][0] == "/"
server = socket.socket(socket.AF_UNIX if is_unix else socket.AF_INET)
server.bind(sys.argv[1] if is_unix else ("127.0.0.1", 0))
server.listen(0)
print(sys.argv[1] if is_unix else server.getsockname()[1], flush=True)
client = server.accept() if sys.argv[2] == "accept" else None
time.sleep(999)
"""


@pytest.mark.parametrize("case, state, words", [
    ("accept", "established", "established; the other end is {}; 5 bytes unread at the other end"),
    ("listen", "established", "established; the other end is {}, which has not accepted it; 5 "
                              "bytes unread at the other end"),
    ("full", "SYN-SENT", "SYN-SENT; the other end is {}, which has not accepted it"),
    ("unix", None, "the other end is {}; 5 bytes unread at the other end")])
def test_a_socket_has_its_state_its_queues_and_its_peer(processes, tmp_path, case, state, words):
    server = processes.start("/usr/bin/python3", "-c", LISTEN,
                             *((tmp_path / "s", "accept") if case == "unix" else ("tcp", case)))
    with socket.socket() as first:
        if case == "full":
            first.connect(("127.0.0.1", int(server.greeting)))
        client = processes.start("/usr/bin/python3", "-c", ASK, server.greeting)
        settle(client.pid, server.pid, threads=2)
        dump = Dump(client.pid)
    assert f"({words.format(f'python3 (pid {server.pid})')})" in dump.verdict
    found, = dump.threads[0]["wait"]["sockets"]
    assert (found["state"], found["peer_pid"]) == (state, server.pid)


@pytest.mark.full
def test_gunicorn_with_one_stuck_worker(processes, tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import time\ndef fetch_prices():\n    time.sleep(999)\n"
        "def application(environ, start_response):\n    fetch_prices()\n")
    server = processes.start("/usr/bin/python3", "-m", "gunicorn", "-w", 4, "-t", 999, "-b",
                             f"unix:{tmp_path}/socket", "--pythonpath", tmp_path,
                             "stuck:application", with_children=True, **QUIET)
    wait_until(lambda: len(children(server.pid)) == 4, "gunicorn has its workers")
    wait_until(lambda: "Arbiter.sleep" in Dump(server.pid).verdict, "it has finished starting")
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(tmp_path / "socket"))
        client.send(b"GET / HTTP/1.0\r\n\r\n")
        settle(*children(server.pid), threads=4)
        verdict, groups = text_dump(server.pid, "--children")
    assert "waits in py::fetch_prices (stuck.py:3) for a sleep to end" in verdict[0]
    waking = re.search(r"(\d+) waking", verdict[-1])
    in_groups = [re.match(r"(\d+) thread.*?(?:(\d+) )?waking only", group) for group in groups]
    assert sum(int(found[2] or found[1]) for found in in_groups if found) == (
        int(waking[1]) if waking else 0)


@pytest.mark.full
def test_postgresql_behind_a_row_lock(processes):
    with PostgreSQL(processes, "autovacuum=off") as server:
        update = "update pgbench_branches set bbalance = 1;"
        waiting = "select count(*) from pg_stat_activity where wait_event_type = 'Lock'"
        server.connect()
        open_transaction(server, update)
        for _ in range(3):
            server.connect(update)
        wait_until(lambda: int(server.query(waiting)) == 3, "3 wait")
        assert "child processes; --children shows them too" in Dump(server.process.pid).verdict
        verdict, groups = text_dump(server.process.pid, "--children")
    assert verdict[0].startswith("3 threads wait")
    assert sum(line.endswith("[local] UPDATE waiting") for line in verdict) == 3
    assert any('[local] idle in transaction" in' in group.split("\n")[0] for group in groups)


@pytest.mark.full
def test_mariadb_behind_a_row_lock(processes, tmp_path):
    server = MariaDB(processes, tmp_path)
    server.query("create database shop; create table shop.t (id int primary key, n int); "
                 "insert into shop.t values (1, 0)")
    update = "update shop.t set n = n + 1 where id = 1;"
    server.connect()
    open_transaction(server, update)
    for _ in range(30):
        server.connect(update)
    wait_until(lambda: server.query("show status like 'Innodb_row_lock_current_waits'").split()[1]
               == "30", "30 wait")
    done = pmp("dump", "-p", server.process.pid)
    assert re.match(r"30 threads wait in mariadbd\+0x\w+ \(under \w+::\w+\)", done.stdout)
    assert "unnamed code in mariadbd" in done.stderr and "debug symbols" in done.stderr


@pytest.mark.full
def test_a_jvm_is_told_by_its_hot_thread(processes):
    java = named("java-25")
    target = processes.start(java.tool("java"), "-XX:-UsePerfData", TARGETS / "Hot.java")
    assert re.match(r"\S+ \(tid \d+\) is (running|spinning) in Hot\.", text_dump(target.pid)[0][0])
