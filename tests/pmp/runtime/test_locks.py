"""What pmp dump says of the GIL, Python's locks and Java's monitors."""
import re

import pytest

from hang_dumps import Dump, settle, text_dump
from harness import pmp, run, wait_until
from languages import each_runtime, newest_runtimes


def start(runtime, processes, scene, *flags):
    return runtime.start(processes, "locks", *flags, arguments=[scene])


def holder_names(dump):
    names = {thread["tid"]: thread["name"] for thread in dump.threads}
    return {thread["name"]: names[holder["tid"]] for thread in dump.threads
            if thread["wait"] and thread["wait"]["lock"] for holder in thread["wait"]["holders"]}


@each_runtime("python")
def test_a_cycle_of_rlocks_is_proven(runtime, processes):
    dump = Dump(start(runtime, processes, "rlock").pid, status=3)
    assert holder_names(dump) == dict(left="right", right="left")
    assert re.search(r"left \(tid \d+\) waits in py::transfer \(locks.py:19\) for the Python RLock",
                     dump.verdict)


@each_runtime("python")
def test_a_cycle_of_locks_is_only_likely(runtime, processes):
    verdict, groups = text_dump(start(runtime, processes, "lock").pid, "-d", 0)
    assert verdict[0] == "Likely deadlock: 2 threads wait for each other."
    assert re.search(r"left .* that seems to be held by right", verdict[1])
    assert "likely deadlocked" in groups[0]


@each_runtime("python")
def test_only_a_with_block_shows_who_holds_a_lock(runtime, processes):
    dump = Dump(start(runtime, processes, "held").pid)
    assert holder_names(dump) == dict(wanter="keeper")
    assert dump.by_name["wanter"]["wait"]["inferred"]
    assert not dump.by_name["hopeless"]["wait"]["inferred"]
    assert dump.by_name["hopeless"]["wait"]["lock"] == "lock"


@each_runtime("python")
def test_a_wait_on_a_condition_lets_go_of_its_lock_and_of_no_other(runtime, processes):
    target = start(runtime, processes, "conditions")
    wait_until(lambda: len(holder_names(Dump(target.pid))) >= 2, "all are in their places")
    dump = Dump(target.pid)
    assert holder_names(dump) == dict(woken="notifier", wanter="waiter")
    assert not dump.json["likely_deadlocks"]


@each_runtime("python-debian")
def test_a_pool_that_has_worked_is_not_called_idle(runtime, processes):
    dump = Dump(start(runtime, processes, "bursts").pid, duration=0.6)
    idle = re.search(r"(?:(\d+) threads are|is) idle", dump.verdict)
    workers = [thread for thread in dump.threads if thread["name"].startswith("ThreadPool")]
    assert len(workers) > 1
    assert not idle or int(idle[1] or 1) <= [w["progress"] for w in workers].count("blocked")


@each_runtime("python-debian")
def test_a_timer_may_end_the_main_threads_wait(runtime, processes):
    dump = Dump(start(runtime, processes, "alarmed").pid)
    assert dump.by_name["MainThread"]["wait"]["doubt"] == "timer"


@each_runtime("python-debian", "python-3.8", "python-3.12", "python-3.15")
def test_the_gil_and_its_holder(runtime, processes):
    target = start(runtime, processes, "gil")

    def names_a_holder():
        dump = Dump(target.pid)
        # The main thread needs the GIL to get to its join.
        if (dump.by_name["MainThread"]["wait"] or {}).get("kind") != "join":
            return False
        assert dump.verdict.startswith(("cruncher", "2 threads", "3 threads")), dump.verdict
        return re.search(r"in py::crunch \S+ for the GIL held by cruncher", dump.verdict)
    wait_until(names_a_holder, "the GIL is read while it is held")


@each_runtime("python")
def test_an_idle_pool_waits_for_no_lock(runtime, processes):
    target = start(runtime, processes, "idle")
    settle(target.pid, threads=None)
    dump = Dump(target.pid)
    assert {thread["wait"]["kind"] for thread in dump.threads} <= {"condition", "join"}
    assert "lock" not in dump.verdict.replace("locks.py", "")
    assert re.match(r"[2-4] threads are idle in a pool, waiting for work in py::_worker",
                    dump.verdict)


@each_runtime("java")
def test_a_cycle_of_monitors_is_as_jstack_says(runtime, processes):
    target = start(runtime, processes, "cycle")
    dump = Dump(target.pid, status=3)
    report = run(runtime.tool("jstack"), target.pid).partition("Found one Java-level deadlock")[2]
    told = dict(re.findall(r'^"(\w+)":\n  waiting to lock .*\n  which is held by "(\w+)"',
                           report, re.M))
    assert {"first", "second", "third"} <= set(told)
    assert holder_names(dump) == {**told, "late": "first"}
    [cycle] = dump.deadlocks
    assert {dump.by_name[name]["tid"] for name in ("first", "second", "third")} == set(cycle)
    assert "1 more thread is stuck behind that" in dump.verdict


@each_runtime("java-21", "java-24")
@pytest.mark.parametrize("mode", [0, 1, 2])
def test_monitors_in_each_way_of_locking(runtime, processes, mode):
    target = start(runtime, processes, "cycle", "-XX:+UnlockExperimentalVMOptions",
                   f"-XX:LockingMode={mode}")
    assert holder_names(Dump(target.pid, status=3)) == dict(first="second", second="third",
                                                            third="first", late="first")


@newest_runtimes("java")
@pytest.mark.parametrize("scene, first", [("hot", r"hot \(tid \d+\) is \w+ing in Locks.burn"),
                                          ("idle", r"java \(tid \d+\) waits in Locks.main")])
def test_a_jvms_own_threads_never_lead(runtime, processes, scene, first):
    verdict = pmp("dump", "-p", start(runtime, processes, scene).pid, "-d", 0.2).stdout
    assert re.match(first, verdict), verdict
