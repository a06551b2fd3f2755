"""Time on a CPU and time queued for one, against the truth."""
import pytest

from harness import assert_share, build, count_with
from recording import (BOTH_WAYS, CPUS, MODES, NO_PERF, cpu_ns_by_name, needs_snapshots, pinned,
                       preloading, record, record_beside, takes_snapshots, wait_until_asleep)

pytestmark = [pytest.mark.full, pytest.mark.alone]


@BOTH_WAYS
@pytest.mark.parametrize("pmp_cpu", [0, -1], ids=["same-cpu", "other-cpu"])
def test_on_a_crowded_cpu_each_thread_gets_its_cpu_time(processes, way, pmp_cpu):
    target = processes.start(build("crowded.c"), 2, 4, **pinned(CPUS[0]))
    done = record_beside(lambda: cpu_ns_by_name(target), 2, "-p", target.pid, "-F", 299, "-t",
                         "--state", "cpu", *way, **pinned(CPUS[pmp_cpu]))
    assert min(done.gained["spinner"], done.gained["nice"]) > done.gained["sleeper"]
    # pmp's own turns on that CPU can never be sampled. The slack is the stated limit for stops.
    whole, slack = sum(done.gained.values()), 0.01 if takes_snapshots(way) else 0.05
    for name in ("spinner", "nice", "sleeper"):
        assert_share(count_with(done.stacks, name), done.ticks, done.gained[name] / whole, slack)


@MODES
def test_the_sleepers_of_a_crowded_cpu_are_queued_in_their_sleep(processes, mode):
    target = processes.start(build("crowded.c"), 2, 4, **pinned(CPUS[0]))
    done = record("-p", target.pid, "-d", 0.5, "--state", "queued", "--thread", "sleeper", *mode)
    assert done.samples > done.ticks
    assert count_with(done.stacks, "doze") >= 0.95 * done.samples


@pytest.mark.parametrize("way", [[], [NO_PERF], [NO_PERF, "--stops", "never"]],
                         ids=["default", "no-perf", "no-stack"])
@pytest.mark.parametrize("pmp_cpu", [0, -1], ids=["same-cpu", "other-cpu"])
def test_a_thread_with_a_cpu_of_its_own_is_never_queued(processes, way, pmp_cpu):
    target = processes.start(build("crowded.c"), 1, 0, **pinned(CPUS[0]))
    done = record_beside(lambda: cpu_ns_by_name(target), 0.5, "-p", target.pid, "-F", 299,
                         "--state", "cpu", *way, **pinned(CPUS[pmp_cpu]))
    assert done.samples >= (done.gained["spinner"] - 0.06) * done.ticks


def test_the_summary_tells_the_parts_and_points_to_the_cpu(processes):
    target = processes.start(build("crowded.c"), 3, 0, **pinned(CPUS[0]))
    wait_until_asleep(target, 1)
    done = record("-p", target.pid, "-d", 0.5, "--show", "wait")
    running, cpu, queued = (done.stats[key] for key in ("running", "cpu", "queued"))
    assert cpu + queued == running == 3 * done.ticks and cpu <= 1.1 * done.ticks
    assert count_with(done.stacks, "[queued]") == queued
    assert f"% on a CPU, {100 * queued / running:.0f}% queued" in done.stderr
    assert "--state cpu leaves that out" in done.stderr


@needs_snapshots
def test_a_look_between_a_timers_start_and_its_firing_gets_a_part(processes):
    """About one look in 10,000 is such a one."""
    target = processes.start(build("crowded.c"), 3, 0, **pinned(CPUS[0]))
    stats = record("-p", target.pid, "-d", 3, "-F", 10000).stats
    assert stats["cpu"] + stats["queued"] == stats["running"] > 0


def test_a_part_that_the_kernel_does_not_tell_is_not_guessed(processes):
    target = processes.start(build("crowded.c"), 1, 0, **pinned(CPUS[0]))
    env = preloading("no_sched_file.c")
    done = record("-p", target.pid, "-d", 0.2, "--state", "cpu,queued", NO_PERF, env=env,
                  **pinned(CPUS[0]))
    assert done.stats["cpu"] == 0 < done.stats["filtered_unknown_part"]
    assert "not known to be cpu or queued" in done.stderr


@BOTH_WAYS
def test_stops_warn_of_short_turns(processes, way):
    target = processes.start(build("alternating.c"), 30, 0, **pinned(CPUS[0]))
    done = record("-p", target.pid, "-d", 0.5, "-F", 499, *way, **pinned(CPUS[-1]))
    assert ("too short for a stop" in done.stderr) == (not takes_snapshots(way))


@BOTH_WAYS
def test_frequent_calls_get_their_share_or_a_warning(processes, way):
    """How far a stop skids depends on the machine."""
    target = processes.start(build("frequent_calls.c"), **pinned(CPUS[0]))
    done = record("-p", target.pid, "-d", 2, *way, **pinned(CPUS[-1]))
    is_fair = count_with(done.stacks, "getppid") < 0.3 * done.samples
    is_warned = "stops favour frequent calls" in done.stderr
    assert (is_fair and not is_warned) if takes_snapshots(way) else (is_fair or is_warned)
