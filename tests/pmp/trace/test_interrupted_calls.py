"""Every call that a signal can end, on every kind of descriptor, under each way of reading."""
import collections
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (CPU, EPOLL_WAIT, PMP, assert_unharmed, build, count_with, read_line, run,
                     thread_statuses, wait_until)
from recording import (BOTH_WAYS, MODES, NO_PERF, Recording, command_line, expect_clean_exit,
                       needs_root, needs_snapshots, preloading, record)

pytestmark = pytest.mark.alone

SOCKETS = ["unix", "tcp", "timed"]
# What docs/safety.md says that a stop can cut short.
CAN_BE_CUT = [
    *(f"{call}:{kind}" for call in ("write", "writev") for kind in ("pipe", "terminal", *SOCKETS)),
    *(f"{call}:{kind}" for call in ("send", "sendmsg", "sendfile", "recv", "recvmsg")
      for kind in SOCKETS),
    "write:/dev/urandom", "sendfile:file", "copy_file_range:file", "sendmmsg:datagram",
    "recvmmsg:datagram", "sendmmsg:unix", "recvmmsg:unix"]
STAY_WHOLE = [
    *(f"{call}:{kind}" for call in ("read", "readv")
      for kind in ("pipe", "terminal", "file", "/dev/zero", "/dev/urandom", *SOCKETS)),
    *(f"{call}:nonblocking" for call in ("read", "write", "send", "sendfile", "recv")),
    "getrandom:none", "write:file", "writev:file", "write:/dev/null", "sendfile:pipe",
    "recv:datagram"]
if CPU == "aarch64":
    # Nothing there can show that its buffer's address is the true one.
    STAY_WHOLE.remove("getrandom:none")
    CAN_BE_CUT.append("getrandom:none")
MATRIX = CAN_BE_CUT + STAY_WHOLE


