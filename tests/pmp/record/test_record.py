"""Recording a live process: counts, filters, labels, and how a recording ends."""
import json
import os
import re
import signal
import subprocess

import pytest

from harness import (CPU, EPOLL_WAIT, FLAMEGRAPH, TARGETS, assert_unharmed, build, count_with,
                     is_in_call, run, thread_statuses, wait_until, without_relays)
from recording import (MODES, Recording, cpu_ns_by_name, pmp_with_a_tick, record, takes_snapshots,
                       wait_until_asleep)


def tid_of(target, name):
    return next(tid for tid, s in thread_statuses(target.pid).items() if s["Name"] == name)


@pytest.mark.yama
@MODES
def test_every_thread_gives_a_sample_on_every_tick(steady, mode):
    done = record("-p", steady.pid, "-d", 0.5, "-F", 100, *mode)
    assert done.ticks + done.stats["missed_ticks"] == 50
    assert done.samples == 7 * done.ticks > 0
    assert [done.stats[key] for key in ("threads", "lost", "filtered")] == [7, 0, 0]
    assert done.stats["duration_s"] == 0.5 and done.stats["rate_hz"] == done.ticks * 2
    assert f"pmp: {done.samples} samples from 7 threads in 0.5 s ({done.ticks} ticks" in done.stderr
    assert "14% running, 86% sleeping" in done.stderr
    assert list(done.stacks) == sorted(done.stacks, key=";".join)
    for wait in ("in_pause", "in_condition", "in_epoll", "in_sleep", "in_poll"):
        assert count_with(done.stacks, "idle", wait) == done.ticks
    assert ("read by snapshots; no thread was stopped" in done.stderr) == takes_snapshots(mode)
    for key in ("late_us", *["hold_us"] * (not takes_snapshots(mode))):
        assert 0 <= done.stats[key]["p50"] <= done.stats[key]["p99"] <= done.stats[key]["max"]


def test_only_running_threads_are_stopped(steady):
    done = record("-p", steady.pid, "-d", 0.3, "--stops", "running")
    assert 0 < done.stats["stops"] <= done.ticks and done.stats["snapshots"] == 0
    done = record("-p", steady.pid, "-d", 0.3, "--stop-all")
    # On arm64 the one in epoll_wait is left alone.
    assert done.stats["stops"] > (6 if CPU == "x86_64" else 5) * done.ticks


@pytest.mark.parametrize("choice, threads", [
    (["--state", "running"], 1), (["--state", "sleeping,disk"], 6), (["--thread", "^idle$"], 5),
    (["--focus", "in_(poll|sleep)"], 2), (["--ignore", "^idle$"], 2), (["--hide", "."], 7),
    (["--thread", "busy|idle", "--state", "sleeping", "--ignore", "in_poll"], 4),
])
def test_filters_account_for_every_tick(steady, choice, threads):
    done = record("-p", steady.pid, "-d", 0.2, *choice)
    assert done.samples == threads * done.ticks > 0
    assert done.stats["filtered"] == (7 - threads) * done.ticks


def test_time_keeps_a_slice(steady):
    done = record("-p", steady.pid, "-d", 0.5, "-F", 100, "--time", "100ms..300ms")
    assert 7 * (20 - done.stats["missed_ticks"]) <= done.samples <= 7 * 20
    assert done.samples + done.stats["filtered"] == 7 * done.ticks


@MODES
def test_other_threads_are_never_stopped(steady, mode):
    busy = tid_of(steady, "busy")
    # Its first page faults could make it sleep.
    wait_until(lambda: cpu_ns_by_name(steady)["busy"] > 5e6, "it has been round its loop")
    before = thread_statuses(steady.pid)[busy]["voluntary_ctxt_switches"]
    done = record("-p", steady.pid, "-d", 0.2, "--tid", steady.pid, *mode)
    assert done.samples == count_with(done.stacks, "main") == done.ticks >= done.stats["stops"]
    assert thread_statuses(steady.pid)[busy]["voluntary_ctxt_switches"] == before


def test_labels_come_in_order(steady):
    done = record("-p", steady.pid, "-d", 0.1, "--tid", steady.pid,
                  "--show", "state,module,line,syscall,tid,pid")
    (stack,) = done.stacks
    source = (TARGETS / "steady.c").read_text().split("\n")
    line = 1 + source.index("    wait_for_end_of_input();")
    assert stack[:3] == (f"steady (pid {steady.pid})", f"steady (tid {steady.pid})",
                         "steady`_start")
    assert f"steady`main (steady.c:{line})" in stack
    assert stack[-3].startswith("libc.so.6`") and stack[-2:] == ("[read]", "[sleeping]")


def test_waits_keep_their_call_after_a_stop(steady):
    record("-p", steady.pid, "-d", 0.1, "--stop-all")
    wait_until_asleep(steady, 6)
    restarted = sum(is_in_call(tid, "restart_syscall") for tid in thread_statuses(steady.pid))
    # arm64 has only ppoll, which is made again as itself.
    assert restarted == (2 if CPU == "x86_64" else 1), "the timed waits should now read so"
    done = record("-p", steady.pid, "-d", 0.1, "--thread", "idle", "--show", "syscall")
    others = {"[pause]", "[poll]"} if CPU == "x86_64" else {"[ppoll]"}
    assert {stack[-1] for stack in done.stacks} == {
        "[futex]", f"[{EPOLL_WAIT}]", "[clock_nanosleep]", *others}


