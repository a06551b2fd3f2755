"""Tick rate, CPU and memory as the number of threads grows."""
import re
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from common import SCRATCH, figure, finish, heading, target
from sampling import (CPUS, Target, cpu_share, last_stats, on_cpus, peers, pmp_command,
                      run_quietly, share_taken_since, ticks_so_far)

WARM_UP_S = 2
# For some 10 s after threads first wake unexpectedly, pmp reads every thread on every tick.
SETTLED_S = 12


@dataclass
class Cost:
    rate: float
    cpu: float
    resident_mb: float


def pmp_cost(subject: Target, seconds: float, warm_up_s: float = WARM_UP_S) -> Cost:
    """After the warm-up."""
    with subprocess.Popen(pmp_command(subject.pid), stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True) as pmp:
        time.sleep(warm_up_s)
        so_far = ticks_so_far(pmp)
        cpu = cpu_share(pmp.pid, seconds)
        resident = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pmp.pid}/status").read_text())
        pmp.send_signal(signal.SIGINT)
        pmp.communicate()
    return Cost(99 * share_taken_since(so_far), cpu, int(resident[0]) / 1024)


def scan_share(subject: Target) -> float:
    with subprocess.Popen([peers(), "scan", str(subject.pid), "99", "4"]) as scan:
        time.sleep(0.5)
        return cpu_share(scan.pid, 3)


def idle_threads() -> None:
    heading("One busy thread and 1,000 idle ones at 99 Hz")
    with Target(1, 1000) as subject:
        cost, scan = pmp_cost(subject, 4), scan_share(subject)
        figure("share of a core: pmp, plain schedstat scan", f"{cost.cpu:.1%}, {scan:.1%}")
        target("ticks a second", cost.rate, ">=", 97)
        target("CPU, pmp / scan", cost.cpu / scan, "<=", 0.25)
        target("resident MB", cost.resident_mb, "<=", 50)

    heading("One busy thread and 10,000 idle ones")
    with Target(1, 10000) as subject:
        cost = pmp_cost(subject, 4)
        figure("share of a core, resident MB", f"{cost.cpu:.1%}, {cost.resident_mb:.0f}")
        target("ticks a second", cost.rate, ">=", 95)


def waking_threads() -> None:
    heading("One busy thread and 1,000 that each wake once a second")
    with Target(1, 1000, 1000) as subject:
        cost, scan = pmp_cost(subject, 8), scan_share(subject)
        settled = pmp_cost(subject, 6, SETTLED_S)
    # As many reads a second, with nobody to scan.
    with Target(1, 10, 10) as subject:
        reads = pmp_cost(subject, 3).cpu
    figure("share of a core: pmp, scan, reads alone", f"{cost.cpu:.1%}, {scan:.1%}, {reads:.1%}")
    target("ticks a second", cost.rate, ">=", 97)
    target("CPU, pmp / (scan + reads)", cost.cpu / (scan + reads), "<=", 1)
    figure(f"share of a core after {SETTLED_S} s", f"{settled.cpu:.1%}")
    target(f"the same ratio after {SETTLED_S} s", settled.cpu / (scan + reads), "<=", 1)


def busy_threads() -> None:
    heading("8 busy threads on 2 cores")
    used: dict[bool, list[float]] = {False: [], True: []}
    fairness: dict[bool, list[float]] = {False: [], True: []}
    rates = []
    with Target(8, 0, cpus=CPUS[:2]) as subject:
        for sampled in [False, True] * 3:
            command = pmp_command(subject.pid) if sampled else ["sleep", "1000"]
            with subprocess.Popen(on_cpus(CPUS[:2], command), stdout=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL) as other:
                time.sleep(0.3)
                before = subject.report()
                time.sleep(3)
                after = subject.report()
                other.terminate()
            each = [end - start for start, end in zip(before["cpu_ns"], after["cpu_ns"])]
            used[sampled].append(sum(each) / (after["now_ns"] - before["now_ns"]))
            fairness[sampled].append(min(each) / max(each))
            if sampled:
                rates.append(last_stats()["rate_hz"])
    figure("slowest thread / fastest: with pmp, without",
           f"{statistics.median(fairness[True]):.2f}, {statistics.median(fairness[False]):.2f}")
    target("ticks a second", statistics.median(rates), ">=", 90)
    target("% of its CPU that the target loses",
           100 * (1 - statistics.median(used[True]) / statistics.median(used[False])), "<=", 2)


def memory_over_time() -> None:
    heading("Memory after 2 s and after 20 s, with 1,000 threads that each wake once a second")
    with Target(1, 1000, 1000) as subject:
        for name in ("out.folded", "out.json"):
            with subprocess.Popen(pmp_command(subject.pid, "-q", "-o", SCRATCH / name)) as pmp:
                sizes = []
                for seconds in (2, 18):
                    time.sleep(seconds)
                    status = Path(f"/proc/{pmp.pid}/status").read_text()
                    sizes.append(int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024)
                pmp.terminate()
            figure(f"resident MB for {name}", f"{sizes[0]:.1f}, then {sizes[1]:.1f}")
            if name == "out.folded":
                target("growth in MB", sizes[1] - sizes[0], "<=", 0.25)


def first_tick() -> None:
    heading("From starting pmp until it holds the last of 100 threads")
    delays = []
    with Target(1, 98) as subject:
        for _ in range(9):
            subject.report()
            start_ns = time.monotonic_ns()
            run_quietly(pmp_command(subject.pid, "-d", 0.1, "--stops", "running"))
            delays.append((subject.report()["first_pause_ns"] - start_ns) / 1e6)
    figure("slowest of 9, ms", f"{max(delays):.1f}")
    target("median ms", statistics.median(delays), "<=", 50)


idle_threads()
waking_threads()
busy_threads()
memory_over_time()
first_tick()
finish()