def transfer(processes, cases, *options, calls=0, ticks=100):
    """Records until there have been that many calls and ticks. Adds the target's own counts."""
    target = processes.start(build("safety/transfers.c"), *cases)

    def calls_so_far():
        os.write(target.stdin.fileno(), b"\n")
        return int(read_line(target).split()[0])
    recording = Recording("-p", target.pid, "--thread", "caller", "-F", 999, *options)
    recording.wait_for_ticks()
    goal = calls_so_far() + calls
    wait_until(lambda: calls_so_far() > goal, "it has made the calls", timeout=600)
    done = recording.wait_for_ticks(ticks // 2).finish(signal.SIGINT)
    assert_unharmed(target)
    expect_clean_exit(target)
    _, done.shorts, done.failures = map(int, read_line(target).split())
    return done


@needs_snapshots
@pytest.mark.parametrize("calls", [0, pytest.param(100_000, marks=pytest.mark.full)])
def test_with_snapshots_no_call_changes(processes, calls):
    def count_snapshots(case):
        done = transfer(processes, [case], calls=calls // len(MATRIX) + 1, ticks=40)
        assert done.shorts == done.failures == 0, case
        assert done.stats["stops"] == done.stats["disturbed"] == 0, case
        return done.stats["snapshots"]
    # While pmp is on the CPU of a caller's partner, every look can find the caller waiting for it.
    for case in MATRIX:
        wait_until(lambda: count_snapshots(case), f"{case} has had a snapshot", timeout=60)


@pytest.mark.parametrize("case", MATRIX)
def test_with_stops_only_the_documented_calls_change_and_each_is_told(processes, case):
    done = transfer(processes, [case], NO_PERF, "--stops", "running")
    if CPU == "aarch64":
        # There, one that is stopped twice on its way out of a call is counted twice.
        assert done.shorts <= done.stats["disturbed"] <= 2 * done.shorts, done.stderr
        assert ("cut short up to" in done.stderr) == (done.shorts > 0)
    else:
        assert done.shorts == done.stats["disturbed"], done.stderr
    assert ("cut short a call to" in done.stderr) == (done.shorts > 0)
    assert done.shorts == 0 or case in CAN_BE_CUT
    # The kernel keeps the error that ended a recvmmsg for the next one.
    assert done.failures <= (done.shorts if case.startswith("recvmmsg") else 0)


def test_a_thread_whose_transfer_was_cut_is_spared(processes):
    target = processes.start(build("safety/transfers.c"), "write:/dev/urandom")
    recording = Recording("-p", target.pid, "--thread", "caller", "-F", 999, NO_PERF)
    told = recording.process.stderr.readline()
    assert re.search(r"cut short a call to write in caller \(tid \d+\): it returned \d+ "
                     r"instead of 262144.* sudo.* --stops never.* --stops running", told)
    done = recording.wait_for_ticks(100).finish(signal.SIGINT)
    expect_clean_exit(target)
    assert read_line(target).split()[1:] == ["1", "0"] and done.stats["disturbed"] == 1
    assert done.stacks["[truncated]", "[not stopped]"] > 50
    assert done.samples == done.ticks


@pytest.mark.parametrize("call", ["read", *["getrandom"] * ("getrandom:none" in STAY_WHOLE)])
def test_a_call_that_is_started_over_is_left_to_finish(processes, call):
    target = processes.start(build("safety/long_calls.c"), call)
    recording = Recording("-p", target.pid, "-F", 2000, NO_PERF).wait_for_ticks()
    os.set_blocking(target.stdout.fileno(), False)
    target.stdout.read()
    for _ in range(4):
        read_line(target, timeout=60)
    done = recording.finish(signal.SIGINT)
    assert_unharmed(target)
    assert done.stats["stops"] > 0 and done.stats["disturbed"] == 0
    # Only for a read does anything prove that it is still in the call.
    assert (("[truncated]", "[not stopped]") in done.stacks) == (call == "getrandom")


@pytest.mark.parametrize("mode", [[], [NO_PERF], ["--stops", "running"], ["--stops", "all"]],
                         ids=str)
def test_a_strict_seccomp_list(processes, mode):
    target = processes.start(build("safety/allow_list.c"))
    way = "stops" if "--stops" in mode else "ticks"
    wait_until(lambda: record("-p", target.pid, "-d", 1, "-F", 5000, *mode).stats[way] > 20,
               "it has been read")
    run(*command_line(PMP, "dump", "-d", "0.2", "-p", target.pid, *mode))
    expect_clean_exit(target)


def record_running_ticks(pid):
    def try_once():
        done = record("-p", pid, "-d", 1, "-F", 2000, NO_PERF, "--state", "running")
        return sum(done.stacks.values()) > 30 and done
    return wait_until(try_once, "it has been seen to run")


@pytest.mark.parametrize("groups", [None, pytest.param(range(50000, 53000), marks=needs_root)])
def test_a_filter_of_its_own_spares_a_thread_that_polls_or_sleeps(processes, groups):
    """SIGKILL of pmp in the middle of a stop would send it into restart_syscall. In its status
    file, the filter comes after the groups."""
    target = processes.start(build("safety/allow_list.c"), extra_groups=groups and list(groups))
    done = record_running_ticks(target.pid)
    assert done.stats["stops"] == 0 and done.stacks["[truncated]", "[not stopped]"] > 20
    assert done.stderr.count("a seccomp filter of its own") == 1
    expect_clean_exit(target)


@pytest.mark.parametrize("flags, is_spared",
                         [(["-DDAEMON"], True), (["-DDAEMON", "-DFREE"], False)])
def test_a_daemon_is_compared_with_the_process_that_adopted_it(flags, is_spared):
    done = record("-F", 2000, "--children", NO_PERF, "--", "sh", "-c",
                  f"sleep 1 | {build('safety/allow_list.c', *flags)}")
    assert ("a seccomp filter of its own" in done.stderr) == is_spared


def test_an_orphan_with_a_filter_of_its_own_is_spared(processes):
    starter = processes.start(build("safety/allow_list.c", "-DDAEMON"), with_children=True)
    pid = int(read_line(starter))
    assert starter.wait() == 0
    assert record_running_ticks(pid).stats["stops"] == 0
    starter.stdin.close()


def test_a_filter_of_its_own_costs_a_thread_that_only_computes_a_few_ticks(processes):
    target = processes.start(*command_line(NO_PERF, build("steady.c"), 1, 0))
    done = record_running_ticks(target.pid)
    assert 0 < done.stacks["[truncated]", "[not stopped]"] and done.stats["stops"] > 20
    assert "seccomp" not in done.stderr


@pytest.mark.parametrize("start", [
    lambda filtered, program: [*filtered, "sh", "-c", f"{program}; exit"],
    pytest.param(lambda filtered, program: ["unshare", "--pid", "--fork", "--kill-child", *filtered,
                                            program], marks=needs_root),
], ids=["inherited", "first in a container"])
def test_a_containers_filter_spares_no_thread(processes, start):
    starter = processes.start(*start(command_line(NO_PERF), build("safety/allow_list.c", "-DFREE")))
    pid = int(Path(f"/proc/{starter.pid}/task/{starter.pid}/children").read_text())
    assert thread_statuses(pid)[pid]["Seccomp"] == "2"
    done = record_running_ticks(pid)
    assert done.stats["stops"] > 20 and "seccomp" not in done.stderr
    expect_clean_exit(starter)


@BOTH_WAYS
def test_a_strict_seccomp_list_in_a_started_command(way):
    done = record("-F", 5000, *way, "--", "sh", "-c", f"sleep 1 | {build('safety/allow_list.c')}")
    assert count_with(done.stacks, "main", "poll") > 0


@MODES
@pytest.mark.parametrize("wait", ["epoll_wait", "poll"])
def test_an_ignored_sigchld_wakes_no_sibling(processes, wait, mode):
    target = processes.start(build("safety/forking_server.c"), wait)
    wait_until(lambda: any(tid != target.pid and status["State"][0] == "S" for tid, status in
                           thread_statuses(target.pid).items()), "the sibling waits")
    done = record("-p", target.pid, "-d", 1.5, "-F", 5000, *mode)
    assert count_with(done.stacks, "event_loop", EPOLL_WAIT if wait == "epoll_wait" else wait) > 0
    expect_clean_exit(target)


def test_a_parent_is_spared_before_pmp_has_seen_a_child(processes):
    target = processes.start(build("safety/forking_server.c"), "epoll_wait")
    stops = [record("-p", target.pid, "--tid", target.pid, "-d", 0.02, "-F", 5000,
                    "--stop-all").stats["stops"] for _ in range(30)]
    # It is between two children for half of the time. On a crowded machine it may now and then
    # have no CPU while pmp watches for one.
    assert stops.count(0) >= 25
    expect_clean_exit(target)


@BOTH_WAYS
@pytest.mark.parametrize("runs", [10, pytest.param(400, marks=pytest.mark.full)])
def test_a_leak_check_succeeds(way, runs):
    program = build("brief.c", "-fsanitize=address")
    script = f"for i in $(seq {runs}); do {program} 2000 || exit; done"
    done = record(*way, "--", "sh", "-c", script, timeout=300)
    assert "LeakSanitizer" not in done.stderr and done.samples > 0


def test_a_helper_that_starts_while_pmp_has_no_cpu_is_seen(processes):
    def attempt():
        # A new target each time, since a helper is spared only in its first second.
        target = processes.start(build("safety/starts_helper.c"))
        done = Recording("-p", target.pid, "-d", 0.5, "--stops", "running",
                         env=preloading("safety/late_children.c")).finish()
        return done if done.ticks else None
    done = wait_until(attempt, "pmp gets a CPU")
    assert done.stats["stops"] == 0 < count_with(done.stacks, "[not stopped]")


@needs_snapshots
def test_a_stack_beyond_a_snapshot_costs_no_transfer(processes):
    target = processes.start(build("safety/wide_writer.c"))

    def has_been_stopped_often():
        done = record("-p", target.pid, "--tid", target.pid, "-d", 0.5, "-F", 2000)
        stops.append(done.stats["stops"])
        assert done.stats["disturbed"] == 0
        stacks.update(done.stacks)
        return sum(stops) > 100
    stops, stacks = [], collections.Counter()
    wait_until(has_been_stopped_often, "it has been stopped often", timeout=120)
    # A snapshot that comes only after the thread has been seen to block stays marked.
    whole = count_with(stacks, "main", "wide", "compute")
    assert whole > 10 * count_with(stacks, "[truncated]", "wide", "compute")
    expect_clean_exit(target)


@needs_snapshots
@pytest.mark.parametrize("command, size", [
    ([sys.executable, "-uc", "for _ in range(200): print('x' * 200_000)"], 40_000_200),
    (["dd", "if=/dev/zero", "bs=1M", "count=200"], 200 << 20),
    (["dd", "if=/dev/urandom", "bs=1M", "count=30"], 30 << 20)], ids=["python", "zero", "urandom"])
def test_programs_that_ignore_counts_lose_nothing(command, size):
    done = subprocess.run([PMP, "-F", "999", "-o", os.devnull, "--", *command], capture_output=True)
    assert (done.returncode, len(done.stdout)) == (0, size)


@pytest.mark.parametrize("device", ["zero", "urandom"])
def test_dd_loses_nothing_to_stops(tmp_path, device):
    record("-F", 999, NO_PERF, "--", "dd", f"if=/dev/{device}", f"of={tmp_path}/z", "bs=1M",
           "count=30")
    assert (tmp_path / "z").stat().st_size == 30 << 20


@MODES
def test_a_core_file_is_whole(tmp_path, mode):
    if re.search("[|/@]", Path("/proc/sys/kernel/core_pattern").read_text()):
        pytest.skip("core files go elsewhere on this machine")
    command = f"ulimit -c unlimited; exec {build('safety/crashes.c')}"
    record("-F", 1000, *mode, "--", "sh", "-c", command, cwd=tmp_path, status=128 + signal.SIGABRT)
    (core,) = tmp_path.iterdir()
    assert core.stat().st_size > 100 << 20
    core.unlink()


@needs_snapshots
@pytest.mark.parametrize("microseconds", [(200, 60, 0), (5, 5, 0), (20, 20, 3000)],
                         ids=["in-its-own-code", "in-calls", "between-long-turns"])
def test_a_deep_thread_that_blocks_signals_gets_one_at_most_and_is_let_go(processes, microseconds):
    target = processes.start(build("safety/masks_signals.c"), *microseconds)
    recording = Recording("-p", target.pid, "-F", 1000).wait_for_ticks(200)
    wait_until(lambda: thread_statuses(target.pid)[target.pid]["TracerPid"] == "0", "it is let go")
    done = recording.finish(signal.SIGINT)
    expect_clean_exit(target)
    assert int(read_line(target)) <= 1
    assert count_with(done.stacks, "wide") == done.samples > 0


@needs_snapshots
def test_one_that_has_taken_the_signal_is_let_go_between_short_waits(processes):
    target = processes.start(build("safety/masks_signals.c"), 20, 200, 0, "stays blocked")
    recording = Recording("-p", target.pid, "-F", 199)
    read_line(target)
    wait_until(lambda: thread_statuses(target.pid)[target.pid]["TracerPid"] == "0", "it is let go",
               timeout=5)
    recording.finish(signal.SIGINT)
    expect_clean_exit(target)
