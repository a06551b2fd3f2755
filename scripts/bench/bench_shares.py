"""The hottest functions under --state cpu, against perf's, on servers under load.

Both charge the kernel's time to the function that entered the kernel. They take turns: two timers
on a thread that switches every few microseconds move each other's samples by ten points. How a
server batches its work drifts, so the turns are short, and perf has two, to show how far it is from
itself.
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

ROUNDS, SECONDS, RATE = 20, 1, 499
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


def share(counts: Counter[str], name: str) -> float:
    return 100 * counts[name] / counts.total()


def hottest(*columns: Counter[str]) -> list[str]:
    """A function that only one of them thinks hot counts too."""
    return list(dict.fromkeys(name for each in columns for name, _ in each.most_common(10)))


def furthest(truth: Counter[str], found: Counter[str]) -> float:
    return max(abs(share(truth, name) - share(found, name)) for name in hottest(truth, found))


def compare(title: str, pid: int) -> None:
    heading(title)
    columns = {name: Counter[str]() for name in ("perf", "snapshots", "stops", "perf again")}
    warnings = 0
    for _ in range(ROUNDS):
        for by_peer, by_own, stops in (("perf", "snapshots", "never"),
                                       ("perf again", "stops", "running")):
            columns[by_peer] += by_perf(pid)
            counts, has_warned = by_pmp(pid, stops)
            columns[by_own] += counts
            warnings += has_warned
    perf = columns["perf"] + columns["perf again"]
    figure("% of the samples", "".join(f"{name:>11}" for name in columns))
    for name in hottest(perf, columns["snapshots"]):
        figure(name[:46], "".join(f"{share(each, name):11.1f}" for each in columns.values()))
    figure("samples", "".join(f"{each.total():11}" for each in columns.values()))
    target("points from perf, with snapshots", furthest(perf, columns["snapshots"]), "<=", 5)
    with_stops = furthest(perf, columns["stops"])
    figure("with stops", f"{with_stops:.1f}")
    figure("perf from itself", f"{furthest(columns['perf'], columns['perf again']):.1f}")
    if with_stops > 5:
        target("recordings with stops that warn of it", warnings, ">=", ROUNDS / 2)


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
