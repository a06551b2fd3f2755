"""Records with pmp, and checks the accounts of every recording."""
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from signal import SIGINT, SIGUSR1

import pytest

from harness import PMP, build, parse_folded, pmp, thread_statuses, wait_until

# Among pmp's arguments, this has it run under a seccomp filter that denies it perf events.
NO_PERF = "(no perf)"
BOTH_WAYS = pytest.mark.parametrize("way", [[], [NO_PERF]], ids=["default", "no-perf"])
MODES = pytest.mark.parametrize("mode", [[], [NO_PERF], ["--stop-all"]],
                                ids=["default", "no-perf", "stop-all"])
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
NOBODY = dict(user=65534, group=65534, extra_groups=[], cwd="/") if os.geteuid() == 0 else {}
# LeakSanitizer must stop every thread of pmp, which some tests make impossible.
NO_LEAK_CHECK = {**os.environ, "ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}
CPUS = sorted(os.sched_getaffinity(0))


def pinned(cpu):
    return dict(preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))


def preloading(source):
    return {**os.environ, "LD_PRELOAD": build(source, "-shared", "-fPIC"),
            "ASAN_OPTIONS": "exitcode=99:detect_leaks=0:verify_asan_link_order=0"}


def perf_is_allowed():
    status = thread_statuses(os.getpid())[os.getpid()]
    paranoia = Path("/proc/sys/kernel/perf_event_paranoid")
    cap_sys_admin, cap_perfmon = 21, 38
    is_capable = (int(status["CapEff"], 16) & (1 << cap_sys_admin | 1 << cap_perfmon) and
                  "4294967295" in Path("/proc/self/uid_map").read_text())
    return bool(paranoia.exists() and not re.match(r"6\.1[67]\b", os.uname().release) and
                (is_capable or int(paranoia.read_text()) <= 1))


HAS_SNAPSHOTS = perf_is_allowed()
needs_snapshots = pytest.mark.skipif(not HAS_SNAPSHOTS, reason="needs perf events")


def takes_snapshots(mode):
    return HAS_SNAPSHOTS and not mode


def command_line(*words):
    """pmp's command line as strings, with the filter in front that NO_PERF asks for."""
    prefix = [build("safety/restricted.c"), "no-perf"] if NO_PERF in words else []
    return [str(word) for word in (*prefix, *words) if word != NO_PERF]


def sampler_sleeps(process):
    assert process.poll() is None, process.stderr.read()
    return sum(int(status["voluntary_ctxt_switches"]) for status in
               thread_statuses(process.pid).values() if status.get("Name") == "pmp-sampler")


class Recording:
    """pmp, started in the background. `finish` gives it `stacks`, `stats` and `stderr`."""

    def __init__(self, *args, program=PMP, prefix=(), **options):
        self.folder = tempfile.TemporaryDirectory()
        os.chmod(self.folder.name, 0o777)
        self.stats_path = Path(self.folder.name) / "stats.json"
        options.setdefault("stdin", subprocess.DEVNULL)
        command = command_line(*prefix, program, "--stats", self.stats_path, *args)
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                        encoding="utf-8", **options)

    def wait_for_ticks(self, count=3):
        """Counted from now. The sampler sleeps at most a few times a tick."""
        goal = sampler_sleeps(self.process) + 4 * count
        wait_until(lambda: sampler_sleeps(self.process) > goal, "pmp is sampling")
        return self

    def threads_so_far(self):
        """From the summary that SIGUSR1 asks for."""
        self.process.send_signal(SIGUSR1)
        for line in self.process.stderr:
            if found := re.search(r"samples? from ([\d,]+) thread", line):
                return int(found[1].replace(",", ""))
        raise AssertionError("pmp has ended")

    def finish(self, signal=None, status=0, timeout=60):
        if signal:
            self.process.send_signal(signal)
        try:
            self.stdout, self.stderr = self.process.communicate(timeout=timeout)
        finally:
            self.process.kill()
        with self.folder:
            assert self.process.returncode == status, self.stderr
            self.stats = json.loads(self.stats_path.read_text())
        self.stacks = parse_folded(self.stdout)
        self.samples, self.ticks = self.stats["samples"], self.stats["ticks"]
        # Any fork or exit is a long call if its thread loses its CPU in the middle.
        self.unreadable = self.stats["lost"] - self.stats["lost_beside_calls"]
        if "-o" not in self.process.args:
            assert sum(self.stacks.values()) == self.samples
        return self

    def count(self, keeps):
        return sum(count for stack, count in self.stacks.items() if keeps(stack))


