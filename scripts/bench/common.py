"""What the benchmarks share: paths, building helper programs, and printing results."""
import importlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NoReturn, Sequence

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
PMP = os.environ.get("PMP", str(BUILD / "bin/pmp"))
SCRATCH = BUILD / "bench"
SCRATCH.mkdir(parents=True, exist_ok=True)
os.environ.pop("DEBUGINFOD_URLS", None)

missed: list[str] = []


def build(source: str, *flags: str) -> str:
    """Compiles a C file, named from the project's root, and returns the program's path."""
    program = SCRATCH / Path(source).stem
    subprocess.run(["gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}",
                    str(ROOT / source), *flags, "-o", str(program)], check=True)
    return str(program)


def write_million_samples(path: Path, *arguments: str) -> Path:
    """The profile that million_samples.c prints."""
    maker = build("scripts/bench/million_samples.c", str(Path(PMP).parents[1] / "libpmp.a"),
                  "-liberty", "-llzma", "-lzstd", "-lz", "-lm")
    with path.open("wb") as out:
        subprocess.run([maker, *arguments], stdout=out, check=True)
    return path


def test_module(name: str) -> Any:
    """A module of tests/support, which knows how to start targets and servers."""
    sys.path.append(str(ROOT / "tests/support"))
    return importlib.import_module(name)


def wall_seconds(command: Sequence[str]) -> float:
    """How long a command takes, with its output thrown away."""
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def heading(title: str) -> None:
    print(f"\n== {title}", flush=True)


def figure(name: str, text: str) -> None:
    print(f"  {name:<46} {text}", flush=True)


def target(name: str, value: float, relation: str, limit: float) -> None:
    """Prints a figure beside its target; `relation` is "<=" or ">="."""
    met = value <= limit if relation == "<=" else value >= limit
    figure(name, f"{value:.3g} (target {relation} {limit:.3g}) {'ok' if met else 'MISSED'}")
    if not met:
        missed.append(name)


def unmeasured(name: str, why: str) -> None:
    """A target that this run cannot show to be met."""
    figure(name, f"NOT MEASURED: {why}")
    missed.append(name)


def finish() -> NoReturn:
    sys.exit(1 if missed else 0)
