"""Makes core files of started processes, and compares what pmp says of them."""
import os
import resource
import signal
from pathlib import Path

import pytest

from harness import run

PATTERN = Path("/proc/sys/kernel/core_pattern").read_text().strip()
# No test changes a setting of the machine, so the kernel's cores must land in the working folder.
HAS_KERNEL_CORES = ("/" not in PATTERN and PATTERN[:1] not in "|@"
                    and resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY)
needs_kernel_cores = pytest.mark.skipif(
    not HAS_KERNEL_CORES, reason="the kernel does not write cores into the working folder")
BEST_WRITER = "kernel" if HAS_KERNEL_CORES else "gcore"
BOTH_WRITERS = pytest.mark.parametrize(
    "writer", [pytest.param("kernel", marks=needs_kernel_cores), "gcore"])


def allow_cores():
    most = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (most, most))


def dumping_in(folder):
    """Options for starting a process whose core is wanted."""
    return dict(cwd=folder, preexec_fn=allow_cores)


def await_core(target, folder):
    assert target.wait(60) != 0
    [core] = [path for path in Path(folder).iterdir() if is_core(path)]
    return core.rename(core.with_name("the.core"))


def is_core(path):
    if not path.is_file() or path.suffix == ".core":
        return False
    with open(path, "rb") as file:
        head = file.read(18)
    return head[:4] == b"\x7fELF" and head[16] == 4


def gcore(pid, path):
    run("gdb", "-nx", "-batch", "-readnever", "-iex", "set auto-solib-add off", "-p", pid,
        "-ex", f"gcore {path}")
    return Path(path)


def take_core(writer, target, folder, number=signal.SIGABRT):
    """The kernel's costs the process its life."""
    if writer == "gcore":
        return gcore(target.pid, folder / "the.core")
    os.kill(target.pid, number)
    return await_core(target, folder)


def stacks(dump):
    return {thread["tid"]: (thread["truncated"], thread["frames"]) for thread in dump.threads}


def lock_waits(dump):
    keys = "kind", "lock", "holders", "inferred", "timed", "doubt"
    return {thread["tid"]: [thread["wait"][key] for key in keys] for thread in dump.threads
            if thread["syscall"] == "futex"}


def assert_same(live, core):
    assert stacks(core) == stacks(live)
    assert lock_waits(core) == lock_waits(live)
    assert core.deadlocks == live.deadlocks
    assert core.json["likely_deadlocks"] == live.json["likely_deadlocks"]
