"""--stops: which way reads a running thread, and what happens when snapshots fail."""
import json
import os
import resource
import signal

import pytest

from harness import assert_unharmed, build, count_with, pmp, run, states, wait_until
from recording import (BOTH_WAYS, NO_LEAK_CHECK, NO_PERF, NOBODY, PublicFolder, Recording,
                       needs_root, needs_snapshots, record, takes_snapshots, wait_until_asleep)

RESTRICTED = "safety/restricted.c"


def assert_exact(done, threads, busy):
    assert done.samples == threads * done.ticks > 0
    assert count_with(done.stacks, "busy") == busy * done.ticks, done.stdout + done.stderr
    assert done.stats["truncated"] == done.stats["lost"] == 0


@needs_snapshots
@pytest.mark.parametrize("when", ["auto", "never"])
def test_snapshots_stop_nothing(steady, when):
    done = record("-p", steady.pid, "-d", 0.5, "-F", 500, "--stops", when)
    assert_exact(done, threads=7, busy=1)
    assert done.stats["stops"] == 0 < done.stats["snapshots"] <= done.ticks


@needs_snapshots
def test_snapshots_need_no_ptrace(steady):
    done = record("-p", steady.pid, "-d", 0.2, "--stops", "never", env=NO_LEAK_CHECK,
                  prefix=[build(RESTRICTED), "no-ptrace"])
    assert_exact(done, threads=7, busy=1)


@pytest.mark.parametrize("how", ["no-perf", "deadly-perf"])
def test_without_perf_events_it_stops_and_says_why(steady, how, tmp_path):
    done = record("-p", steady.pid, "-d", 0.3, prefix=[build(RESTRICTED), how], cwd=tmp_path)
    assert_exact(done, threads=7, busy=1)
    assert done.stats["snapshots"] == 0 < done.stats["stops"]
    assert "per stop" in done.stderr and ", as " in done.stderr
    assert not list(tmp_path.iterdir())


def test_never_without_perf_events_marks_what_runs(steady):
    done = record("-p", steady.pid, "-d", 0.3, "--stops", "never", NO_PERF)
    assert done.stats["stops"] == 0 and done.samples == 7 * done.ticks
    assert done.stacks["[truncated]", "[not stopped]"] == done.stats["truncated"] == done.ticks
    assert "needed a stop" in done.stderr


def test_never_makes_no_stop_for_a_frame_of_variable_size(processes):
    target = processes.start(build("stacks/shapes.c"), "variable", "block")
    wait_until_asleep(target, 1)
    done = record("-p", target.pid, "-d", 0.1, "--stops", "never")
    assert done.stats["stops"] == 0 < done.samples


@needs_snapshots
def test_never_marks_a_stack_beyond_a_snapshot(processes):
    target = processes.start(build("stacks/shapes.c"), "wide", "run")

    def is_marked():
        done = record("-p", target.pid, "-d", 0.03, "--stops", "never")
        # While it waits for a CPU, its whole stack can be read.
        marked = count_with(done.stacks, "[truncated]", "megabyte", "leaf")
        assert marked + count_with(done.stacks, "main", "wide", "megabyte") == done.samples
        assert done.stats["stops"] == 0
        assert ("--stops running gives the rest" in done.stderr) == (marked > 0)
        return marked
    wait_until(is_marked, "it is seen on a CPU", timeout=60)


@needs_snapshots
def test_a_busy_thread_may_outgrow_its_steady_snapshots(processes):
    target = processes.start(build("grows_deep.c"))
    recording = Recording("-p", target.pid, "-F", 1000, "--stops", "never").wait_for_ticks(60)
    target.stdin.close()
    done = recording.wait_for_ticks(60).finish(signal.SIGINT)
    assert count_with(done.stacks, "main", "deep") > 0 == done.stats["truncated"]


def test_all_is_stop_all(steady):
    done = record("-p", steady.pid, "-d", 0.3, "--stops", "all")
    assert done.stats["stops"] > 6 * done.ticks and done.stats["snapshots"] == 0


@pytest.mark.parametrize("when", ["auto", "running", "never", "all"])
def test_dump_and_top_take_the_option(steady, when):
    threads = json.loads(pmp("dump", "-p", steady.pid, "-d", 0, "--json", "--stops", when).stdout)
    assert "in_epoll" in json.dumps(threads)
    assert "in_epoll" in pmp("top", "-p", steady.pid, "-d", 1, "-n", 0, "--stops", when).stdout
    assert_unharmed(steady)


