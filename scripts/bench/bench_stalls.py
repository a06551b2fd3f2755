"""What holders and pmp watch cost, and how long it takes to find stalls."""
import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Sequence

from common import (PMP, SCRATCH, figure, finish, heading, target, test_module, wall_seconds,
                    write_million_samples)
from sampling import Target, cpu_ns, cpu_share

harness, servers = test_module("harness"), test_module("servers")


def family(pid: int) -> list[int]:
    return [pid, *(member for child in harness.children(pid) for member in family(child))]


def resident_mb(pid: int) -> float:
    return sum(int(Path(f"/proc/{member}/statm").read_text().split()[1])
               for member in family(pid)) * os.sysconf("SC_PAGE_SIZE") / 1e6


def sampling_share(options: Sequence[str]) -> float:
    """Of a core, once the first stacks have been walked."""
    with subprocess.Popen([PMP, "-q", *options], stderr=subprocess.DEVNULL) as recording:
        time.sleep(0.7)
        share = cpu_share(recording.pid, 2)
        recording.kill()
    return share


def measure_holders() -> None:
    heading("Holders and command lines: MariaDB, 16 connections that update one table")
    with tempfile.TemporaryDirectory() as folder, harness.Processes() as processes:
        server = servers.MariaDB(processes, Path(folder))
        server.load_with_updates(16)
        # Both keep times, ids and kernel frames.
        common = ["-p", str(server.process.pid), "--show", "kernel", "-o"]
        pairs = [[sampling_share([*common, f"{folder}/run{suffix}"])
                  for suffix in (".speedscope.json", ".json")] for _ in range(12)]
    without, with_them = map(statistics.median, zip(*pairs))
    figure("share of a core, without and with", f"{without:.1%}, {with_them:.1%}")
    target("their ratio, the median of 12 pairs", statistics.median(b / a for a, b in pairs),
           "<=", 1.1)


def measure_watch() -> None:
    heading("pmp watch: 100 threads, of which one is busy and the others wake once a second")
    with tempfile.TemporaryDirectory() as folder, Target(1, 98, 1000) as program:
        # The minute that it keeps must be full before the first reading.
        first_s = int(os.environ.get("WATCH_SECONDS", 65))
        with subprocess.Popen([PMP, "watch", "-q", "-p", str(program.pid)], cwd=folder) as watch:
            time.sleep(first_s)
            early_mb = resident_mb(watch.pid)
            time.sleep(9 * first_s)
            late_mb, cpu_s = resident_mb(watch.pid), sum(map(cpu_ns, family(watch.pid))) / 1e9
            watch.send_signal(signal.SIGINT)
    target("% of a core", 10 * cpu_s / first_s, "<=", 2)
    figure(f"resident after {first_s} s and {10 * first_s} s", f"{early_mb:.1f}, {late_mb:.1f} MB")
    target("their ratio", late_mb / early_mb, "<=", 1.05)


def measure_finding() -> None:
    heading("Stalls in a million samples, of which no two in a row are equal")
    path = write_million_samples(SCRATCH / "stalls.json", "waits")
    command = [PMP, "report", "--json", str(path)]
    found = json.loads(subprocess.check_output([*command, "--stalls"]))["stalls"]
    reading, whole = (min(wall_seconds([*command, option]) for _ in range(3))
                      for option in ("--processes", "--stalls"))
    figure("stalls found", str(len(found)))
    figure("report --stalls, and --processes", f"{whole:.2f} s, {reading:.2f} s")
    target("seconds to find them, the difference", whole - reading, "<=", 1)


measure_holders()
measure_finding()
measure_watch()
finish()
