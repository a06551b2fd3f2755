"""How fast profiles are read, against one-pass scripts, and how time and memory grow."""
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Callable, Sequence

from common import PMP, SCRATCH, figure, finish, heading, target

FOLDER = SCRATCH / "collapse"
MB = 1000 * 1000
Stack = list[str]
Spelling = Callable[[Stack, int], str]

AWK_MERGE = """{ n = $NF; sum[substr($0, 1, length($0) - length(n) - 1)] += n }
END { for (stack in sum) print stack, sum[stack] }"""
PERL_COLLAPSE = r"""while (<>) {
    if (/^\s+\w+ (.+?)(?:\+0x\w+)? \(/) { unshift @stack, $1 }
    elsif (/^$/) { $sum{join ";", @stack} += $period; @stack = () }
    elsif (/(\d+) \S+: *$/) { $period = $1 }
}
print "$_ $sum{$_}\n" for sort keys %sum"""


def make_stacks(count: int) -> list[Stack]:
    """Stacks of 10 to 40 frames that branch off one another, as a real program's do."""
    rng = random.Random(count)
    names = [f"module{i % 40}::Class{i % 300}::method_{i}" for i in range(4000)]
    stacks = [rng.choices(names, k=25)]
    while len(stacks) < count:
        callers = rng.choice(stacks)[:rng.randint(8, 34)]
        stacks.append(callers + rng.choices(names, k=rng.randint(2, 6)))
    return stacks


def folded_text(stack: Stack, number: int) -> str:
    return f"{';'.join(stack)} {number % 50 + 1}\n"


def perf_text(stack: Stack, number: int) -> str:
    frames = "".join(f"\t    7f12a4{len(name):06x} {name}+0x{number % 4:x} (/usr/lib/libapp.so)\n"
                     for name in reversed(stack))
    return f"worker {100 + number % 8} [001] {number / 999:.6f}:    1001001 cpu-clock: \n{frames}\n"


def gdb_text(stack: Stack, number: int) -> str:
    return f'\nThread 1 (Thread 0x7f00 (LWP {100 + number % 8}) "worker"):\n' + "".join(
        f"#{i}  0x00007f12a4000000 in {name} (this={number:#x}) at app.cc:{len(name)}\n"
        for i, name in enumerate(reversed(stack)))


def eu_stack_text(stack: Stack, number: int) -> str:
    return f"TID {100 + number % 8}:\n" + "".join(
        f"#{i}  0x00007f12a4000000 {name}(int)\n" for i, name in enumerate(reversed(stack)))


def write_text(name: str, spell: Spelling, stacks: list[Stack], size: int) -> Path:
    rng = random.Random(1)
    with open(FOLDER / name, "w") as file:
        for number in range(size):
            size -= file.write(spell(rng.choice(stacks), number))
            if size <= 0:
                break
    return FOLDER / name


def measure(command: Sequence[object], runs: int = 3) -> tuple[float, float]:
    """The least CPU seconds of a few runs, and the peak memory in MB."""
    # A child inherits its parent's peak, so a small parent starts it.
    script = ("import os, sys; pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ);"
              "_, status, use = os.wait4(pid, 0); assert not status;"
              "print([use.ru_utime + use.ru_stime, use.ru_maxrss / 1000], file=sys.stderr)")
    results = [json.loads(subprocess.run([sys.executable, "-Sc", script, *map(str, command)],
                                         stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                         check=True).stderr.splitlines()[-1])
               for _ in range(runs)]
    seconds, memory = min(results)
    return seconds, memory