def has_missed_most(stats):
    """Not counting those that pmp gives up to hold a thread, and to rest five times as long."""
    due = stats["ticks"] + stats["missed_ticks"]
    given_up = 6 * stats["held_s"] / stats["duration_s"] if stats["duration_s"] else 0
    return due > 0 and stats["missed_ticks"] / due - given_up > 0.5


def record(*args, status=0, timeout=60, **options):
    """A crowded machine can keep pmp from its CPU or its disk for most of a short recording.

    That says nothing about pmp or the target, so such a recording of a live process, if it missed
    most of its ticks, is made again. If pmp itself is that slow, the third one stands.
    """
    attempts = itertools.count(1)

    def attempt():
        done = Recording(*args, **options).finish(status=status, timeout=timeout)
        was_starved = "--" not in args and has_missed_most(done.stats)
        is_last = done.ticks > 0 and (next(attempts) >= 3 or done.stats["duration_s"] > 2.5)
        return None if was_starved and not is_last else done
    return wait_until(attempt, "pmp gets a CPU", timeout=3 * timeout)


def record_ticks(least, seconds, *args):
    """Records for that long, or for longer if it takes that to get so many ticks.

    How many a second pmp manages is for the benchmarks: in a crowded virtual machine a stop can
    take many times as long as usual, for minutes on end.
    """
    while (done := Recording("-d", seconds, *args).finish()).ticks < least and seconds < 15:
        seconds *= 3
    assert done.ticks >= least, done.stderr
    return done


def pmp_with_a_tick(*args):
    """As `pmp`, for a recording that is so short that it may have to be made again."""
    def attempt():
        done = pmp(*args)
        return None if "(0 ticks" in done.stderr else done
    return wait_until(attempt, "pmp gets a CPU")


def cpu_ns_by_name(process):
    totals = Counter()
    for task in Path(f"/proc/{process.pid}/task").iterdir():
        name = (task / "comm").read_text().strip()
        totals[name] += int((task / "schedstat").read_text().split()[0])
    return totals


def record_beside(measure, seconds, *args, **options):
    """Adds `gained`: how `measure`, a Counter of nanoseconds, grew as a share of the time."""
    recording = Recording(*args, **options).wait_for_ticks(0)
    start, before = time.monotonic_ns(), measure()
    time.sleep(seconds)
    after, span = measure(), time.monotonic_ns() - start
    done = recording.finish(SIGINT)
    done.gained = {name: (after[name] - before[name]) / span for name in after}
    return done


def wait_until_asleep(process, count):
    """Until that many of its threads sleep."""
    wait_until(lambda: sum(status["State"][0] == "S" for status in
                           thread_statuses(process.pid).values()) >= count, "the threads sleep")


def wait_until_spinning(process):
    """Until it has run its own code for longer than it takes to get there from its greeting."""
    def user_ticks():
        return int(Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()[11])
    began = user_ticks()
    wait_until(lambda: user_ticks() > began, "the target spins")


def expect_clean_exit(target):
    """Tells a self-checking target to end."""
    target.stdin.close()
    assert target.wait(timeout=60) == 0


class PublicFolder:
    """A folder with copies of programs, which an ordinary user can reach."""

    def __enter__(self):
        self.path = Path(tempfile.mkdtemp())
        self.path.chmod(0o777)
        self.pmp = self.add(PMP)
        return self

    def add(self, program, name=None):
        return Path(shutil.copy(program, self.path / (name or Path(program).name)))

    def __exit__(self, *_):
        shutil.rmtree(self.path)
