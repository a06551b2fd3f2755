"""Shares of samples against what a target is built, or measured, to do."""
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import Processes, assert_share, assert_unharmed, build, count_with, read_line
from recording import (BOTH_WAYS, CPUS, MODES, Recording, needs_snapshots, pinned, record,
                       takes_snapshots, wait_until_asleep)
from servers import Redis

pytestmark = [pytest.mark.full, pytest.mark.alone]


@pytest.fixture(autouse=True)
def processes():
    """A busy host wakes a halted virtual CPU late, which moves any sampler's ticks toward bursts or
    away from them. So loops keep both CPUs from halting. They give way to every other thread, but
    only within one session: the kernel's autogroups share a CPU equally between sessions."""
    with Processes(in_sessions=False) as started:
        for cpu in {CPUS[0], CPUS[-1]}:
            started.start("chrt", "--idle", 0, "sh", "-c", "echo; while :; do :; done",
                          **pinned(cpu))
        yield started


def record_beside_kernel(target, *args, **options):
    """Adds `running`; `truth`, the share in which the kernel had the main thread runnable; and
    `truth_on_cpu`."""
    def run_and_wait_ns():
        return list(map(int, Path(f"/proc/{target.pid}/schedstat").read_text().split()[:2]))
    recording = Recording("-p", target.pid, "--tid", target.pid, "-s", *args, **options)
    recording.wait_for_ticks(0)
    start, before = time.monotonic_ns(), run_and_wait_ns()
    time.sleep(2.5)
    ran, waited = ((after - then) / (time.monotonic_ns() - start)
                   for after, then in zip(run_and_wait_ns(), before))
    done = recording.finish(signal.SIGINT)
    done.running = done.count(lambda stack: stack[-1] == "[running]")
    done.truth, done.truth_on_cpu = ran + waited, ran
    return done


def warned_shares(done, name):
    """The sampled share and the kernel's, as the warning about that thread gives them."""
    found = re.search(name + r" \(tid \d+\) was seen running on (\d+)% of the ticks, "
                      r"but the kernel counts (\d+)%: .* taskset", done.stderr)
    assert found, done.stderr
    return int(found[1]) / 100, int(found[2]) / 100


def assert_warned(done, name):
    assert warned_shares(done, name) == pytest.approx((done.running / done.samples, done.truth),
                                                      abs=0.05)


@MODES
def test_seventy_and_thirty(processes, mode):
    target = processes.start(build("steady.c"), 1, 0)
    done = record("-p", target.pid, "-d", 1.5, "-F", 1000, "--thread", "busy", *mode)
    assert_share(count_with(done.stacks, "busy", "seventy"), done.samples, 0.7)
    assert_share(count_with(done.stacks, "busy", "thirty"), done.samples, 0.3)


@BOTH_WAYS
@pytest.mark.parametrize("period_us", [500, 1000, 2000])
def test_periodic_work_does_not_fall_into_step(processes, period_us, way):
    target = processes.start(build("in_step.c"), period_us, **pinned(CPUS[0]))
    done = record("-p", target.pid, "-d", 2, "-F", 1000, *way, **pinned(CPUS[-1]))
    assert_share(count_with(done.stacks, "thirty"), done.samples, 0.3)


@pytest.mark.parametrize("work_us, sleep_us, pmp_cpu", [
    (200, 800, -1), (2000, 8000, -1), (2000, 8000, 0), (100, 0, -1), (100, 0, 0)])
@BOTH_WAYS
def test_work_and_sleep_in_turn(processes, work_us, sleep_us, pmp_cpu, way):
    target = processes.start(build("alternating.c"), work_us, sleep_us, **pinned(CPUS[0]))
    done = record_beside_kernel(target, "-F", 499, *way, **pinned(CPUS[pmp_cpu]))
    # pmp's own turn on the CPU counts in the truth, and can never be sampled.
    assert_share(done.running, done.samples, done.truth, 0.02)
    assert done.stats["truncated"] <= done.samples / 100
    assert done.count(lambda stack: "work" in stack and stack[-1] == "[sleeping]") == 0
    assert_unharmed(target)


