"""What reading a language's frames costs, beside the tools that are made for that language."""
import re
import statistics
import subprocess
import time
from typing import Callable

from common import ROOT, SCRATCH, figure, finish, heading, target, test_module
from sampling import CPUS, Reporter, last_stats, on_cpus, pmp_command, repeat, run_quietly

PYTHON = ROOT / ".tools/programs/bin/python3"
JAVA = test_module("languages").named("java-25")
HERE = ROOT / "scripts/bench"
PMP, STOPS, SPY, NATIVE = "pmp", "pmp --stops running", "py-spy", "py-spy --native"
SECONDS = 3

# Each returns how often it has read the process in each second.
Profiler = Callable[[int], float]


def pmp(frame: str, *options: str) -> Profiler:
    def run(pid: int) -> float:
        output = SCRATCH / "languages.folded"
        run_quietly(on_cpus(CPUS[-1:], pmp_command(pid, "-d", SECONDS, "-o", output, *options)))
        deep = sum(int(line.split()[-1]) for line in output.read_text().splitlines()
                   if line.count(frame) > 25)
        assert deep >= 0.45 * last_stats()["samples"], "pmp has not read the frames"
        return float(last_stats()["rate_hz"])
    return run


def py_spy(*options: str) -> Profiler:
    """It takes as many samples as were asked for, however long that takes."""
    def run(pid: int) -> float:
        output, start = SCRATCH / "py-spy.folded", time.monotonic()
        run_quietly(on_cpus(CPUS[-1:], [
            PYTHON.parent / "py-spy", "record", "--pid", pid, "--rate", 99, "--duration", SECONDS,
            "--idle", "--format", "raw", "--output", output, *options]))
        seconds = time.monotonic() - start
        return sum(map(int, re.findall(r";measure .* (\d+)$", output.read_text(), re.M))) / seconds
    return run


def jstack(pid: int) -> float:
    return repeat(on_cpus(CPUS[-1:], [JAVA.tool("jstack"), pid]), SECONDS, 99) / SECONDS


def median_pauses_us(subject: Reporter, profilers: dict[str, Profiler]) -> dict[str, float]:
    """The longest pauses are taken, one for each reading: a reading can make short ones besides."""
    pauses: dict[str, list[float]] = {name: [] for name in profilers}
    rates: dict[str, list[float]] = {name: [] for name in profilers}
    for _ in range(3):
        for name, profiler in profilers.items():
            subject.report()
            rates[name].append(profiler(subject.pid))
            seen = sorted(subject.report()["pauses_ns"], reverse=True)
            pauses[name] += [pause / 1000 for pause in seen[:round(rates[name][-1] * SECONDS)]]
    medians = {}
    for name, found in pauses.items():
        is_paused = len(found) > sum(rates[name]) * SECONDS / 2
        medians[name] = statistics.median(found) if is_paused else 0
        figure(name, f"{statistics.median(rates[name]):5.1f} readings a second, " +
               (f"pause median {medians[name]:.0f} us" if is_paused else f"{len(found)} pauses"))
    return medians


PYTHON_PROFILERS = {PMP: pmp("py::descend"), STOPS: pmp("py::descend", "--stops", "running"),
                    SPY: py_spy(), NATIVE: py_spy("--native")}


def python_pause() -> None:
    heading("Pause of one busy Python thread, 30 frames deep, at 99 Hz")
    with Reporter(on_cpus(CPUS[:1], [PYTHON, HERE / "pause_target.py"])) as subject:
        pauses = median_pauses_us(subject, PYTHON_PROFILERS)
    for ours in (PMP, STOPS):
        for theirs in (SPY, NATIVE):
            target(f"{ours} / {theirs}", pauses[ours] / pauses[theirs], "<=", 0.5)


def python_threads(title: str, wake_ms: int) -> None:
    heading(f"200 Python threads, 30 frames deep: one is busy, and the others {title}")
    with Reporter(on_cpus(CPUS[:1], [PYTHON, HERE / "pause_target.py", 199, wake_ms])) as subject:
        for name, profiler in PYTHON_PROFILERS.items():
            rate = profiler(subject.pid)
            if name in (PMP, STOPS):
                target(f"{name}, readings a second", rate, ">=", 97)
            else:
                figure(f"{name}, readings a second", f"{rate:.3g}")


def java_pause() -> None:
    heading("Pause of one busy Java thread, 30 frames deep, at up to 99 Hz")
    subprocess.run([JAVA.tool("javac"), "-d", SCRATCH, HERE / "PauseTarget.java"], check=True)
    with Reporter([JAVA.tool("java"), "-cp", SCRATCH, "PauseTarget"]) as subject:
        time.sleep(2)  # for the compilers
        pauses = median_pauses_us(subject, {
            PMP: pmp("PauseTarget.descend"),
            STOPS: pmp("PauseTarget.descend", "--stops", "running"), "jstack loop": jstack})
    target(f"{STOPS} / jstack loop", pauses[STOPS] / pauses["jstack loop"], "<=", 0.5)


python_pause()
python_threads("sleep", 0)
python_threads("want the GIL once a second", 1000)
java_pause()
finish()
