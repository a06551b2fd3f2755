"""How long one busy thread, 30 frames deep, is paused for each sample; measured inside it."""
import statistics
import time
from dataclasses import dataclass, field
from typing import Callable, Sequence

from common import SCRATCH, figure, finish, heading, target, unmeasured
from sampling import (CPUS, GDB, Target, last_stats, on_cpus, peers, pmp_command, repeat,
                      run_quietly)

SNAPSHOTS, STOPS, PERF = "pmp, snapshots", "pmp --stops running", "perf, DWARF stacks"


@dataclass
class Result:
    pauses_us: list[float] = field(default_factory=list)
    gap_shares: list[float] = field(default_factory=list)

    def median(self) -> float:
        return statistics.median(self.pauses_us)

    def lost(self) -> float:
        return statistics.median(self.gap_shares)


def profilers(subject: Target, rate: int, cpus: Sequence[int],
              seconds: int) -> dict[str, Callable[[], object]]:
    def once(*command: object) -> Callable[[], object]:
        return lambda: run_quietly(on_cpus(cpus, command))

    def looped(*command: object) -> Callable[[], object]:
        return lambda: repeat(on_cpus(cpus, command), seconds, rate)

    pmp = pmp_command(subject.pid, "-F", rate, "-d", seconds)
    return {
        "nothing": lambda: time.sleep(seconds),
        "floor": once(peers(), "floor", subject.busy_tid, rate, seconds),
        SNAPSHOTS: once(*pmp, "--stops", "never"),
        STOPS: once(*pmp, "--stops", "running"),
        "pmp --stop-all": once(*pmp, "--stop-all"),
        "libunwind-ptrace loop": once(peers(), "libunwind", subject.busy_tid, rate, seconds),
        "eu-stack loop": looped("eu-stack", "-p", subject.pid),
        "gdb loop": looped(*GDB, subject.pid),
        PERF: once("perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", rate,
                   "--call-graph", "dwarf", "-o", SCRATCH / "perf.data", "-p", subject.pid,
                   "--", "sleep", seconds),
    }


def compare(rate: int, cpus: Sequence[int], only: Sequence[str], rounds: int = 3,
            seconds: int = 1) -> dict[str, Result]:
    results: dict[str, Result] = {}
    with Target(1, 0, cpus=CPUS[:1]) as subject:
        for _ in range(rounds):
            for name, run in profilers(subject, rate, cpus, seconds).items():
                if name not in only:
                    continue
                before = subject.report()
                run()
                after = subject.report()
                result = results.setdefault(name, Result())
                result.pauses_us += [pause / 1000 for pause in after["pauses_ns"]]
                # What the machine takes anyway is taken in proportion to the whole run.
                whole_ns = after["now_ns"] - before["now_ns"]
                usual = statistics.median(results["nothing"].gap_shares or [0])
                gaps_ns = after["gaps_ns"] - before["gaps_ns"]
                result.gap_shares.append(
                    gaps_ns / whole_ns if name == "nothing" else
                    (gaps_ns - usual * whole_ns) / (whole_ns if "loop" in name else seconds * 1e9))
    for name, result in results.items():
        text = f"time lost {100 * result.lost():6.2f}%"
        if len(result.pauses_us) > 2:
            p99 = statistics.quantiles(result.pauses_us, n=100, method="inclusive")[98]
            text += f", pause median {result.median():.0f} us, p99 {p99:.0f} us"
        figure(name if name != "nothing" else "nothing (taken off the others)", text)
    return results


def main() -> None:
    heading("Pause of one busy thread at 99 Hz, the profiler on another CPU")
    apart = compare(99, CPUS[-1:], ["nothing", "floor", STOPS, "pmp --stop-all",
                                    "libunwind-ptrace loop", "eu-stack loop", "gdb loop"])
    target("a stop / floor", apart[STOPS].median() / apart["floor"].median(), "<=", 1.25)
    target("a stop / eu-stack", apart[STOPS].median() / apart["eu-stack loop"].median(), "<=", 0.5)
    heading("The same at 999 Hz")
    compare(999, CPUS[-1:], ["nothing", "floor", STOPS])
    for rate in (99, 999):
        heading(f"Without a stop, at {rate} Hz")
        lost = compare(rate, CPUS[-1:], ["nothing", SNAPSHOTS, PERF], rounds=7, seconds=2)
        assert last_stats()["snapshots"], "pmp may not use perf events"
        name = "time lost, snapshots / perf"
        low, _, high = statistics.quantiles(lost["nothing"].gap_shares)
        if lost[SNAPSHOTS].lost() <= 0 or lost[PERF].lost() <= high - low:
            unmeasured(name, f"the machine's own share varies by {100 * (high - low):.2f} points")
        else:
            target(name, lost[SNAPSHOTS].lost() / lost[PERF].lost(), "<=", 2)
    heading("At 99 Hz, the profiler on the thread's own CPU")
    compare(99, CPUS[:1], ["nothing", "floor", STOPS, SNAPSHOTS])
    finish()


main()