def test_on_pmps_cpu_each_wake_adds_no_more_than_the_stated_limit(processes):
    target = processes.start(build("alternating.c"), 200, 800, **pinned(CPUS[0]))
    done = record_beside_kernel(target, "-F", 499, **pinned(CPUS[0]))
    # From nothing to 0.1 ms in each millisecond.
    assert_share(done.running, done.samples, done.truth + 0.05, 0.05)
    assert done.count(lambda stack: "work" in stack and stack[-1] == "[sleeping]") == 0


def test_short_sleeps_on_pmps_cpu_are_warned_of(processes):
    target = processes.start(build("alternating.c"), 20, 100, **pinned(CPUS[0]))
    assert_warned(record_beside_kernel(target, "-F", 499, **pinned(CPUS[0])), "alternating")


def test_the_warning_covers_a_thread_that_has_exited():
    script = f"timeout 2 {build('alternating.c')} 20 100 >/dev/null; sleep 0.2"
    done = record("-F", 499, "--", "sh", "-c", script, **pinned(CPUS[0]))
    sampled, counted = warned_shares(done, "alternating")
    assert sampled > counted


@BOTH_WAYS
def test_a_loop_that_polls_where_it_once_waited_is_running(processes, way):
    target = processes.start(build("busy_poll.c"), **pinned(CPUS[0]))
    wait_until_asleep(target, 1)
    recording = Recording("-p", target.pid, "-s", "-F", 499, *way, **pinned(CPUS[0]))
    recording.wait_for_ticks(10)
    started = time.monotonic()
    target.stdin.close()
    time.sleep(1)
    ticks_since = 499 * (time.monotonic() - started)
    done = recording.finish(signal.SIGINT)
    running = done.count(lambda stack: stack[-1] == "[running]")
    assert running >= 0.95 * ticks_since - done.stats["missed_ticks"]


@BOTH_WAYS
def test_a_loop_that_was_once_stopped_is_running(processes, way):
    target = processes.start(build("stacks/shapes.c"), "leaf", "run", **pinned(CPUS[0]))
    target.send_signal(signal.SIGSTOP)
    recording = Recording("-p", target.pid, "-s", "-F", 499, *way, **pinned(CPUS[0]))
    recording.wait_for_ticks(10)
    target.send_signal(signal.SIGCONT)
    started = time.monotonic()
    time.sleep(0.4)
    ticks_since = 499 * (time.monotonic() - started)
    done = recording.finish(signal.SIGINT)
    running = done.count(lambda stack: stack[-1] == "[running]")
    assert count_with(done.stacks, "[stopped]")
    assert running >= 0.95 * ticks_since - done.stats["missed_ticks"]


@BOTH_WAYS
def test_sleepers_get_nothing_with_state_running(processes, way):
    target = processes.start(build("steady.c"), 1, 10)
    wait_until_asleep(target, 11)
    done = record("-p", target.pid, "-d", 0.5, "--state", "running", *way)
    assert count_with(done.stacks, "busy") == done.samples == done.ticks


@BOTH_WAYS
def test_on_one_core_a_sleep_earns_what_a_spin_does(processes, way):
    target = processes.start(build("steady.c"), 4, 1, **pinned(CPUS[0]))
    done = record("-p", target.pid, "-d", 2, "--show", "tid", *way, **pinned(CPUS[0]))
    assert done.ticks + done.stats["missed_ticks"] == 198
    roots = {stack[0] for stack in done.stacks}
    assert len(roots) == 6
    assert all(count_with(done.stacks, root) == done.ticks for root in roots)


@pytest.mark.parametrize("threads, burst_us, gap_us", [(200, 1500, 25000), (50, 500, 8000)],
                         ids=["once-each", "periodic"])
