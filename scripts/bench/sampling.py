"""What the sampler's benchmarks share: the measuring target, pmp's figures, and the peers."""
import functools
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Optional, Self, Sequence

from common import PMP, SCRATCH, build

CPUS = sorted(os.sched_getaffinity(0))
STATS = SCRATCH / "stats.json"
GDB = ["gdb", "-q", "-nx", "-batch", "-ex", "thread apply all bt", "-p"]


@functools.cache
def peers() -> str:
    return build("scripts/bench/peers.c", "-lunwind-ptrace", "-lunwind-generic")


@functools.cache
def target_program() -> str:
    return build("scripts/bench/pause_target.c")


def on_cpus(cpus: Optional[Sequence[int]], command: Sequence[object]) -> list[str]:
    prefix = ["taskset", "-c", ",".join(map(str, cpus))] if cpus else []
    return prefix + [str(word) for word in command]


def run_quietly(command: Sequence[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


def repeat(command: Sequence[str], seconds: float, rate: float) -> int:
    """Runs a command at up to `rate` times a second, as a shell loop would; returns how often."""
    start, count = time.monotonic(), 0
    while time.monotonic() < start + seconds:
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        count += 1
        time.sleep(max(0, start + count / rate - time.monotonic()))
    return count


def cpu_ns(pid: int) -> int:
    """Of its live threads."""
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in Path(f"/proc/{pid}/task").iterdir())


def cpu_share(pid: int, seconds: float) -> float:
    start, before = time.monotonic_ns(), cpu_ns(pid)
    time.sleep(seconds)
    return (cpu_ns(pid) - before) / (time.monotonic_ns() - start)


def pmp_command(pid: int, *options: object) -> list[str]:
    return on_cpus(None, [PMP, "-p", pid, "--stats", STATS, *options])


def last_stats() -> Any:
    return json.loads(STATS.read_text())


def ticks_so_far(pmp: subprocess.Popen[str]) -> tuple[int, int]:
    """Taken and missed, by the summary that SIGUSR1 prints."""
    assert pmp.stderr
    pmp.send_signal(signal.SIGUSR1)
    while not (found := re.search(r"\((\d+) ticks? at \S+ Hz, (\d+) missed",
                                  pmp.stderr.readline())):
        assert pmp.poll() is None
    return int(found[1]), int(found[2])


def share_taken_since(so_far: tuple[int, int]) -> float:
    """Of the later ticks of the recording that has just ended."""
    ticks: int = last_stats()["ticks"] - so_far[0]
    missed: int = last_stats()["missed_ticks"] - so_far[1]
    return ticks / (ticks + missed)


def thread_named(pid: int, name: str) -> int:
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        for task in reversed(list(Path(f"/proc/{pid}/task").iterdir())):
            if (task / "comm").read_text() == name + "\n":
                return int(task.name)
    raise TimeoutError(f"process {pid} has no thread named {name}")


class Reporter:
    """A running program that answers each line with its figures, as JSON."""

    def __init__(self, command: Sequence[object]) -> None:
        self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True)
        self.pid = self.process.pid
        self.report()

    def report(self) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()


class Target(Reporter):
    """pause_target.c, running."""

    def __init__(self, busy: int, idle: int, wake_ms: int = 0,
                 cpus: Optional[Sequence[int]] = None) -> None:
        super().__init__(on_cpus(cpus, [target_program(), busy, idle, wake_ms]))
        self.busy_tid = thread_named(self.pid, "busy")
        time.sleep(0.2)
