"""Stalls that are planted in live programs are found, with their causes and their lengths."""
import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness import assert_unharmed, pmp, run, thread_statuses, wait_until
from languages import each_runtime
from recording import BOTH_WAYS, NO_PERF
from servers import Redis
from stalling import Stalling, record_stall, stalls_in

pytestmark = pytest.mark.alone

TICK = 1 / 99
# On a crowded machine the waiters, and pmp, get a CPU late; so only there is a length exact.
EXACTNESS = pytest.mark.parametrize("ticks", [pytest.param(None, id="cause"),
                                              pytest.param(2, id="length", marks=pytest.mark.full)])


def the_stall(processes, tmp_path, pid, stall, *args, ticks=2, lag=0.0):
    """`lag` is how long after the planted start the first thread may come to wait.

    A length can be exact only if pmp had its ticks, so one that is off for want of them is retaken.
    """
    path = tmp_path / "run.json"
    for _ in range(3):
        seconds = record_stall(processes, pid, path, stall, *args)
        found, = stalls_in(path)
        error = found["duration_s"] - seconds
        is_exact = not ticks or -lag - ticks * TICK <= error <= ticks * TICK
        if is_exact or not json.loads(path.read_text())["pmp"]["missedTicks"]:
            break
    assert is_exact, f"{error:+.3f} s"
    assert not found["ongoing"]
    return found


def names(stall):
    return [thread["name"] for thread in stall["threads"]]


@EXACTNESS
@pytest.mark.parametrize("mode, wait, inner, way", [
    ("mutex", "mutex table_lock", "flush_to_disk", []),
    ("busy-holder", "mutex table_lock", "rebuild_index", []),
    ("busy-holder", "mutex table_lock", "rebuild_index", [NO_PERF]),
    ("rwlock", "rwlock index_lock", "flush_to_disk", []),
    ("stdio", "stdio lock", "flush_to_disk", ["--stop-all"])])
def test_a_convoy(processes, tmp_path, mode, wait, inner, way, ticks):
    target = Stalling(processes, mode)
    found = the_stall(processes, tmp_path, target.pid, target.stall, *way, ticks=ticks)
    assert found["kind"] == "lock" and found["wait"].startswith(wait)
    assert names(found) == ["worker"] * 8 and "look_up" in found["frames"]
    holder = found["holder"]
    assert (holder["pid"], holder["tid"], holder["name"]) == (target.pid, target.pid, "stalls")
    assert holder["frames"][holder["frames"].index(inner) + 1] == "checkpoint"
    assert_unharmed(target.process)


@pytest.mark.parametrize("mode", ["flock", "shared"])
@pytest.mark.parametrize("sees_holder", [True, False])
def test_a_lock_of_another_process(processes, tmp_path, mode, sees_holder):
    target = Stalling(processes, mode, 800, tmp_path / "lock")
    child = int(wait_until(Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text,
                           "it forks"))
    found = the_stall(processes, tmp_path, child, target.stall, *["-p", target.pid] * sees_holder,
                      ticks=None)
    assert found["wait"] == (f"file lock {tmp_path}/lock" if mode == "flock" else "mutex")
    assert (found["holder"]["pid"], found["holder"]["name"]) == (target.pid, "stalls")
    assert ("checkpoint" in found["holder"]["frames"]) == sees_holder


@EXACTNESS
@BOTH_WAYS
@pytest.mark.parametrize("mode, kind, wait, inner", [
    ("blocked", "away", ["sleep"], "flush_to_disk"),
    ("computing", "away", ["running", "queued"], "rebuild_index"),
    ("disk", "disk", ["vfork"], "spawn_helper")])
def test_an_event_loop(processes, tmp_path, mode, kind, wait, inner, way, ticks):
    target = Stalling(processes, mode)
    found = the_stall(processes, tmp_path, target.pid, target.stall, *way, ticks=ticks)
    assert found["kind"] == kind and found["wait"] in wait and inner in found["frames"]
    assert [thread["tid"] for thread in found["threads"]] == [target.pid]


def halted_for_a_while(halt, is_halted, resume):
    def stall():
        halt()
        start = time.monotonic()
        wait_until(is_halted, "it halts")
        time.sleep(0.8)
        resume()
        return time.monotonic() - start
    return stall


@EXACTNESS
def test_a_stopped_process(processes, tmp_path, ticks):
    pid = Stalling(processes, "mutex").pid
    found = the_stall(processes, tmp_path, pid, halted_for_a_while(
        lambda: os.kill(pid, signal.SIGSTOP),
        lambda: all(status["State"][0] == "T" for status in thread_statuses(pid).values()),
        lambda: os.kill(pid, signal.SIGCONT)), ticks=ticks)
    assert found["wait"] == "stopped" and len(found["threads"]) == 9 and not found["holder"]


@pytest.mark.full
def test_a_frozen_process(processes, tmp_path):
    mounts = [path for path in map(Path, ("/sys/fs/cgroup/unified", "/sys/fs/cgroup"))
              if (path / "cgroup.controllers").exists()]
    if not mounts or os.geteuid():
        pytest.skip("needs root and cgroups of version 2")
    target = Stalling(processes, "mutex")
    group = mounts[0] / f"pmp-test-{target.pid}"
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(target.pid))
        found = the_stall(processes, tmp_path, target.pid, halted_for_a_while(
            lambda: (group / "cgroup.freeze").write_text("1"),
            lambda: "frozen 1" in (group / "cgroup.events").read_text(),
            lambda: (group / "cgroup.freeze").write_text("0")))
    finally:
        target.process.kill()
        target.process.wait()
        group.rmdir()
    assert found["wait"] == "frozen" and len(found["threads"]) == 9