@BOTH_WAYS
def test_short_bursts_in_a_quiet_pool_keep_their_share(processes, threads, burst_us, gap_us, way):
    target = processes.start(build("pool.c"), threads, burst_us, gap_us, **pinned(CPUS[0]))
    wait_until_asleep(target, threads + 1)
    recording = Recording("-p", target.pid, "-F", 400, "--focus", "^member$", "--state", "running",
                          *way, **pinned(CPUS[-1]))
    recording.wait_for_ticks(10)
    target.stdin.write(b"\n")
    target.stdin.flush()
    time.sleep(4)
    target.stdin.write(b"\n")
    target.stdin.flush()
    bursts_s = int(read_line(target)) * burst_us / 1e6
    # Before the exit, which makes the whole pool runnable.
    done = recording.finish(signal.SIGINT)
    truth = bursts_s / done.stats["duration_s"]
    assert_share(done.samples, done.ticks, truth)
    # The stated skid, from nothing to 0.2 ms of each burst, goes to the wait that follows.
    most_skid = truth * 200 / burst_us
    assert_share(count_with(done.stacks, "burst"), done.ticks, truth - most_skid / 2, most_skid / 2)


@BOTH_WAYS
def test_short_children_get_their_true_share(tmp_path, way):
    for name in ("small", "large"):
        shutil.copy(build("brief.c"), tmp_path / name)
    script = "for i in $(seq 500); do ./small 1000 small.log; ./large 3000 large.log; done"
    done = record("-F", 499, *way, "--", "sh", "-c", script, cwd=tmp_path)
    for name in ("small", "large"):
        worked_s = sum(map(int, (tmp_path / f"{name}.log").read_text().split())) / 1e9
        assert_share(done.count(lambda stack: stack[0] == name and "work" in stack), done.ticks,
                     worked_s / done.stats["duration_s"], 0.02)
    assert done.unreadable == 0


def exchange(processes, folder, server_cpu, client_cpu, clients=20):
    """Redis under its benchmark: they take turns every few microseconds."""
    redis = Redis(processes, folder)
    os.sched_setaffinity(redis.process.pid, {server_cpu})
    os.sched_setaffinity(redis.load(clients).pid, {client_cpu})
    return redis.process


@BOTH_WAYS
def test_a_fast_exchange_keeps_its_running_share_if_pmp_has_its_own_cpu(processes, tmp_path, way):
    server = exchange(processes, tmp_path, CPUS[0], CPUS[0])
    done = record_beside_kernel(server, "-F", 199, *way, **pinned(CPUS[-1]))
    assert_share(done.running, done.samples, done.truth, 0.05)


@BOTH_WAYS
def test_a_thread_that_sleeps_again_within_a_look_is_not_taken_for_queued(processes, tmp_path, way):
    server = exchange(processes, tmp_path, CPUS[0], CPUS[0], clients=1)
    done = record_beside_kernel(server, "-F", 199, *way, **pinned(CPUS[-1]))
    assert done.stats["queued"] / done.samples < done.truth - done.truth_on_cpu + 0.15
    # A stop finds it asleep, and that sample is of neither part.
    if takes_snapshots(way):
        assert_share(done.stats["cpu"], done.samples, done.truth_on_cpu, 0.1)


@pytest.mark.parametrize("pmp_cpu", [0, -1], ids=["servers-cpu", "clients-cpu"])
def test_a_fast_exchange_on_pmps_cpu_is_never_misread_in_silence(processes, tmp_path, pmp_cpu):
    server = exchange(processes, tmp_path, CPUS[0], CPUS[-1])
    done = record_beside_kernel(server, "-F", 499, **pinned(CPUS[pmp_cpu]))
    # Whether pmp gets in the way depends on how fast the machine wakes a CPU at the time.
    if "was seen running" in done.stderr:
        assert_warned(done, "redis-server")
    else:
        missed = done.stats["missed_ticks"] / done.ticks
        assert_share(done.running, done.samples, done.truth, 0.05 + missed)


@needs_snapshots
def test_time_in_the_queue_is_not_given_to_what_runs_next(processes):
    target = processes.start(build("signalled.c"), **pinned(CPUS[0]))
    done = record("-p", target.pid, "-d", 5, "-F", 499, **pinned(CPUS[-1]))
    # It has 3% of the CPU time, and is first to run after each wait.
    assert count_with(done.stacks, "handler") < done.samples / 10
