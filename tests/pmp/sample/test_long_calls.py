"""Long calls in the kernel, some of which keep pmp from reading the process's memory."""
import os
import signal
import time
from collections import Counter

import pytest

from harness import assert_share, build, count_with, read_line
from recording import (BOTH_WAYS, NO_PERF, Recording, cpu_ns_by_name, needs_snapshots,
                       record_beside)

pytestmark = [pytest.mark.full, pytest.mark.alone]
RATE = 299


def record_calls(target, seconds, *args):
    def in_calls():
        os.write(target.stdin.fileno(), b"\n")
        return Counter(calls=int(read_line(target)))
    done = record_beside(in_calls, seconds, "-p", target.pid, "-F", RATE, "-t", *args)
    assert done.gained["calls"] > 0.1
    assert done.samples + done.stats["lost"] == 2 * done.ticks and done.unreadable == 0
    return done


def assert_calls_have_their_share(done):
    assert_share(count_with(done.stacks, "caller", "long_call"), count_with(done.stacks, "caller"),
                 done.gained["calls"], 0.02)


@BOTH_WAYS
@pytest.mark.parametrize("call", ["fork", "populate"])
def test_a_long_call_keeps_its_share(processes, call, way):
    target = processes.start(build("long_calls.c"), call)
    assert_calls_have_their_share(record_calls(target, 2, *way))


@needs_snapshots
def test_a_fork_keeps_its_share_beside_a_busy_thread(processes):
    target = processes.start(build("long_calls.c"), "fork", "busy")
    assert_calls_have_their_share(record_calls(target, 2))


def test_no_thread_is_held_through_anothers_fork_and_the_loss_is_told(processes):
    done = record_calls(processes.start(build("long_calls.c"), "fork", "busy"), 2, NO_PERF)
    assert done.stats["held_s"] < done.gained["calls"] * done.stats["duration_s"] / 4
    assert "the calls' share is too low" in done.stderr


def test_a_fork_takes_no_samples_from_another_process(processes):
    forker = processes.start(build("long_calls.c"), "fork")
    other = processes.start(build("crowded.c"), 1, 0)
    done = record_beside(lambda: cpu_ns_by_name(other), 1.5, "-p", f"{forker.pid},{other.pid}",
                         "-F", RATE, "-t", "--state", "cpu")
    assert count_with(done.stacks, "spinner") >= (done.gained["spinner"] - 0.1) * done.ticks


def test_the_time_for_which_pmp_is_stopped_is_never_made_up(processes):
    target = processes.start(build("long_calls.c"), "fork")
    recording = Recording("-p", target.pid, "-F", RATE).wait_for_ticks()
    for _ in range(12):
        time.sleep(0.037)
        recording.process.send_signal(signal.SIGSTOP)
        time.sleep(0.15)
        recording.process.send_signal(signal.SIGCONT)
    time.sleep(0.05)
    assert recording.finish(signal.SIGINT).stats["missed_ticks"] >= 11.5 * 0.15 * RATE
