"""A core of 1,000 threads and 4 GB, beside gdb."""
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

from common import PMP, SCRATCH, build, figure, finish, heading, target, test_module, wall_seconds

harness, cores, dumps = test_module("harness"), test_module("cores"), test_module("hang_dumps")


def peak_megabytes(command: Sequence[str]) -> float:
    """Of the command, or of the largest of its children."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        return int(os.wait4(process.pid, 0)[2].ru_maxrss) * 1024 / 1e6


def measure(program: str, core: Path) -> None:
    own = [PMP, "dump", str(core)]
    gdb = ["gdb", "-nx", "-batch", "-ex", "thread apply all bt", program, str(core)]
    assert "999 threads wait in descend" in harness.run(*own)
    assert harness.run(*gdb).count(" in work ") == 999
    own_s, gdb_s = (min(wall_seconds(command) for _ in range(3)) for command in (own, gdb))
    figure("size of the core", f"{core.stat().st_size / 2**30:.1f} GiB")
    figure("seconds for pmp, and for gdb", f"{own_s:.2f}, {gdb_s:.2f}")
    target("pmp's time over gdb's", own_s / gdb_s, "<=", 0.2)
    target("pmp's peak memory in MB", peak_megabytes(own), "<=", 200)
    figure("gdb's", f"{peak_megabytes(gdb):.0f}")

    harness.run("zstd", "-q", "--rm", core)
    packed = [PMP, "dump", f"{core}.zst"]
    figure("seconds for pmp if it is compressed", f"{wall_seconds(packed):.1f}")
    target("  and its peak memory in MB", peak_megabytes(packed), "<=", 200)


def main() -> None:
    heading("A core of 1,000 threads and 4 GB")
    program = build("scripts/bench/large_process.c")
    with tempfile.TemporaryDirectory(dir=SCRATCH) as name, harness.Processes() as processes:
        folder = Path(name)
        process = processes.start(program, **cores.dumping_in(folder))
        dumps.settle(process.pid, threads=1000)
        measure(program, cores.take_core(cores.BEST_WRITER, process, folder))
    finish()


main()