def throughput(name: str, spell: Spelling, peer: list[str]) -> None:
    heading(f"100 MB of {name} text with 5,000 distinct stacks")
    stacks = make_stacks(5000)
    path = write_text("text", spell, stacks, 100 * MB)
    outputs = [subprocess.run([*command, str(path)], capture_output=True, check=True).stdout
               for command in ([PMP, "collapse"], peer)]
    assert sorted(outputs[0].splitlines()) == sorted(outputs[1].splitlines()), "the results differ"
    peer_speed = 100 / measure([*peer, path], runs=1)[0]
    seconds, memory = measure([PMP, "collapse", path])
    figure(f"{peer[0]}, MB/s", f"{peer_speed:.0f}")
    target("pmp, MB/s", 100 / seconds, ">=", min(200, 10 * peer_speed))
    figure("peak memory, MB", f"{memory:.0f}")
    os.truncate(path, path.read_bytes().rindex(b"\n", 0, 25 * MB) + 1)
    target("memory, against a quarter of the text", memory / measure([PMP, "collapse", path], 1)[1],
           "<=", 1.5)


def scaled_inputs(scale: int) -> dict[str, Path]:
    """Both the samples and the distinct stacks grow with `scale`."""
    stacks = make_stacks(2000 * scale)
    spellings = {"folded": folded_text, "perf": perf_text, "gdb": gdb_text,
                 "eu-stack": eu_stack_text}
    paths = {name: write_text(name, spell, stacks, 5 * MB * scale)
             for name, spell in spellings.items()}
    for name in ("firefox", "speedscope", "pprof"):
        paths[name] = FOLDER / name
        subprocess.run([PMP, "collapse", "-q", paths["folded"], "-f", name, "-o", paths[name]],
                       check=True)
    foreign = json.loads(paths["firefox"].read_text())
    del foreign["pmp"]
    paths["firefox, another tool's"] = FOLDER / "foreign"
    (FOLDER / "foreign").write_text(json.dumps(foreign))
    return paths


def growth() -> None:
    heading("Time for ten times the input")
    small, large = [{name: measure([PMP, "collapse", path])[0]
                     for name, path in scaled_inputs(scale).items()} for scale in (1, 10)]
    # The larger tables no longer fit the CPU's caches; quadratic work would give 100.
    for name in small:
        target(name, large[name] / small[name], "<=", 16)


def many_threads(scale: int) -> Path:
    """A profile whose threads and distinct stacks both grow with `scale`, as a build's do."""
    threads = 10000 * scale
    with open(FOLDER / "text", "w") as file:
        for number, stack in enumerate(make_stacks(threads)):
            file.write(f"TID {100 + number}:\n")
            file.writelines(f"#{i}  0x00007f12a4000000 {name}\n"
                            for i, name in enumerate([*stack[-6:], "main"]))
    path = FOLDER / f"threads-{scale}.json"
    subprocess.run([PMP, "collapse", "-q", FOLDER / "text", "-o", path], check=True)
    return path


def deep_recursion(scale: int) -> Path:
    """A profile with one sample at each depth of a recursion."""
    depth = 10000 * scale
    levels = list(range(depth))
    path = FOLDER / f"recursion-{scale}.json"
    path.write_text(json.dumps({"meta": {"preprocessedProfileVersion": 48}, "threads": [{
        "tid": 100, "stringArray": ["descend"], "resourceTable": {"length": 0},
        "funcTable": {"length": 1, "name": [0]}, "frameTable": {"length": 1, "func": [0]},
        "stackTable": {"length": depth, "frame": [0] * depth, "prefix": [None, *levels[:-1]]},
        "samples": {"length": depth, "stack": levels, "time": levels}}]}))
    return path


def query_growth(what: str, make: Callable[[int], Path], *queries: str) -> None:
    heading(f"Time for ten times the {what}")
    paths = make(1), make(10)
    for query in queries:
        small, large = [measure([PMP, *query.split(), *[path] * (1 + query.startswith("diff"))])[0]
                        for path in paths]
        target(query, large / small, "<=", 16)


FOLDER.mkdir(exist_ok=True)
throughput("perf script", perf_text, ["perl", "-e", PERL_COLLAPSE])
throughput("folded", folded_text, ["awk", AWK_MERGE])
growth()
query_growth("threads and stacks", many_threads, "report --show tid --json", "report --show tid",
             "report --tree --show tid", "report --invert --json", "lookup main --show tid --json",
             "diff --show tid --json")
query_growth("depth", deep_recursion, "report --tree --show tid --json", "diff --show tid --json")
shutil.rmtree(FOLDER)
finish()
