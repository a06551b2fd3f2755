"""pmp dump: who holds a lock, and what is and is not a deadlock."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from hang_dumps import Dump, marked_line, settle, settle_with_child, text_dump, tids_by_name
from harness import (CPU, PMP, assert_unharmed, build, call_number, children, pmp, run,
                     thread_statuses, wait_until)
from recording import needs_root
from tracing_rights import needs_user_namespaces

TAKE = f"take (locks.c:{marked_line('locks.c', 'take')})"
NAMESPACE = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]


def start(processes, *scene, threads, program=None):
    target = processes.start(program or build("locks.c"), *scene)
    settle(target.pid, threads=threads)
    return target


def assert_cycle(pid, kind="mutex"):
    tids = tids_by_name(pid)
    dump = Dump(pid, status=3)
    assert dump.deadlocks == [sorted([tids["left"], tids["right"]])]
    for name, other, wanted in ("left", "right", kind), ("right", "left", "mutex"):
        wait = dump.by_name[name]["wait"]
        assert (wait["kind"], wait["holders"]) == (wanted, [{"pid": pid, "tid": tids[other]}])
    return dump


@pytest.mark.arm64
def test_a_cycle_is_told_with_threads_locks_and_lines(processes):
    target = start(processes, "cycle", threads=3)
    tids = tids_by_name(target.pid)
    left, right = f"left (tid {tids['left']})", f"right (tid {tids['right']})"
    verdict, groups = text_dump(target.pid, "-d", "100ms", status=3)
    assert verdict[0] == "Deadlock: 2 threads wait for each other."
    assert set(verdict[1:3]) == {
        f"  {right} waits in {TAKE} for mutex first_lock held by {left}",
        f"  {left} waits in {TAKE} for mutex second_lock held by {right}"}
    assert [group.split("\n")[0].split(": ")[1] for group in groups] == [
        "deadlocked", "deadlocked", "blocked"]
    assert_unharmed(target)


CYCLES = [("recursive", "mutex"), ("errorcheck", "mutex"), ("robust", "mutex"),
          ("shared", "mutex"), ("read", "rwlock"), ("write", "rwlock"), ("stdio", "stdio_lock"),
          ("join", "join")]


@pytest.mark.parametrize("scene, kind", CYCLES)
def test_each_kind_of_cycle_needs_no_symbol(processes, scene, kind):
    target = start(processes, "cycle", scene, threads=3, program=build("locks.c", "-static", "-s"))
    dump = assert_cycle(target.pid, kind)
    assert not any(frame["function"] for frame in dump.by_name["left"]["frames"])


@needs_user_namespaces
@pytest.mark.parametrize("scene, kind", CYCLES[2:3] + CYCLES[4:])
def test_cycles_in_a_pid_namespace(processes, scene, kind):
    outer = processes.start(*NAMESPACE, build("locks.c"), "cycle", scene)
    pid, = children(outer.pid)
    settle(pid, threads=3)
    assert_cycle(pid, kind)


@pytest.mark.parametrize("scene, kind", [("robust", "mutex"), ("write", "rwlock"),
                                         ("join", "join")])
def test_cycles_where_libc_has_only_its_public_names(processes, tmp_path, scene, kind):
    libc = run("gcc", "-print-file-name=libc.so.6").strip()
    run("objcopy", "-R", ".gnu_debuglink", libc, tmp_path / "libc.so.6")
    image = (tmp_path / "libc.so.6").read_bytes()
    build_id = bytes.fromhex(run("readelf", "-n", libc).split("Build ID: ")[1].split()[0])
    (tmp_path / "libc.so.6").write_bytes(image.replace(build_id, build_id[::-1]))
    target = processes.start(build("locks.c"), "cycle", scene,
                             env={"LD_LIBRARY_PATH": str(tmp_path)})
    settle(target.pid, threads=3)
    innermost = assert_cycle(target.pid, kind).by_name["left"]["frames"][0]
    assert (innermost["module"], innermost["line"]) == ("libc.so.6", None)


def test_a_cycle_whose_threads_must_be_stopped_to_be_unwound(processes):
    program = build("locks.c", "-O0", "-DVARIABLE_FRAME")
    target = start(processes, "cycle", threads=3, program=program)
    for _ in range(3):
        assert not assert_cycle(target.pid).by_name["left"]["truncated"]


@pytest.mark.parametrize("flags", [[], ["-static", "-s"]], ids=["dynamic", "stripped"])
def test_a_cycle_of_priority_inheritance_mutexes(processes, flags):
    target = start(processes, "cycle", "inherit", threads=3, program=build("locks.c", *flags))
    dump = Dump(target.pid, status=3)
    (refused, other), = dump.deadlocks
    assert {refused, other} == {dump.by_name[name]["tid"] for name in ("left", "right")}
    waits = {thread["tid"]: thread["wait"] for thread in dump.threads}
    assert (waits[refused]["kind"], waits[refused]["holders"]) == ("mutex", [])
    assert waits[refused]["detail"].endswith("for a mutex that the kernel has refused it")
    assert waits[other]["holders"] == [{"pid": target.pid, "tid": refused}]


@pytest.mark.parametrize("scene, threads, name", [("self", 1, "locks"), ("abandoned", 2, "waiter")])
def test_a_priority_inheritance_mutex_that_nobody_can_unlock(processes, scene, threads, name):
    target = processes.start(build("locks.c"), scene, "inherit")
    wait_until(lambda: name in tids_by_name(target.pid), "the waiter starts")
    settle(target.pid, threads=threads)
    assert Dump(target.pid, status=3).deadlocks == [[tids_by_name(target.pid)[name]]]


def test_priority_inheritance_across_processes(processes):
    pid = processes.start(build("locks.c"), "two_processes", "shared_inherit",
                          with_children=True).pid
    child = settle_with_child(pid)
    # Either can be the one that was refused, from which no chain leads on.
    if CPU == "aarch64":
        # There only a thread's own stack shows the refusal.
        assert len(Dump(pid, "--children", status=3).deadlocks[0]) == 2
        return
    assert sorted(len(Dump(each, status=3).deadlocks[0]) for each in (pid, child)) == [1, 2]


def test_std_mutex(processes):
    target = start(processes, threads=3, program=build("locks_cxx.cc", compiler="g++"))
    verdict = Dump(target.pid, status=3).verdict
    place = f"bank::transfer (locks_cxx.cc:{marked_line('locks_cxx.cc', 'transfer')})"
    assert f"{place} for mutex bank::savings held by" in verdict
    assert f"{place} for mutex bank::checking held by" in verdict


def test_a_cycle_whose_thread_handles_signals(processes):
    target = processes.start(build("locks.c"), "cycle", "signalled")
    wait_until(lambda: any(status["Name"] == "left" and int(status["voluntary_ctxt_switches"]) > 4
                           for status in thread_statuses(target.pid).values()), "signals arrive")
    # One look may catch the thread in its handler, and then it proves nothing.
    command = [PMP, "dump", "-d", "0", "-p", str(target.pid)]
    assert any(subprocess.run(command, capture_output=True).returncode == 3 for _ in range(5))


def test_self_deadlock(processes):
    target = start(processes, "self", threads=1)
    dump = Dump(target.pid, status=3)
    assert dump.deadlocks == [[target.pid]]
    assert f"waits in {TAKE} for mutex first_lock held by itself" in dump.verdict


def test_owner_that_has_exited(processes):
    target = processes.start(build("locks.c"), "abandoned")
    wait_until(lambda: "waiter" in tids_by_name(target.pid), "the waiter starts")
    settle(target.pid, threads=2)
    dump = Dump(target.pid, status=3)
    assert dump.deadlocks == [[tids_by_name(target.pid)["waiter"]]]
    assert "waits for a lock whose owner has exited" in dump.verdict
    assert dump.by_name["waiter"]["wait"]["holders"] == []


@pytest.mark.parametrize("wrapper", [[], pytest.param(NAMESPACE, marks=needs_user_namespaces)],
                         ids=["host", "namespace"])
def test_cycle_through_shared_memory_into_another_process(processes, wrapper):
    pid = processes.start(*wrapper, build("locks.c"), "two_processes", "shared",
                          with_children=True).pid
    pid = children(pid)[0] if wrapper else pid
    child = settle_with_child(pid)
    dump = Dump(pid, status=3)
    assert dump.deadlocks == [sorted([pid, child])]
    assert dump.json["processes"][1]["command"].endswith("locks two_processes shared")


def test_cycle_of_file_locks(processes, tmp_path):
    script = 'exec 3>$1 4>$2; flock 3; echo ready; read; exec flock 4'
    pair = [processes.start("bash", "-c", script, "-", *names, cwd=tmp_path)
            for names in ("ab", "ba")]
    for process in pair:
        process.stdin.close()
    pids = sorted(process.pid for process in pair)
    wait_until(lambda: all("flock" in tids_by_name(pid) for pid in pids), "both run flock")
    settle(*pids, threads=2)
    dump = Dump(pair[0].pid, status=3)
    assert dump.deadlocks == [pids]
    assert f"for a lock on {tmp_path}/b held by flock (pid {pair[1].pid})" in dump.verdict


def test_a_cycle_with_a_timeout_is_no_deadlock(processes):
    dump = Dump(start(processes, "cycle", "timed", threads=3).pid)
    assert "These waits form a circle, but one of them has a timeout." in dump.verdict
    assert 900 < dump.by_name["left"]["wait"]["timeout_s"] <= 1000


@pytest.mark.parametrize("kind", ["normal", "inherit"])
def test_convoy_leads_to_the_holder(processes, kind):
    target = start(processes, "convoy", kind, threads=33)
    verdict, groups = text_dump(target.pid, "-d", 0)
    flusher = tids_by_name(target.pid)["flusher"]
    assert verdict[0].startswith(f"31 threads wait in {TAKE} for mutex second_lock held by flusher "
                                 f"(tid {flusher}), which waits in flush_log (locks.c:")
    assert groups[0].startswith("1 thread in flush_log")
    assert groups[1].startswith(f"31 threads in {TAKE}: blocked\n  waiter (tids ")


def test_a_long_chain_starts_with_its_head(processes):
    target = start(processes, "chain", threads=8)
    tids = tids_by_name(target.pid)
    for chosen in [], ["--thread", "waiter"]:
        verdict, groups = text_dump(target.pid, "-d", 0, *chosen)
        assert verdict[0].startswith(f"5 threads wait behind flusher (tid {tids['flusher']}), wh")
        assert verdict[1].endswith(f"first_lock held by committer (tid {tids['committer']})")
        assert verdict[2].endswith(f"second_lock held by flusher (tid {tids['flusher']})")
        assert len(groups) == (1 if chosen else 4)


def test_readers_are_counted_and_not_named(processes):
    dump = Dump(start(processes, "readers", threads=1).pid)
    assert "no owner is recorded" in dump.verdict
    assert "rwlock table_lock held by 2 readers" in dump.verdict


def test_another_lock_that_looks_like_a_mutex(processes):
    wait = Dump(start(processes, "lookalike", threads=1).pid).threads[0]["wait"]
    assert (wait["kind"], wait["holders"]) == ("futex", [])


def test_musl_records_no_owner(processes):
    target = start(processes, "cycle", threads=3, program=build("locks.c", compiler="musl-gcc"))
    dump = Dump(target.pid)
    assert "no owner is recorded" in dump.verdict
    assert "Every thread waits with no timeout" in dump.verdict


def test_stuck_threads_come_before_their_idle_pool(processes):
    verdict, groups = text_dump(start(processes, "pool", 20, threads=23).pid, "-d", 0)
    assert verdict[0].startswith("2 threads wait in await_work")
    assert verdict[2] == "  called from await_reply < handle_request < serve"
    assert groups[0].startswith("2 threads in await_work")
    assert any(group.startswith("20 threads in await_work") for group in groups)


def test_a_stopped_process_stays_stopped(processes):
    target = start(processes, "cycle", threads=3)
    target.send_signal(signal.SIGSTOP)

    def is_stopped():
        return all(status["State"][0] == "T" for status in thread_statuses(target.pid).values())
    wait_until(is_stopped, "it stops")
    dump = assert_cycle(target.pid)
    assert dump.verdict.startswith(f"locks (pid {target.pid}) is stopped by a signal")
    assert {thread["state"] for thread in dump.threads} == {"stopped"}
    assert is_stopped()


def test_a_traced_process(processes):
    target = start(processes, "cycle", threads=3)
    processes.start("strace", "-f", "-qq", "-o", os.devnull, "-p", target.pid, ready=False)
    wait_until(lambda: all(status["TracerPid"] != "0" and status["State"][0] == "S"
                           for status in thread_statuses(target.pid).values()), "strace attaches")
    settle(target.pid, threads=3)
    assert f"waits in {TAKE}" in assert_cycle(target.pid).verdict


FREEZERS = [("freezer", "freezer.state", "FROZEN", "THAWED", "freezer.state", "FROZEN"),
            ("unified", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1"),
            ("", "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1")]


@pytest.mark.full
def test_a_frozen_process(processes):
    root = Path("/sys/fs/cgroup")
    present = [row for row in FREEZERS if (root / row[0] / "cgroup.procs").exists()]
    if not present or os.geteuid():
        pytest.skip("needs root and a cgroup freezer")
    for mount, control, freeze, thaw, report, sign in present:
        target = start(processes, "cycle", threads=3)
        group = root / mount / f"pmp-test-{target.pid}"
        group.mkdir()
        try:
            (group / "cgroup.procs").write_text(str(target.pid))
            (group / control).write_text(freeze)
            wait_until(lambda: sign in (group / report).read_text(), "it freezes")
            verdict = assert_cycle(target.pid).verdict
            assert verdict.startswith(f"locks (pid {target.pid}) is frozen by its cgroup")
            assert f"waits in {TAKE}" in verdict
        finally:
            (group / control).write_text(thaw)
            target.kill()
            target.wait()
            group.rmdir()


@pytest.mark.parametrize("dumps", [30, pytest.param(1000, marks=pytest.mark.full)])
def test_contention_is_never_a_deadlock(processes, dumps):
    target = processes.start(build("locks.c", "-static", "-s"), "contended")
    outputs = [pmp("dump", "-d", 0, "-p", target.pid).stdout for _ in range(dumps)]
    assert sum("held by" in output for output in outputs) > dumps / 4
    illusions = "circle|itself|owner.*exited|Every thread waits"
    assert not [output for output in outputs if re.search(illusions, output)]
    assert_unharmed(target)


@needs_root
def test_a_file_lock_in_a_pid_namespace_whose_taker_has_exited(tmp_path):
    script = f"""exec 3> lock; flock 3; flock lock true 3>&- &
        until grep -q '^{call_number("flock")} ' /proc/$!/syscall; do sleep 0.01; done
        {PMP} dump -d 0 -p $! 3>&-"""
    shown = run("unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script,
                cwd=tmp_path, timeout=20)
    assert "held by sh (pid 1)" in " ".join(shown.split())


def test_both_futexes_of_a_condition_variable_are_one_object(processes):
    target = processes.start(build("locks.c"), "two_groups")
    wait_until(lambda: "done" in tids_by_name(target.pid), "one has begun to wait again")
    settle(target.pid, threads=3)
    futexes = {Path(f"/proc/{target.pid}/task/{tid}/syscall").read_text().split()[1]
               for tid in set(thread_statuses(target.pid)) - {target.pid}}
    assert len(futexes) == 2
    verdict = Dump(target.pid).verdict
    assert "the condition variable at 0x" in verdict and "different" not in verdict
