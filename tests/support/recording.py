"""Records with pmp, and checks the accounts of every recording."""
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from signal import SIGUSR1

import pytest

from harness import PMP, parse_folded, thread_statuses, wait_until

MODES = pytest.mark.parametrize("mode", [[], ["--stop-all"]], ids=["default", "stop-all"])
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
NOBODY = dict(user=65534, group=65534, extra_groups=[], cwd="/") if os.geteuid() == 0 else {}
# LeakSanitizer must stop every thread of pmp, which some tests make impossible.
NO_LEAK_CHECK = {**os.environ, "ASAN_OPTIONS": "exitcode=99:detect_leaks=0"}


class Recording:
    """pmp, started in the background. `finish` gives it `stacks`, `stats` and `stderr`."""

    def __init__(self, *args, program=PMP, prefix=(), **options):
        self.folder = tempfile.TemporaryDirectory()
        os.chmod(self.folder.name, 0o777)
        self.stats_path = Path(self.folder.name) / "stats.json"
        options.setdefault("stdin", subprocess.DEVNULL)
        command = [*prefix, program, "--stats", self.stats_path, *args]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE,
                                        stderr=subprocess.PIPE, encoding="utf-8", **options)

    def wait_for_ticks(self, count=3):
        """The sampler sleeps at most a few times a tick."""
        def has_ticked():
            assert self.process.poll() is None, self.process.stderr.read()
            return any(status.get("Name") == "pmp-sampler" and
                       int(status["voluntary_ctxt_switches"]) > 4 * count
                       for status in thread_statuses(self.process.pid).values())
        wait_until(has_ticked, "pmp is sampling")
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
        if "-o" not in self.process.args:
            assert sum(self.stacks.values()) == self.samples
        return self

    def count(self, keeps):
        return sum(count for stack, count in self.stacks.items() if keeps(stack))


def record(*args, status=0, timeout=60, **options):
    """On a crowded machine a short recording can end before pmp has had a CPU for one tick.

    That says nothing about pmp or the target, so such a recording of a live process is made again.
    """
    def attempt():
        done = Recording(*args, **options).finish(status=status, timeout=timeout)
        had_no_turn = "--" not in args and done.ticks == 0 and done.stats["missed_ticks"] > 0
        return None if had_no_turn else done
    return wait_until(attempt, "pmp gets a CPU")


def wait_until_asleep(process, count):
    """Until that many of its threads sleep."""
    wait_until(lambda: sum(status["State"][0] == "S" for status in
                           thread_statuses(process.pid).values()) >= count, "the threads sleep")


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
