"""Shares of samples against what a target is built, or measured, to do."""
import os
import shutil
import time

import pytest

from harness import assert_share, assert_unharmed, build, count_with, read_line
from recording import MODES, Recording, assert_running_share, record, wait_until_asleep
from servers import Redis

pytestmark = [pytest.mark.full, pytest.mark.timing]
CPUS = sorted(os.sched_getaffinity(0))


def pinned(cpu):
    return dict(preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))


@MODES
def test_seventy_and_thirty(processes, mode):
    target = processes.start(build("steady.c"), 1, 0)
    done = record("-p", target.pid, "-d", 1.5, "-F", 1000, "--thread", "busy", *mode)
    assert_share(count_with(done.stacks, "busy", "seventy"), done.samples, 0.7)
    assert_share(count_with(done.stacks, "busy", "thirty"), done.samples, 0.3)


@pytest.mark.parametrize("pmp_cpu", [0, -1], ids=["same-cpu", "other-cpu"])
@pytest.mark.parametrize("work_us, sleep_us", [(200, 800), (2000, 8000), (100, 0)])
def test_work_and_sleep_in_turn(processes, work_us, sleep_us, pmp_cpu):
    target = processes.start(build("alternating.c"), work_us, sleep_us, **pinned(CPUS[0]))
    # pmp's own turn on the CPU counts in the truth, and can never be sampled.
    done = assert_running_share(target, "-F", 499, slack=0.02, **pinned(CPUS[pmp_cpu]))
    assert done.stats["truncated"] <= done.samples / 100
    assert done.count(lambda stack: "work" in stack and stack[-1] == "[sleeping]") == 0
    assert_unharmed(target)


def test_sleepers_get_nothing_with_state_running(processes):
    target = processes.start(build("steady.c"), 1, 10)
    wait_until_asleep(target, 11)
    done = record("-p", target.pid, "-d", 0.5, "--state", "running")
    assert count_with(done.stacks, "busy") == done.samples == done.ticks


def test_on_one_core_a_sleep_earns_what_a_spin_does(processes):
    target = processes.start(build("steady.c"), 4, 1, **pinned(CPUS[0]))
    done = record("-p", target.pid, "-d", 2, "--show", "tid", **pinned(CPUS[0]))
    assert done.ticks + done.stats["missed_ticks"] == 198
    roots = {stack[0] for stack in done.stacks}
    assert len(roots) == 6
    assert all(count_with(done.stacks, root) == done.ticks for root in roots)


@pytest.mark.parametrize("threads, burst_us, gap_us", [(200, 1500, 25000), (50, 500, 8000)],
                         ids=["once-each", "periodic"])
def test_short_bursts_in_a_quiet_pool_keep_their_share(processes, threads, burst_us, gap_us):
    target = processes.start(build("pool.c"), threads, burst_us, gap_us)
    wait_until_asleep(target, threads + 1)
    recording = Recording("-p", target.pid, "-F", 400, "--focus", "^burst$").wait_for_ticks(10)
    target.stdin.write(b"\n")
    target.stdin.flush()
    time.sleep(4)
    target.stdin.close()
    bursts_s = int(read_line(target)) / 1e9
    done = recording.finish()
    assert_share(done.samples, done.ticks, bursts_s / done.stats["duration_s"])


def test_short_children_get_their_true_share(tmp_path):
    for name in ("small", "large"):
        shutil.copy(build("brief.c"), tmp_path / name)
    script = "for i in $(seq 500); do ./small 1000 small.log; ./large 3000 large.log; done"
    done = record("-F", 499, "--", "sh", "-c", script, cwd=tmp_path)
    for name in ("small", "large"):
        worked_s = sum(map(int, (tmp_path / f"{name}.log").read_text().split())) / 1e9
        assert_share(done.count(lambda stack: stack[0] == name and "work" in stack), done.ticks,
                     worked_s / done.stats["duration_s"], 0.02)
    assert done.stats["lost"] == 0


def test_a_fast_exchange_keeps_its_running_share(processes, tmp_path):
    redis = Redis(processes, tmp_path)
    redis.load()
    assert_running_share(redis.process, "-F", 199, slack=0.05)
