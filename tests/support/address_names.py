"""Has pmp name chosen addresses of a file, through a saved profile, and asks other tools too."""
import functools
import hashlib
import json
import os
import random
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, CPU, PMP, TARGETS, assert_unharmed, parse_folded, pmp, run

LIBC = Path(f"/lib/{CPU}-linux-gnu/libc.so.6")


class Frame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path))[1]


def base_address(path):
    offset, address = re.search(r"LOAD +(\w+) (\w+)", run("readelf", "-lW", path)).groups()
    return int(address, 16) - int(offset, 16)


def symbols(path, *flags):
    """{name: range of addresses} for the symbols that have a size."""
    rows = re.findall(r"^(\w{16}) (\w{16}) [tTwW] (.*)", run("nm", "-S", *flags, path), re.M)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in rows}


@functools.cache
def thread_entry():
    """The outermost function of a new thread: the plainest of libc's symbols for clone3."""
    names = symbols(in_build_id_tree(Path("/usr/lib/debug"), build_id(LIBC)))
    return "clone3" if "clone3" in names else "__clone3"


def some_addresses(path, count):
    """A fixed choice of addresses inside functions."""
    every = sorted({at for span in symbols(path).values() for at in span})
    return sorted(random.Random(1).sample(every, min(count, len(every))))


def saved_profile(path, identity, offsets):
    """A Firefox profile, not yet named, in which frame "nN" calls the Nth offset."""
    count = len(offsets)
    rows = list(range(2 * count))
    return json.dumps({
        "meta": {"preprocessedProfileVersion": 48},
        "libs": [{"name": Path(path).name, "path": str(path), "codeId": identity}],
        "threads": [{
            "stringArray": [f"n{i}" for i in range(count)] + [hex(at) for at in offsets],
            "resourceTable": {"length": 1, "lib": [0]},
            "funcTable": {"length": len(rows), "name": rows,
                          "resource": [-1] * count + [0] * count},
            "frameTable": {"length": len(rows), "func": rows, "address": [-1] * count + offsets},
            "stackTable": {"length": len(rows), "frame": rows,
                           "prefix": [None] * count + rows[:count]},
            "samples": {"length": count, "stack": rows[count:], "time": rows[:count]},
        }],
    })


def parse_frame(text):
    place = re.fullmatch(r"(.*) \((.*):(\d+)\)", text)
    return Frame(place[1], place[2], int(place[3])) if place else Frame(text)


class Module:
    """A file as it was when it was recorded; it may change or go afterwards."""

    def __init__(self, path):
        self.path, self.build_id, self.base = Path(path), build_id(path), base_address(path)
        self.notes, self.advice = [], []

    def frames(self, addresses, *options, prefix=(), env=None):
        """For each address its frames, outermost first. Sets `.advice` and the other `.notes`."""
        profile = saved_profile(self.path, self.build_id, [at - self.base for at in addresses])
        done = subprocess.run([*prefix, PMP, "collapse", "-q", "--show", "line", *options], env=env,
                              input=profile, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        said = done.stderr.splitlines()
        self.advice = [line for line in said if "are unnamed code in" in line]
        self.notes = [line for line in said if line not in self.advice]
        found = {stack[0]: stack[1:] for stack in parse_folded(done.stdout)}
        return [tuple(map(parse_frame, found[f"n{i}"])) for i in range(len(addresses))]

    def names(self, addresses, *options, **pmp_options):
        """The set of the names of the real functions at these addresses."""
        return {frames[0].function for frames in self.frames(addresses, *options, **pmp_options)}


def llvm_frames(path, addresses, *flags):
    """What llvm-symbolizer makes of each address, outermost frame first."""
    answers = run("llvm-symbolizer", "--output-style=JSON", f"--obj={path}", *flags,
                  input="".join(f"{at:#x}\n" for at in addresses))
    return [tuple(real_frames(json.loads(answer)["Symbol"]))[::-1]
            for answer in answers.splitlines()]


def real_frames(innermost_first):
    """Leaves out the call that gcc describes between the two halves of a split function."""
    inner = None
    for frame in innermost_first:
        name, line = frame["FunctionName"], frame["Line"]
        is_half = inner and (name, line) == (inner["FunctionName"], inner["StartLine"])
        if not is_half or frame["FileName"].endswith(".rs"):
            yield Frame(name, Path(frame["FileName"]).name if line else "", line)
        inner = frame


def code_of(path, function):
    """The addresses of a function."""
    return list(symbols(path)[function])


def split_off_debug_file(program, folder, link=False):
    """Writes a stripped copy of a program, and its debug file, and returns the two paths."""
    stripped, debug_file = folder / program.name, folder / f"{program.name}.dbg"
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug_file)
    run("objcopy", "--strip-all", *[f"--add-gnu-debuglink={debug_file}"] * link, program, stripped)
    return stripped, debug_file


def move(path, to):
    to.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(to)


def in_build_id_tree(folder, identity):
    return folder / ".build-id" / identity[:2] / f"{identity[2:]}.debug"


def build_rust(folder, *flags):
    run("rustc", "-O", "-g", *flags, TARGETS / "chain.rs", "-o", folder / "chain")
    return folder / "chain"


def build_go(folder, source, *flags, link_flags=""):
    # Before Go 1.24 a program has a GNU build id only if it is given one.
    identity = hashlib.sha1(repr((source, flags, link_flags)).encode()).hexdigest()
    run("go", "build", *flags, f"-ldflags=-B 0x{identity} {link_flags}", "-o", folder / "chain",
        TARGETS / source, env={**os.environ, "GOCACHE": str(BUILD / "go-cache")})
    return folder / "chain"


def record(process, *options, duration="0.3"):
    """Samples a started process, and returns its stacks and what pmp said."""
    done = pmp("-p", process.pid, "-d", duration, "-F", "499", *options)
    assert_unharmed(process)
    return parse_folded(done.stdout), done.stderr
