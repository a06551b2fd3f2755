"""pause_target.c in Python: pause_target.py [OTHERS [WAKE_MS]].

The other threads are as deep as the busy one. They sleep, or wake every WAKE_MS and want the GIL.
"""
import json
import resource
import sys
import threading
import time
from typing import Callable

DEPTH, SHORTEST_GAP_NS = 30, 3000
OTHERS, WAKE_MS = [*map(int, sys.argv[1:]), 0, 0][:2]
pauses: list[int] = []


def voluntary_switches() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def measure() -> None:
    switches, before = voluntary_switches(), time.monotonic_ns()
    while True:
        now = time.monotonic_ns()
        if now - before >= SHORTEST_GAP_NS:
            seen = voluntary_switches()
            if seen != switches:
                pauses.append(now - before)
            switches, now = seen, time.monotonic_ns()
        before = now


def idle() -> None:
    while True:
        time.sleep(WAKE_MS / 1000 or 1e6)


def descend(depth: int, leaf: Callable[[], None]) -> None:
    if depth:
        descend(depth - 1, leaf)
    else:
        leaf()


for leaf in [idle] * OTHERS + [measure]:
    # Besides these calls there are the leaf, and the three with which a thread starts.
    threading.Thread(target=descend, args=(DEPTH - 5, leaf), daemon=True).start()
for _ in sys.stdin:
    print(json.dumps(dict(now_ns=time.monotonic_ns(), pauses_ns=pauses)), flush=True)
    pauses.clear()
