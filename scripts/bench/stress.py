"""stress.py [RUNS [SEED]]: ends pmp at random moments against the self-checking targets."""
import collections
import random
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any

from common import PMP, test_module

harness = test_module("harness")
TARGETS = ["signals", "waits", "reexec", "churn", "leader_exits", "uninterruptible"]
ENDINGS = ["deadline", "SIGINT", "SIGTERM", "SIGKILL", "closed pipe", "Ctrl-Z, then SIGKILL"]
RUNS_PER_PROCESS = 10
PATIENCE_S = 20
tally: collections.Counter[str] = collections.Counter()


def end_pmp(pmp: "subprocess.Popen[bytes]", ending: str, target: Any) -> None:
    assert pmp.stdout
    if ending == "closed pipe":
        pmp.stdout.close()
    elif ending.startswith("Ctrl-Z"):
        pmp.send_signal(signal.SIGTSTP)
        harness.wait_until(lambda: harness.thread_statuses(pmp.pid)[pmp.pid]["State"][0] == "T",
                           "pmp is suspended", PATIENCE_S)
        harness.assert_unharmed(target)
        pmp.kill()
    elif ending != "deadline":
        pmp.send_signal(signal.Signals[ending])
    if ending != "closed pipe":
        pmp.communicate(timeout=PATIENCE_S)
    pmp.wait(timeout=PATIENCE_S)


def run_once(chance: random.Random, target: Any, ending: str, folder: str) -> None:
    lifetime_s = chance.uniform(0.001, 0.05)
    options = ["-F", chance.choice(["99", "1000", "10000"]),
               *(flag for flag in ("--stop-all", "--children") if chance.random() < 0.5)]
    if ending in ("deadline", "closed pipe"):
        options += ["-d", f"{lifetime_s:.4f}"]
    # The kernel discards a job-control stop in a group that has no parent in its session.
    with subprocess.Popen([PMP, "-p", str(target.pid), *options], stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, process_group=0,
                          env={"TMPDIR": folder}) as pmp:
        try:
            time.sleep(lifetime_s)
            end_pmp(pmp, ending, target)
        finally:
            pmp.kill()
    assert pmp.returncode in (0, 1, -signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL), "pmp crashed"
    harness.assert_unharmed(target)


def run_batch(chance: random.Random, name: str, ending: str) -> None:
    """Only a SIGKILL of pmp may leak an EINTR; those that it does are counted."""
    program = harness.build(f"safety/{name}.c", *chance.choice([[], ["-O0"]]))
    tolerates_eintr = name == "waits" and ending == "SIGKILL"
    with harness.Processes() as processes, tempfile.TemporaryDirectory() as folder:
        target = processes.start(program, *[1000000] * tolerates_eintr)
        for _ in range(RUNS_PER_PROCESS):
            tally["runs"] += 1
            run_once(chance, target, ending, folder)
        target.stdin.close()
        assert target.wait(timeout=PATIENCE_S) == 0, "the target's own check failed"
        if tolerates_eintr:
            tally["SIGKILLs against threads that watch for EINTR"] += RUNS_PER_PROCESS
            tally["EINTRs leaked by those"] += int(harness.read_line(target))


def main() -> int:
    runs, seed = ([int(word) for word in sys.argv[1:]] + [2160, 1][len(sys.argv) - 1:])[:2]
    chance = random.Random(seed)
    tally["harmed targets"] = tally["hangs"] = 0
    for batch in range(runs // RUNS_PER_PROCESS):
        name, ending = TARGETS[batch % len(TARGETS)], ENDINGS[batch // len(TARGETS) % len(ENDINGS)]
        try:
            run_batch(chance, name, ending)
        except (AssertionError, subprocess.TimeoutExpired) as failure:
            tally["harmed targets" if isinstance(failure, AssertionError) else "hangs"] += 1
            print(f"batch {batch}, {name}, ended by {ending}: {failure}", flush=True)
    for what, count in tally.items():
        print(f"{count:6} {what}")
    return 1 if tally["harmed targets"] or tally["hangs"] else 0


sys.exit(main())
