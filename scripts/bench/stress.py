"""stress.py [RUNS [SEED]]: ends pmp at random moments against the self-checking targets."""
import collections
import itertools
import multiprocessing
import random
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any

from common import PMP, test_module

harness, recording = test_module("harness"), test_module("recording")
TARGETS = ["signals", "waits", "reexec", "churn", "leader_exits", "uninterruptible", "transfers",
           "allow_list"]
STREAMS = ["write:pipe", "writev:terminal", "send:tcp", "sendmsg:timed", "sendfile:unix",
           "copy_file_range:file", "recv:tcp", "read:pipe", "read:/dev/zero", "getrandom:none"]
ENDINGS = ["deadline", "SIGINT", "SIGTERM", "SIGKILL", "closed pipe", "Ctrl-Z, then SIGKILL"]
WAYS = ["snapshots", "no perf events"]
RUNS_PER_PROCESS = 10
PATIENCE_S = 30
Tally = collections.Counter[str]


def end_pmp(pmp: "subprocess.Popen[bytes]", ending: str, target: Any) -> None:
    assert pmp.stdout
    if ending == "closed pipe":
        pmp.stdout.close()
    elif ending.startswith("Ctrl-Z"):
        pmp.send_signal(signal.SIGTSTP)
        harness.wait_until(lambda: harness.thread_statuses(pmp.pid)[pmp.pid]["State"][0] in "TZ",
                           "pmp is suspended", PATIENCE_S)
        assert pmp.poll() is None, f"pmp ended by itself, with {pmp.returncode}"
        harness.assert_unharmed(target)
        pmp.kill()
    elif ending != "deadline":
        pmp.send_signal(signal.Signals[ending])
    if ending != "closed pipe":
        pmp.communicate(timeout=PATIENCE_S)
    pmp.wait(timeout=PATIENCE_S)


def await_sampler(pmp: "subprocess.Popen[bytes]") -> None:
    harness.wait_until(lambda: pmp.poll() is not None or len(harness.thread_statuses(pmp.pid)) > 1,
                       "pmp is sampling", PATIENCE_S)


def choose_stops(chance: random.Random, name: str, ending: str) -> str:
    # The other two are how a user accepts that SIGKILL of pmp can end such a program.
    if name == "allow_list" and ending == "SIGKILL":
        return "auto"
    return chance.choice(["auto", "running", "all"])


def run_once(chance: random.Random, target: Any, case: tuple[str, str, str], folder: str) -> bool:
    """Whether pmp has written a profile."""
    ending, way, name = case
    lifetime_s = chance.uniform(0.001, 0.04)
    options = ["-F", chance.choice(["99", "1000", "10000"]), *["--children"] * chance.randrange(2)]
    if way != "snapshots":
        options += [recording.NO_PERF, "--stops", choose_stops(chance, name, ending)]
    if ending in ("deadline", "closed pipe"):
        options += ["-d", f"{lifetime_s:.4f}"]
    # The kernel discards a job-control stop in a group that has no parent in its session.
    with subprocess.Popen(recording.command_line(PMP, "-p", target.pid, *options),
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0,
                          env={"TMPDIR": folder}) as pmp:
        try:
            # One ending in ten may fall into pmp's start.
            if chance.random() < 0.9:
                await_sampler(pmp)
            time.sleep(lifetime_s)
            end_pmp(pmp, ending, target)
        finally:
            pmp.kill()
    assert pmp.returncode in (0, 1, -signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL), "pmp crashed"
    harness.assert_unharmed(target)
    return pmp.returncode == 0


def check_at_end(target: Any, name: str, way: str, ending: str, tally: Tally) -> None:
    target.stdin.close()
    assert target.wait(timeout=PATIENCE_S) == 0, "the target's own check failed"
    if name == "waits":
        eintrs = int(harness.read_line(target))
        assert not eintrs or (way != "snapshots" and ending == "SIGKILL"), f"{eintrs} EINTRs"
        tally["EINTRs leaked by a SIGKILL during a stop"] += eintrs
    if name == "transfers":
        calls, shorts, failures = map(int, harness.read_line(target).split())
        assert way != "snapshots" or not shorts + failures, f"{shorts + failures} calls changed"
        tally[f"checked transfers with {way}"] += calls
        tally[f"of those with {way}, short or failed"] += shorts + failures


def run_batch(batch: tuple[int, tuple[str, str, str]]) -> Tally:
    seed, (ending, way, name) = batch
    chance = random.Random(seed)
    tally: Tally = collections.Counter()
    program = harness.build(f"safety/{name}.c", *chance.choice([[], ["-O0"]]))
    arguments = {"waits": ["1000000"], "transfers": chance.sample(STREAMS, 2)}.get(name, [])
    try:
        with harness.Processes() as processes, tempfile.TemporaryDirectory() as folder:
            target = processes.start(program, *arguments)
            for _ in range(RUNS_PER_PROCESS):
                tally["endings"] += 1
                tally["of those, by SIGKILL"] += "SIGKILL" in ending
                tally[f"profiles with {way}"] += run_once(chance, target, batch[1], folder)
            check_at_end(target, name, way, ending, tally)
    except (AssertionError, subprocess.TimeoutExpired) as failure:
        tally["harmed targets" if isinstance(failure, AssertionError) else "hangs"] += 1
        print(f"seed {seed}, {name} with {way}, ended by {ending}: {failure}", flush=True)
    return tally


def main() -> int:
    runs, seed = ([int(word) for word in sys.argv[1:]] + [20000, 1][len(sys.argv) - 1:])[:2]
    # A shell's "&" ignores SIGINT, and a pmp that inherited that would miss one during its start.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ways = WAYS if recording.HAS_SNAPSHOTS else WAYS[1:]
    print("Ways:", ", ".join(ways), flush=True)
    seeds = range(seed * runs, seed * runs + runs // RUNS_PER_PROCESS)
    tally: Tally = collections.Counter({"endings": 0, "harmed targets": 0, "hangs": 0})
    with multiprocessing.Pool() as pool:
        for counts in pool.imap_unordered(
                run_batch, zip(seeds, itertools.cycle(itertools.product(ENDINGS, ways, TARGETS)))):
            tally.update(counts)
    for what, count in tally.items():
        print(f"{count:9} {what}")
    # A pmp that never attached would harm nothing.
    is_idle = not all(tally[f"profiles with {way}"] for way in ways)
    return 1 if tally["harmed targets"] or tally["hangs"] or is_idle else 0


sys.exit(main())
