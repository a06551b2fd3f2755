"""Naming 30 s of samples from a large C++ library with full debug information.

The library is Debian's libjvm.so, kept busy by compiling javac. Its packages are unpacked under
build/, not installed.
"""
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Sequence

from common import PMP, ROOT, SCRATCH, figure, finish, heading, target

JVM = SCRATCH / "jvm"
SAMPLED_SECONDS = 30


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def unpack_jvm() -> Path:
    """Returns the JVM's home. Its debug files are in the same tree."""
    if not (JVM / "complete").exists():
        default = output_of("apt-cache", "depends", "default-jre-headless")
        version = re.findall(r"(openjdk-\d+)-jre-headless", default)[0]
        packages = [f"{version}-jre-headless", f"{version}-dbg"]
        print(f"  downloading {' and '.join(packages)} (about 300 MB) into {JVM}", flush=True)
        shutil.rmtree(JVM, ignore_errors=True)
        JVM.mkdir()
        subprocess.run(["apt-get", "-qq", "download", *packages], cwd=JVM, check=True)
        for package in list(JVM.glob("*.deb")):
            subprocess.run(["dpkg-deb", "-x", package, JVM], check=True)
            package.unlink()
        for link in list(JVM.rglob("*")):
            if link.is_symlink() and (place := os.readlink(link)).startswith("/etc/java"):
                link.unlink()
                link.symlink_to(f"{JVM}{place}")
        (JVM / "complete").touch()
    return next(JVM.glob("usr/lib/jvm/*/bin/java")).resolve().parents[1]


def record(home: Path) -> tuple[list[Any], Any]:
    """The profiles and the accounts of a recording that names each third as it goes on."""
    folder = SCRATCH / "naming"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    java = subprocess.Popen([home / "bin/java", "-Xcomp", "-XX:-TieredCompilation",
                             ROOT / "tests/targets/Hot.java"], stdout=subprocess.DEVNULL)
    try:
        subprocess.run([PMP, "-q", "-p", str(java.pid), "-d", str(SAMPLED_SECONDS), "--every",
                        "10s", "--debug-dir", JVM, "-o", folder / "%t.json", "--stats",
                        folder / "stats"], stderr=subprocess.DEVNULL, check=True)
    finally:
        java.send_signal(signal.SIGTERM)
        java.wait()
    return ([json.loads(path.read_text()) for path in folder.glob("*.json")],
            json.loads((folder / "stats").read_text()))


def addresses_in(profiles: list[Any], name: str) -> tuple[Any, list[int]]:
    """A library's entry in the profiles, and every address that was seen in it."""
    library, found = None, set()
    for profile in profiles:
        for thread in profile["threads"]:
            frames = thread["frameTable"]
            for function, address in zip(frames["func"], frames["address"]):
                resource = thread["funcTable"]["resource"][function]
                lib = profile["libs"][thread["resourceTable"]["lib"][resource]]
                if resource >= 0 and lib["name"] == name:
                    library = lib
                    found.add(address)
    return library, sorted(found)


def unnamed_profile(library: Any, addresses: list[int]) -> str:
    rows, size = list(range(len(addresses))), {"length": len(addresses)}
    return json.dumps({"meta": {"preprocessedProfileVersion": 48}, "libs": [library], "threads": [{
        "stringArray": [hex(address) for address in addresses],
        "resourceTable": {"length": 1, "lib": [0]},
        "funcTable": {**size, "name": rows, "resource": [0] * len(rows)},
        "frameTable": {**size, "func": rows, "address": addresses},
        "stackTable": {**size, "frame": rows, "prefix": [None] * len(rows)},
        "samples": {**size, "stack": rows, "time": rows},
    }]})


def measure(name: str, command: Sequence[str], text: str, limit: float = 600) -> float:
    """Seconds by the clock, or `limit` for a command that was ended then."""
    source, result = SCRATCH / "naming/input", SCRATCH / "naming/output"
    source.write_text(text)
    start = time.perf_counter()
    with source.open() as given, result.open("w") as taken:
        process = subprocess.Popen(["timeout", str(limit), *command], stdin=given, stdout=taken)
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if os.waitstatus_to_exitcode(status) == 124:
        figure(name, f"over {limit:.1f} s")
        return limit
    assert status == 0 and result.read_text().count(".cpp:") > text.count("0x") / 2, name
    figure(name, f"{seconds:.2f} s; {usage.ru_utime + usage.ru_stime:.2f} s of CPU; "
                 f"largest process {usage.ru_maxrss >> 10} MB")
    return seconds


def compare(title: str, library: Any, addresses: list[int], debug_file: Path) -> None:
    heading(f"Naming {len(addresses)} addresses of libjvm.so: {title}, "
            f"{debug_file.stat().st_size >> 20} MB")
    with debug_file.open("rb") as file:  # so that the first to run does not pay for the disk
        while file.read(1 << 20):
            pass
    text = "".join(f"{address:#x}\n" for address in addresses)
    folder = str(JVM if JVM / "usr" in debug_file.parents else debug_file.parent)
    ours = measure("pmp", [PMP, "collapse", "-q", "--show", "line", "--debug-dir", folder],
                   unnamed_profile(library, addresses))
    best = measure("llvm-symbolizer", ["llvm-symbolizer", f"--obj={debug_file}"], text)
    best = min(best, measure("addr2line", ["addr2line", "-Cfie", str(debug_file)], text, best))
    target(f"time against the faster peer, {title}", ours / best, "<=", 0.5)


def main() -> None:
    heading(f"Recording the JVM's compiler for {SAMPLED_SECONDS} s, naming every 10 s")
    profiles, stats = record(unpack_jvm())
    target(f"ticks missed, of {stats['ticks']}", stats["missed_ticks"], "<=", 0)
    library, addresses = addresses_in(profiles, "libjvm.so")
    build_id = library["codeId"]
    packed = JVM / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    plain = JVM / "plain/libjvm.so.debug"
    if not plain.exists():
        plain.parent.mkdir(exist_ok=True)
        subprocess.run(["objcopy", "--decompress-debug-sections", packed, plain], check=True)
    compare("as linked", library, addresses, plain)
    compare("compressed", library, addresses, packed)
    finish()


main()