BUSY_SCRIPT = "local n = 0 for i = 1, 150000000 do n = n + i end"


@pytest.mark.full
@pytest.mark.parametrize("is_loaded", [False, True], ids=["idle", "loaded"])
@pytest.mark.parametrize("command, function", [(["debug", "sleep", 0.8], "debugCommand"),
                                               (["eval", BUSY_SCRIPT, 0], "evalGenericCommand")])
def test_redis_in_a_slow_command(processes, tmp_path, command, function, is_loaded):
    server = Redis(processes, tmp_path)
    client = ["redis-cli", "-s", server.socket]
    if is_loaded:
        server.load(clients=2)

    def stall():
        run(*client, *command)
        stats = json.dumps(run(*client, "info", "commandstats"))
        return int(stats.split(f"cmdstat_{command[0]}:calls=1,usec=")[1].split(",")[0]) / 1e6
    found = the_stall(processes, tmp_path, server.process.pid, stall, "--over", "300ms")
    assert function in found["frames"] and names(found) == ["redis-server"]


def stalling_in(runtime, processes, *arguments):
    return Stalling(processes, None, process=runtime.start(processes, "stalls",
                                                           arguments=arguments))


@each_runtime("node")
def test_node_in_javascript(processes, tmp_path, runtime):
    target = stalling_in(runtime, processes)
    found = the_stall(processes, tmp_path, target.pid, target.stall)
    assert "renderReport" in found["frames"] and "renderReport" in found["sentence"]


@pytest.mark.full
def test_a_prompt_that_runs_only_its_own_library(processes, tmp_path):
    target = processes.start("sbcl", "--noinform", "--no-userinit", "--eval",
                             "(progn (terpri) (finish-output))")

    def enter(form):
        target.stdin.write(f"(progn {form} (terpri) (finish-output))\n".encode())
        target.stdin.flush()

    def stall():
        for _ in range(20):
            enter("1")
            time.sleep(0.05)
        enter("(sleep 1)")
        time.sleep(1.5)
    record_stall(processes, target.pid, tmp_path / "run.json", stall)
    found, = stalls_in(tmp_path / "run.json")
    assert re.search(r"NANOSLEEP .*, away from the wait for work in SB-UNIX::", found["sentence"])
    assert " EVAL\n" in pmp("report", "--stalls", tmp_path / "run.json").stdout


@each_runtime("python")
@pytest.mark.parametrize("mode, wait", [("gil", "GIL"), ("lock", "Python lock"),
                                        ("rlock", "Python RLock"), ("asyncio", "running")])
def test_python(processes, tmp_path, runtime, mode, wait):
    flags = ["-X", "gil=1"] * (runtime.name.endswith("t") and mode == "gil")
    target = Stalling(processes, None,
                      process=runtime.start(processes, "stalls", *flags, arguments=[mode]))
    # A worker needs the GIL, which the holder hands over every 5 ms, to get to the lock.
    found = the_stall(processes, tmp_path, target.pid, target.stall,
                      lag=0.01 * mode.endswith("lock"))
    assert found["wait"] == wait
    assert "py::compress_logs" in (found["holder"] or found)["frames"]
    if mode != "asyncio":
        assert names(found) == ["worker"] * 4 and found["holder"]["name"] == "MainThread"
        assert found["holder"]["inferred"] == (mode == "lock")


@each_runtime("java")
def test_a_java_monitor(processes, tmp_path, runtime):
    target = stalling_in(runtime, processes)
    found = the_stall(processes, tmp_path, target.pid, target.stall)
    assert found["wait"] == "Java monitor" and names(found) == ["worker"] * 4
    assert "Stalls.checkpoint" in found["holder"]["frames"]


def test_filters_and_times_of_day_choose_among_stalls(processes, tmp_path):
    target, path = Stalling(processes, "mutex"), tmp_path / "run.json"
    record_stall(processes, target.pid, path, target.stall)
    found, = stalls_in(path)
    day, moment = found["time"].rstrip("Z").split("T")
    hour = int(moment[:2])
    for kept in (["--thread", "worker"], ["--focus", "checkpoint"], ["--state", "sleeping"],
                 ["--time", f"{moment}.."], ["--time", f"{day}T{moment}Z.."],
                 ["--time", f"{(hour + 2) % 24:02}{moment[2:]}+02:00.."]):
        assert stalls_in(path, *kept) == [found]
    for dropped in (["--thread", "nobody"], ["--over", "1m"], ["--time", f"..{moment}"]):
        assert stalls_in(path, *dropped) == []
    text = pmp("report", "--stalls", path).stdout
    assert f"\n{moment[:8]}  " in text and found["sentence"] in text
    assert "is not a time of day" in pmp("report", path, "--time", "25:00..", status=2).stderr
    pmp("collapse", path, "-o", tmp_path / "run.folded")
    for options in (["--stalls"], ["--processes"], ["--show", "holder"], ["--show", "command"]):
        assert "this profile" in pmp("report", tmp_path / "run.folded", *options, status=1).stderr