def test_kernel_frames_follow_the_system_call(steady):
    done = record("-p", steady.pid, "-d", 0.1, "--focus", "in_condition",
                  "--show", "syscall,kernel")
    (stack,) = done.stacks
    kernel = stack[stack.index("[futex]") + 1:]
    assert all(name.endswith("_[k]") for name in kernel) and "futex" in kernel[-1]


def test_max_depth_keeps_the_innermost_frames(processes):
    # libc's syscall() is one frame in every release, which its other waits are not.
    target = processes.start(build("stacks/shapes.c"), "in_bare_call", "block")
    wait_until_asleep(target, 1)
    done = record("-p", target.pid, "-d", 0.1, "--max-depth", 2)
    assert done.stacks == {("[truncated]", "in_bare_call", "syscall"): done.ticks}
    assert done.stats["truncated"] == done.samples and "--max-depth" in done.stderr
    assert_unharmed(target)


@pytest.mark.parametrize("flags", [[], ["-O0"], ["-fno-omit-frame-pointer"], ["-no-pie"]])
def test_blocked_stacks_agree_with_stop_all_and_eu_stack(processes, flags):
    target = processes.start(build("steady.c", *flags), 0, 5)
    wait_until_asleep(target, 6)
    untouched = record("-p", target.pid, "-d", 0.1, "--show", "tid,line")
    assert untouched.stats["stops"] == 0
    stopped = record("-p", target.pid, "-d", 0.1, "--show", "tid,line", "--state", "sleeping",
                     "--stop-all")
    assert set(untouched.stacks) == set(stopped.stacks)

    # Names of aliases differ between tools, so compare the return addresses.
    wait_until_asleep(target, 6)
    theirs = sorted(map(eu_stacks_callers,
                        run("eu-stack", "-b", "-p", target.pid).split("TID ")[1:]))
    wait_until_asleep(target, 6)
    assert theirs == caller_addresses(target)


def eu_stacks_callers(thread):
    place = re.compile(r"@(0x\w+)\+(0x\w+)")
    libc, frames = place.search(thread)[1], place.findall(without_relays(thread))
    # A function of libc's that has jumped to a relay has no frame.
    callers = frames[1:] if frames[0][0] == libc else frames
    return [int(offset, 16) for _, offset in callers]


def caller_addresses(target):
    saved = json.loads(pmp_with_a_tick("-p", target.pid, "-d", 0.1, "-f", "firefox").stdout)
    found = []
    for thread in saved["threads"]:
        frames, stacks = thread["frameTable"], thread["stackTable"]
        addresses, at = [], thread["samples"]["stack"][0]
        while at is not None:
            if frames["inlineDepth"][stacks["frame"][at]] == 0:
                addresses.append(frames["address"][stacks["frame"][at]])
            at = stacks["prefix"][at]
        found.append(addresses[1:])
    return sorted(found)


def test_threads_and_libraries_that_come_later(processes):
    library = build("stacks/plugin.c", "-shared", "-fPIC", "-DWORK=late_work")
    target = processes.start(build("stacks/host.c"), "late", library)
    recording = Recording("-p", target.pid, "-F", 500).wait_for_ticks()
    target.stdin.write(b"\n")
    target.stdin.flush()
    done = recording.wait_for_ticks(100).finish(signal.SIGINT)
    assert done.stats["threads"] == 2
    assert count_with(done.stacks, "call_for_ever", "plugin_run", "late_work") > 10
    assert done.count(lambda s: "late_work" in s and s[0] == "[truncated]") == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_writes_the_profile(steady, number):
    done = Recording("-p", steady.pid).wait_for_ticks().finish(number)
    assert done.samples == 7 * done.ticks > 0


@pytest.mark.parametrize("rate", [99, 0.1])
def test_the_targets_exit_writes_the_profile(processes, rate):
    target = processes.start(build("steady.c"), 1, 0)
    recording = Recording("-p", target.pid, "-F", rate).wait_for_ticks(rate // 50)
    target.stdin.close()
    done = recording.finish(timeout=5)
    assert "the process has exited" in done.stderr and target.wait() == 0
    assert rate < 1 or count_with(done.stacks, "busy") > 0


def test_an_empty_profile_says_why(processes):
    target = processes.start(build("steady.c"), 0, 2)
    wait_until_asleep(target, 3)
    done = record("-p", target.pid, "-d", 0.2, "--state", "running", "-q")
    assert done.stdout == ""
    assert done.stderr.endswith(f"pmp: 0 samples: all {3 * done.ticks} were sleeping, "
                                "and --state running dropped them\n")
    assert "no thread matched" in record("-p", target.pid, "-d", 0.1, "--thread", "x").stderr
    done = record("-p", target.pid, "-d", 0.1, "--thread", "idle", "-t")
    assert "--state running" in done.stderr and "--show tid" in done.stderr


def test_odd_thread_names_keep_depth_and_totals(processes):
    names = [b"worker 1", b"a;b", b"two\nlines", b"\xff\xfe", b"\x1b]0;x\x07", b") R ("]
    target = processes.start(build("named.c"), *map(os.fsdecode, names))
    done = record("-p", target.pid, "-d", 0.1, "-t", "--focus", "sleeper")
    assert {stack[0] for stack in done.stacks} == {
        "worker_1", "a:b", "two lines", "\ufffd\ufffd", "]0:x", ") R ("}
    for reverse in ([], ["--reverse"]):
        drawn = subprocess.run(["perl", FLAMEGRAPH, *reverse], input=done.stdout, text=True,
                               capture_output=True)
        assert drawn.stderr == "" and f"all ({done.samples} samples" in drawn.stdout
