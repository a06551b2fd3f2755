"""The hottest functions under --state cpu, against perf's, on servers under load.

Both charge the kernel's time to the function that entered the kernel. pmp and perf take turns, and
each names its own addresses.
"""
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from common import PMP, SCRATCH, figure, finish, heading, target, test_module
from sampling import run_quietly

ROUNDS, SECONDS, RATE = 6, 2, 499
UNNAMED = 1
harness, servers = test_module("harness"), test_module("servers")


def plain(name: str) -> str:
    """One spelling for the aliases of libc's functions, and for a function and its clones."""
    return re.sub(r"^_+(GI_+)?(libc_)?|[.@(].*", "", name)


def by_perf(pid: int) -> Counter[str]:
    data = SCRATCH / "perf.data"
    run_quietly(["perf", "record", "-q", "-N", "-B", "-e", "cpu-clock", "-F", str(2 * RATE), "-g",
                 "--user-callchains", "-o", str(data), "-p", str(pid), "--", "sleep", str(SECONDS)])
    text = harness.run("perf", "script", "-i", data, "-F", "ip,sym,dso", "--max-stack", 1,
                       "--no-inline")
    return Counter(f"[{Path(file).name}]" if name == "[unknown]" else plain(name)
                   for name, file in re.findall(r"^\s+[0-9a-f]+ (.*) \((.*)\)$", text, re.M))


def innermost_function(saved: Any, stack: int) -> str:
    """perf's chains know nothing of inlined calls, so those are passed over."""
    stacks, frames = saved["pmp"]["stacks"], saved["pmp"]["frames"]
    strings = saved["shared"]["stringArray"]
    while frames["inlineDepth"][frame := stacks["frame"][stack - 1] - 1]:
        stack = stacks["parent"][stack - 1]
    name = strings[frames["name"][frame]]
    return f"[{name.rpartition('+')[0]}]" if frames["kind"][frame] == UNNAMED else plain(name)


def by_pmp(pid: int, stops: str) -> tuple[Counter[str], bool]:
    """Also whether it warned that the shares may be off."""
    profile = SCRATCH / "shares.json"
    done = subprocess.run([PMP, "-p", str(pid), "-d", str(SECONDS), "-F", str(RATE), "--state",
                           "cpu", "--stops", stops, "-o", profile],
                          check=True, capture_output=True, text=True)
    saved = json.loads(profile.read_text())
    counts: Counter[str] = Counter()
    for runs in (thread["pmp"]["runs"] for thread in saved["threads"]):
        for stack, weight in zip(runs["stack"], runs["weight"]):
            counts[innermost_function(saved, stack)] += weight
    return counts, "too short for a stop" in done.stderr


def compare(title: str, pid: int) -> None:
    heading(title)
    perf: Counter[str] = Counter()
    pmp: dict[str, Counter[str]] = {"never": Counter(), "running": Counter()}
    warnings = 0
    for _ in range(ROUNDS):
        perf += by_perf(pid)
        for stops in pmp:
            counts, has_warned = by_pmp(pid, stops)
            pmp[stops] += counts
            warnings += has_warned
    columns = [perf, *pmp.values()]
    figure("% of the samples", "  perf  snapshots  stops")
    worst = [0.0, 0.0]
    # A function that only pmp thinks hot counts too.
    for name in dict.fromkeys(name for each in columns for name, _ in each.most_common(10)):
        truth, *found = (100 * each[name] / each.total() for each in columns)
        figure(name[:46], f"{truth:6.1f} {found[0]:10.1f} {found[1]:6.1f}")
        worst = [max(before, abs(share - truth)) for before, share in zip(worst, found)]
    figure("samples", f"{perf.total():6} {pmp['never'].total():10} {pmp['running'].total():6}")
    target("furthest from perf with snapshots, points", worst[0], "<=", 5)
    figure("furthest with stops, points", f"{worst[1]:.3g}")
    if worst[1] > 5:
        target("recordings with stops that warn of it", warnings, ">=", ROUNDS)


def main() -> None:
    for clients in (1, 50):
        with harness.Processes() as processes, tempfile.TemporaryDirectory() as folder:
            redis = servers.Redis(processes, Path(folder))
            redis.load(clients)
            compare(f"Redis under redis-benchmark -c {clients}", redis.process.pid)
    with tempfile.TemporaryDirectory() as folder, harness.Processes() as processes:
        server = servers.MariaDB(processes, Path(folder))
        server.load()
        compare("MariaDB under mariadb-slap", server.process.pid)
    finish()


main()
