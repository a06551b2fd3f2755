"""Has pmp name chosen addresses of a file, through a saved profile, and asks other tools too."""
import json
import random
import re
from pathlib import Path
from typing import NamedTuple

from harness import parse_folded, pmp, run

LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")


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
    place = re.fullmatch(r"(.*) \(([^()]*):(\d+)\)", text)
    return Frame(place[1], place[2], int(place[3])) if place else Frame(text)


class Module:
    """A file as it was when it was recorded; it may change or go afterwards."""

    def __init__(self, path):
        self.path, self.build_id, self.base = Path(path), build_id(path), base_address(path)
        self.notes = []

    def frames(self, addresses, *options, **pmp_options):
        """For each address its frames, outermost first. Sets `.notes`."""
        profile = saved_profile(self.path, self.build_id, [at - self.base for at in addresses])
        done = pmp("collapse", "-q", "--show", "line", *options, input=profile, **pmp_options)
        self.notes = done.stderr.splitlines()
        found = {stack[0]: stack[1:] for stack in parse_folded(done.stdout)}
        return [tuple(map(parse_frame, found[f"n{i}"])) for i in range(len(addresses))]

    def names(self, addresses, *options, **pmp_options):
        """The set of the names of the real functions at these addresses."""
        return {frames[0].function for frames in self.frames(addresses, *options, **pmp_options)}


def llvm_frames(path, addresses, *flags):
    """What llvm-symbolizer makes of each address, outermost frame first."""
    answers = run("llvm-symbolizer", "--output-style=JSON", f"--obj={path}", *flags,
                  input="".join(f"{at:#x}\n" for at in addresses))
    return [tuple(Frame(frame["FunctionName"], Path(frame["FileName"]).name if frame["Line"] else "",
                        frame["Line"]) for frame in reversed(json.loads(answer)["Symbol"]))
            for answer in answers.splitlines()]
