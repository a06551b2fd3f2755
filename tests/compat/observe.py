"""Runs a pmp and notes what it does, in the same way for a release and for today's build."""
import contextlib
import gzip
import json
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

from pprof_decoder import decode_pprof

PROGRAMS = Path(__file__).resolve().parent / "programs"
PROMPT = "$ pmp "


def run_pmp(binary, words, folder):
    """With nothing in the environment that could change an answer or name a debug server."""
    env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
    return subprocess.run([binary, *map(str, words)], cwd=folder, env={"PATH": os.defpath, **env},
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=120)


def output_of(binary, words, folder, status=0):
    done = run_pmp(binary, words, folder)
    assert done.returncode == status, f"{words}: exit {done.returncode}\n{done.stderr.decode()}"
    return done.stdout


def status_of_answer(words):
    return 3 if words[0] == "dump" and "deadlock.dump.json" in words else 0


def essence(output):
    """The part of an output that must last: text, or data to which keys may be added."""
    if output.startswith(b"\x1f\x8b"):
        return decode_pprof(gzip.decompress(output))
    text = output.decode()
    if text.lower().startswith("<!doctype html"):
        return "a page\n"
    if text.startswith(("<?xml", "<svg")):
        return "".join(f"{title}\n" for title in re.findall("<title>(.*?)</title>", text, re.S))
    if not text.startswith("{"):
        return text
    data = json.loads(text)
    # These two name the version that wrote the file.
    data.pop("exporter", None)
    data.get("meta", {}).pop("importedFrom", None)
    return data


def format_answers(answers):
    return "".join(
        f"{PROMPT}{shlex.join(words)}\n" +
        (answer if isinstance(answer, str) else json.dumps(answer, separators=(",", ":")) + "\n")
        for words, answer in answers)


def parse_answers(text):
    for part in re.split(f"^{re.escape(PROMPT)}", text, flags=re.M)[1:]:
        command, _, answer = part.partition("\n")
        yield shlex.split(command), json.loads(answer) if answer.startswith("{") else answer


def json_type(value):
    return {dict: "object", list: "array", str: "string", bool: "boolean", int: "number",
            float: "number", type(None): "null"}[type(value)]


def values_by_path(value, path=""):
    """Every value in a document, as (".threads[].name", "main")."""
    yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from values_by_path(member, f"{path}.{key}")
    elif isinstance(value, list):
        for element in value:
            yield from values_by_path(element, f"{path}[]")


def types_by_path(documents):
    """A key that only some objects at its place have is also of the type "absent"."""
    types = {}
    values = [pair for document in documents for pair in values_by_path(document)]
    for path, value in values:
        types.setdefault(path, set()).add(json_type(value))
    for path, names in types.items():
        parent, _, key = path.rpartition(".")
        if path and not key.endswith("[]") and any(
                place == parent and isinstance(value, dict) and key not in value
                for place, value in values):
            names.add("absent")
    return {path: sorted(names) for path, names in types.items() if path}


def build_shop(folder, name="shop", *flags):
    subprocess.run(["gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls",
                    f"-ffile-prefix-map={PROGRAMS}=.", *flags, "shop.c", "-o", folder / name],
                   cwd=PROGRAMS, check=True)


def statuses(pid, field):
    """The first word of that field, for each thread."""
    return [re.search(rf"^{field}:\s*(\S+)", status.read_text(), re.M)[1]
            for status in Path(f"/proc/{pid}/task").glob("*/status")]


@contextlib.contextmanager
def running(folder, *command, busy_threads=0, env=None):
    """Starts a program, and gives its pid once all but its busy threads are asleep."""
    with subprocess.Popen(command, cwd=folder, env=env or {}, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            deadline = time.monotonic() + 60
            while sum(state != "S" for state in statuses(process.pid, "State")) > busy_threads:
                assert time.monotonic() < deadline, f"{command} does not settle"
                time.sleep(0.01)
            yield process.pid
            assert process.poll() is None, f"{command} has ended"
            assert set(statuses(process.pid, "TracerPid")) == {"0"}
            assert not set(statuses(process.pid, "State")) & {"t", "T"}
        finally:
            process.kill()


def record_with_a_rival(binary, folder):
    """Writes run.json, and returns its statistics. A report has keys for `cpu` and for `queued`
    only if it has such samples, so two busy programs share a CPU until there are some of each."""
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "./shop", "50"]
    with running(folder, *command, busy_threads=1) as pid, \
            running(folder, *command, busy_threads=1):
        for seconds in 1, 2, 4, 8, 16:
            # Without stops, the times of holds are null.
            output_of(binary, ["-p", pid, "-d", seconds, "--stop-all", "-o", "run.json",
                               "--stats", "stats.json"], folder)
            stats = json.loads((folder / "stats.json").read_text())
            # The first release did not tell them apart.
            if stats.get("cpu", 1) and stats.get("queued", 1):
                break
    return stats


def live_documents(binary, folder):
    """{kind: JSON documents} from live processes. Each of them fills in every key."""
    build_shop(folder)
    with running(folder, "./shop", "50", "deadlock") as pid:
        deadlocked = output_of(binary, ["dump", "-p", pid, "--json"], folder, status=3)
    with running(folder, "./shop", "50", busy_threads=1) as pid:
        working = output_of(binary, ["dump", "-p", pid, "--json"], folder)
    stats = record_with_a_rival(binary, folder)
    profile = json.loads((folder / "run.json").read_text())
    documents = {
        "dump --json": [json.loads(deadlocked), json.loads(working)],
        "--stats": [stats],
        "the pmp members of Firefox JSON": [
            {"pmp": profile["pmp"], "threads": [{"pmp": row["pmp"]} for row in profile["threads"]]}
        ],
    }
    for command in "report", "report -t", "report --tree", "report --invert", \
            "lookup await_delivery", "diff run.json":
        output = output_of(binary, [*command.split(), "run.json", "--json"], folder)
        documents[f"{command} --json"] = [json.loads(output)]
    return documents


def exit_status(binary, words, folder):
    (folder / "not-a-program").write_text("main;work 1\n")
    (folder / "cut-short.json").write_text('{"threads": [')
    return run_pmp(binary, words, folder).returncode
