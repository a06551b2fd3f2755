"""pmp's descriptors and memory while new programs keep starting, and how soon it frees a file."""
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from common import PMP, build, figure, finish, heading, target

PROGRAMS_PER_SECOND = 58
# `top` keeps a minute, so it has filled up by the first reading.
EARLY_S, LATE_S = 75, 150


class Reading(NamedTuple):
    descriptors: int
    resident_mb: float


def read_usage(pid: int) -> Reading:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return Reading(len(os.listdir(f"/proc/{pid}/fd")), pages * os.sysconf("SC_PAGESIZE") / 1e6)


def start_programs(program: str, folder: Path, must_stop: threading.Event) -> None:
    """Each is a new file that sleeps for 30 ms. Every other one is then deleted at once."""
    running: list[tuple[subprocess.Popen[bytes], Path]] = []
    start, count = time.monotonic(), 0
    while not must_stop.wait(max(0, start + count / PROGRAMS_PER_SECOND - time.monotonic())):
        count += 1
        copy = Path(shutil.copy(program, folder / f"tool{count}"))
        running.append((subprocess.Popen([copy, "0.03"]), copy))
        if len(running) > 4:
            process, copy = running.pop(0)
            process.wait()
            if count % 2:
                copy.unlink()
        (folder / f"tool{count - 500}").unlink(missing_ok=True)
    for process, _ in running:
        process.wait()


def measure_churn(folder: Path) -> None:
    heading(f"{PROGRAMS_PER_SECOND} new programs a second, for {LATE_S} s")
    watched = ["-q", "-p", str(os.getpid()), "--children"]
    commands = {"--every 10s": [PMP, *watched, "--every", "10s", "-o", f"{folder}/%t.folded"],
                "top": [PMP, "top", *watched]}
    for name, command in commands.items():
        must_stop = threading.Event()
        starter = threading.Thread(target=start_programs, args=("/bin/sleep", folder, must_stop))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as pmp:
            starter.start()
            try:
                readings = []
                for _ in range(LATE_S):
                    time.sleep(1)
                    readings.append(read_usage(pmp.pid))
            finally:
                must_stop.set()
                starter.join()
                pmp.terminate()
        early, late = (statistics.median(reading.resident_mb for reading in readings[end - 10:end])
                       for end in (EARLY_S, LATE_S))
        descriptors = [reading.descriptors for reading in readings]
        figure(f"{name}: descriptors, median and most",
               f"{statistics.median(descriptors):.0f}, {max(descriptors)}")
        figure(f"{name}: memory at {EARLY_S} s and {LATE_S} s", f"{early:.1f} MB, {late:.1f} MB")
        target(f"{name}: the second over the first", late / early, "<=", 1.1)


def holds(pid: int, file: Path) -> bool:
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(link).startswith(str(file)):
                return True
    return False


def seconds_to_let_go(program: str, file: Path, rate: int) -> float:
    """From the exit of a deleted program until pmp has closed it."""
    shutil.copy(program, file)
    with subprocess.Popen([file], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as visitor, \
            subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander, \
            subprocess.Popen([PMP, "-q", "-F", str(rate), "-p", f"{visitor.pid},{bystander.pid}"],
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as pmp:
        while not holds(pmp.pid, file):
            if pmp.poll() is not None:
                sys.exit("pmp has ended")
            time.sleep(0.01)
        time.sleep(0.1 + int.from_bytes(os.urandom(1), "little") / 2560)
        file.unlink()
        visitor.communicate()
        start = time.perf_counter()
        while holds(pmp.pid, file) and time.perf_counter() < start + 2:
            time.sleep(0.002)
        seconds = time.perf_counter() - start
        pmp.terminate()
    return seconds


def measure_moment(folder: Path) -> None:
    heading("From a deleted program's exit until pmp has closed it")
    program = build("tests/targets/visit.c")
    for rate in (99, 1):
        times = [1000 * seconds_to_let_go(program, folder / "visitor", rate) for _ in range(15)]
        figure(f"at {rate} Hz, median", f"{statistics.median(times):.0f} ms")
        target(f"at {rate} Hz, longest in ms", max(times), "<=", 200)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measure_moment(Path(folder))
        measure_churn(Path(folder))
    finish()


main()