def test_an_unknown_choice():
    assert "auto, running, never, all" in pmp("--stops", "sometimes", "true", status=2).stderr


@needs_snapshots
def test_kernel_frames_of_a_running_thread(processes, tmp_path):
    target = processes.start(build("safety/long_calls.c"), "getrandom")
    saved = tmp_path / "saved.json"
    record("-p", target.pid, "-d", 0.5, "--state", "running", "-o", saved)
    live = record("-p", target.pid, "-d", 0.5, "--state", "running", "--show", "kernel").stdout
    for text in (live, pmp("collapse", saved, "--show", "kernel").stdout):
        assert ";main;syscall;entry_SYSCALL_64" in text and "_[k];do_syscall_64_[k];" in text
    assert "_[k]" not in pmp("collapse", saved).stdout


@needs_snapshots
def test_with_few_descriptors_the_counts_stay_exact(processes):
    target = processes.start(build("steady.c"), 40, 0)
    limit = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (150, 150)))
    os.setpriority(os.PRIO_PGRP, target.pid, 19)
    done = record("-p", target.pid, "-d", 1, **limit)
    assert done.stats["snapshots"] > 0 and done.stats["stops"] > 0
    assert done.samples + done.stats["lost"] == 41 * done.ticks
    assert "raise ulimit -Hn" in done.stderr
    assert_unharmed(target)


@needs_root
@needs_snapshots
def test_with_little_locked_memory_the_counts_stay_exact(processes):
    # Each user may lock some 8 rings for each CPU, whatever the limit.
    threads = 8 * os.cpu_count() + 4
    target = processes.start(build("steady.c"), threads, 0)
    limit = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0)))
    done = record("-p", target.pid, "-d", 1, **limit,
                  prefix=["setpriv", "--bounding-set", "-ipc_lock"])
    assert done.stats["snapshots"] > 0 and done.stats["stops"] > 0
    assert done.samples + done.stats["lost"] == (threads + 1) * done.ticks
    assert "raise ulimit -l" in done.stderr


@needs_root
@needs_snapshots
def test_the_exec_of_a_setuid_program_takes_the_timer_away(processes):
    with PublicFolder() as folder:
        second = folder.add(build("steady.c"))
        second.chmod(0o4755)
        spin = "echo ready; while [ ! -e $0 ]; do :; done; exec $1 1 0"
        target = processes.start("sh", "-c", spin, folder.path / "go", second, **NOBODY)
        recording = Recording("-p", target.pid, "-F", 500).wait_for_ticks(40)
        run("touch", folder.path / "go")
        wait_until_asleep(target, 1)
        done = recording.wait_for_ticks(60).finish(signal.SIGINT)
    assert count_with(done.stacks, "busy") > 0 and done.stats["stops"] == 0


@needs_snapshots
def test_a_stack_that_an_exec_has_taken_away_is_no_cause_for_a_stop():
    done = record("-F", 2000, "--", *["env"] * 300, "true")
    assert done.stats["snapshots"] > 0 == done.stats["stops"]


@needs_snapshots
def test_timers_go_with_their_threads_and_with_a_pause(processes):
    def timers():
        folder = f"/proc/{recording.process.pid}/fd"
        links = run("sh", "-c", f"ls -l {folder} 2>/dev/null || true")
        return links.count("[perf_event]")
    target = processes.start(build("steady.c"), 3, 2)
    recording = Recording("-p", target.pid, process_group=0).wait_for_ticks()
    wait_until(lambda: timers() > 3, "each busy thread has a timer")
    recording.process.send_signal(signal.SIGTSTP)
    wait_until(lambda: states(recording.process) == {"T"}, "pmp is suspended")
    # pmp keeps one on itself.
    assert timers() == 1
    recording.process.send_signal(signal.SIGCONT)
    recording.finish(signal.SIGINT)


@BOTH_WAYS
def test_a_deep_stack_is_held_for_a_fifth_of_the_time_at_most(processes, way):
    target = processes.start(build("stacks/shapes.c"), "deep", "run")
    done = record("-p", target.pid, "-d", 1, "-F", 2000, "--max-depth", 20000, *way,
                  "-o", os.devnull)
    # The last hold is never made up for.
    last_s = (done.stats["hold_us"]["max"] or 0) / 1e6
    assert done.stats["held_s"] <= 0.2 + last_s
    assert done.stats["stops"] > 0 or takes_snapshots(way)
