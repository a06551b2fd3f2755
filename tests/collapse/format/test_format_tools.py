"""Each output in its real viewer, and each reader fed by its real tool."""
import collections
import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
import uuid

import pytest

from example_profiles import collapse, joined, report, selves_and_totals
from harness import (BUILD, CONDA_BIN, FLAMEGRAPH, ROOT, TARGETS, Processes, build, count_with,
                     parse_folded, pmp, run)
from recording import wait_until_asleep
from timelines import many_tasks

full = pytest.mark.full
ENDINGS = ["folded", "json", "speedscope.json", "pb.gz"]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """{ending: path} for one recording of a busy thread and five idle ones."""
    folder = tmp_path_factory.mktemp("recording")
    files = {ending: folder / f"run.{ending}" for ending in ENDINGS}
    with Processes() as processes:
        target = processes.start(build("steady.c"), 1, 5)
        wait_until_asleep(target, 6)
        pmp("-p", target.pid, "-d", "1", *(word for f in files.values() for word in ("-o", f)))
    return files


def count_functions(stacks):
    """{name: (self, total)}"""
    return {name: (sum(n for stack, n in stacks.items() if stack[-1] == name),
                   count_with(stacks, name)) for stack in stacks for name in stack}


def test_flamegraph_pl(recording):
    done = subprocess.run(["perl", FLAMEGRAPH, "--minwidth=0", recording["folded"]],
                          capture_output=True, text=True, check=True)
    assert "Ignored" not in done.stderr
    widths = collections.Counter()
    for name, count in re.findall(r"<title>(.*?) \(([\d,]+) samples", done.stdout):
        widths[name] += int(count.replace(",", ""))
    found = report(recording["json"])
    totals = selves_and_totals(found["functions"])
    assert widths["all"] == found["samples"]
    for name in (found["functions"][0]["name"], "seventy", "in_poll"):
        assert widths[name] == totals[name][1] > 0


def test_flamegraph_pl_colours_a_diff(tmp_path):
    (tmp_path / "before").write_text("a;grew 10\na;shrank 90\n")
    both = pmp("diff", tmp_path / "before", "-", "-f", "folded", input="a;grew 60\na;shrank 40\n")
    picture = run("perl", FLAMEGRAPH, input=both.stdout)
    assert "grew (60 samples, 60.00%; +50.00%)" in picture
    assert "shrank (40 samples, 40.00%; -50.00%)" in picture


def exported_stacks(document):
    stacks = collections.Counter()
    for profile in document["profiles"]:
        stack, last = [], 0
        for event in profile["events"]:
            if stack and event["at"] > last:
                stacks[tuple(stack)] += event["at"] - last
            last = event["at"]
            name = document["shared"]["frames"][event["frame"]]["name"]
            stack = stack + [name] if event["type"] == "O" else stack[:-1]
    return stacks


@full
def test_speedscope(recording):
    files = [recording[ending] for ending in ("speedscope.json", "folded", "pb.gz")]
    lines = run("node", ROOT / "tests/support/speedscope_driver.mjs", *files).splitlines()
    own, folded, pprof = [json.loads(line) for line in lines]
    expected = parse_folded(recording["folded"].read_text())
    assert own["faults"] == []
    assert exported_stacks(own["exported"]) == exported_stacks(folded["exported"]) == expected
    assert len(own["exported"]["profiles"]) == 7
    assert exported_stacks(pprof["exported"]) == {s: n * (10**9 // 99) for s, n in expected.items()}
    # Its export is evented, which makes it that reader's real input.
    assert collapse(own["exported"]).stacks == joined(recording["folded"].read_text())


@pytest.fixture
def profiler_cli():
    """Loads a file into Mozilla's profiler-cli, and returns a function that queries it."""
    folder = tempfile.mkdtemp()  # short, since it holds a Unix socket
    env = dict(os.environ, PROFILER_CLI_SESSION_DIR=folder, PROFILER_CLI_NO_SYMBOLICATE="1")
    command = ["node", ROOT / "node_modules/.bin/profiler-cli"]

    def load(path):
        # The client gives its daemon a fixed half second to start.
        for _ in range(10):
            session = uuid.uuid4().hex[:8]
            done = subprocess.run([*command, "load", path, "--session", session], env=env,
                                  capture_output=True, text=True)
            if "did not become ready" not in done.stdout + done.stderr:
                break
        assert done.returncode == 0, done.stdout + done.stderr
        return lambda *words: json.loads(run(*command, *words, "--json", "--session", session,
                                             env=env))

    yield load
    subprocess.run([*command, "stop", "--all"], env=env, capture_output=True)
    shutil.rmtree(folder)


def tree_stacks(node, above=()):
    stacks = collections.Counter()
    for child in node["children"]:
        stack = above + (child["name"],)
        stacks[stack] += child["selfSamples"]
        stacks += tree_stacks(child, stack)
    return stacks


@full
def test_firefox_profiler(recording, profiler_cli):
    ask = profiler_cli(recording["json"])
    document = json.loads(recording["json"].read_text())
    assert document["meta"]["initialVisibleThreads"] == list(range(7))
    threads = ask("thread", "list")["threads"]
    assert len(threads) == 7
    stacks = collections.Counter()
    for thread in threads:
        stacks += tree_stacks(ask("thread", "samples-top-down", "--thread", thread["threadHandle"],
                                  "--max-lines", "9999")["regularCallTree"])
    assert stacks == parse_folded(recording["folded"].read_text())
    for name, category in (("busy", "Running"), ("idle", "Blocked")):
        thread = next(thread for thread in threads if thread["name"] == name)
        found = ask("thread", "samples", "--thread", thread["threadHandle"])["categoryBreakdown"]
        assert [c["name"] for c in found["categories"]] == [category]
        assert (thread["cpuMs"] > 50) == (name == "busy") and thread["cpuMs"] < 1500


@full
@pytest.mark.parametrize("text, total", [("", 0), ("a;b 2.5\na 20\n", 22.5)])
def test_firefox_profiler_opens_profiles_without_times(tmp_path, profiler_cli, text, total):
    pmp("collapse", "-o", tmp_path / "plain.json.gz", input=text)
    tree = profiler_cli(tmp_path / "plain.json.gz")("thread", "samples-top-down", "--thread", "t-0")
    assert sum(tree_stacks(tree["regularCallTree"] or {"children": []}).values()) == total


@full
def test_the_viewers_open_100_000_tasks(tmp_path, profiler_cli):
    source = many_tasks(tmp_path / "source.json", ["serve", "serve", "serve", "leak"] * 25_000)
    expected = parse_folded(pmp("collapse", source).stdout)
    for ending in ("json", "speedscope.json"):
        pmp("collapse", source, "-o", tmp_path / f"tasks.{ending}")
    ask = profiler_cli(tmp_path / "tasks.json")
    threads = ask("thread", "list")["threads"]
    assert {thread["name"] for thread in threads} == {"serve (75000 tasks)", "leak (25000 tasks)"}
    assert expected == sum((tree_stacks(ask("thread", "samples-top-down", "--thread",
                                            thread["threadHandle"])["regularCallTree"])
                            for thread in threads), collections.Counter())
    opened = json.loads(run("node", ROOT / "tests/support/speedscope_driver.mjs",
                            tmp_path / "tasks.speedscope.json"))
    assert opened["faults"] == [] and exported_stacks(opened["exported"]) == expected


def go_pprof(path, *options):
    done = subprocess.run(["go", "tool", "pprof", *options, path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def pprof_top(path, *options):
    """{name: (self, total)}"""
    top = go_pprof(path, "-top", "-nodefraction=0", "-nodecount=9999", *options)
    rows = re.findall(r"(?m)^ *([\d.]+)\w* +\S+% +\S+% +([\d.]+)\w* +\S+% +(.*?)( \(.*inline\))?$",
                      top)
    return {name: (float(own), float(total)) for own, total, name, _ in rows}


@full
def test_go_tool_pprof(recording, tmp_path):
    path = recording["pb.gz"]
    for choice, focus in (((), ()), (("--state", "running"), ("-tagfocus=state=running",)),
                          (("--thread", "idle"), ("-tagfocus=thread=idle",))):
        stacks = parse_folded(pmp("collapse", recording["json"], *choice).stdout)
        assert pprof_top(path, "-sample_index=samples", *focus) == count_functions(stacks)
    cpu = pprof_top(path, "-sample_index=cpu", "-unit=ms")
    wall = pprof_top(path, "-unit=ms", "-nodefraction=0.000001")
    assert cpu["busy"][1] > 50 and cpu.get("in_poll", (0, 0))[1] < 5
    assert abs(wall["in_poll"][1] - count_with(stacks, "in_poll") * 1000 / 99) < 1
    assert go_pprof(path, "-top").startswith("File: steady\n")
    raw = go_pprof(path, "-raw")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", build("steady.c")))[1]
    assert build_id in raw and re.search(r"in_poll \S*steady.c:\d\d", raw)

    pmp("collapse", "-o", tmp_path / "plain.pprof", input="a;b<int> 2\na 20\n")
    assert pprof_top(tmp_path / "plain.pprof") == {"a": (20, 22), "b<int>": (2, 2)}


@full
def test_profiles_from_go(tmp_path):
    program, cpu, heap = (tmp_path / name for name in ("program", "cpu", "heap"))
    run("go", "build", "-o", program, TARGETS / "self_profile.go",
        env={**os.environ, "GOCACHE": str(BUILD / "go-cache")})
    run(program, cpu, heap)
    found = selves_and_totals(report(cpu)["functions"])
    assert found == pprof_top(cpu, "-sample_index=samples") and found["main.heavy"][1] > 0
    found = report(heap, "--from", "pprof:alloc_space")
    assert found["unit"] == "bytes" and "--from pprof:NAME" in pmp("collapse", heap).stderr
    assert selves_and_totals(found["functions"]) == pprof_top(heap, "-sample_index=alloc_space",
                                                              "-unit=B")


@pytest.fixture(scope="module")
def perf_data(tmp_path_factory):
    """(recording, program, number of samples); a test may move the program."""
    folder = tmp_path_factory.mktemp("perf")
    program, data = shutil.copy(build("finite_work.c"), folder), folder / "perf.data"
    run("perf", "record", "-N", "-q", "-e", "cpu-clock:u", "-F", "499", "--call-graph",
        "dwarf,2048", "-o", data, program)
    return data, program, len(run("perf", "script", "-i", data, "-F", "tid", "-G").split())


def assert_finite_work(stacks, total):
    assert sum(stacks.values()) == total
    heavy, light = (count_with(stacks, "work", name, "count_to") for name in ("heavy", "light"))
    assert heavy > light > 0 and heavy + light > 0.8 * total


@full
@pytest.mark.parametrize("fields", [
    "+pid", "+srcline", "-time", "-period", "-dso", "comm,tid,ip,sym", "comm,pid,tid,ip,sym,dso",
    "ip,sym,dso",
])
def test_perf_script(perf_data, fields):
    data, _, samples = perf_data
    text = run("perf", "script", "-i", data, "--header", f"--fields={fields}")
    done = pmp("collapse", input=text)
    has_period = fields[0] in "+-" and fields != "-period"
    assert_finite_work(parse_folded(done.stdout), samples * (10**9 // 499 if has_period else 1))
    assert done.stderr == ""
    if fields != "ip,sym,dso":
        assert report("-t", input=text)["groups"][0]["name"] == "worker 1"
    if fields == "+srcline":
        assert "heavy (finite_work.c:" in pmp("collapse", "--show", "line", input=text).stdout


@full
def test_perf_script_without_call_graphs(perf_data):
    data, _, samples = perf_data
    found = report(input=run("perf", "script", "-i", data, "-G", "--fields=-period"))
    assert found["samples"] == samples and found["functions"][0]["name"] == "count_to"


@full
def test_samply(perf_data, tmp_path):
    data, program, samples = perf_data
    saved = tmp_path / "samply.json.gz"
    run(CONDA_BIN / "samply", "import", "--save-only", "-o", saved, data)
    assert b"count_to" not in gzip.decompress(saved.read_bytes())
    assert_finite_work(parse_folded(pmp("collapse", saved, "--show", "none").stdout), samples)

    # Another program at that path must lend no names, and the right one is found by build id.
    (tmp_path / "debug").mkdir()
    moved = shutil.move(program, tmp_path / "debug")
    try:
        shutil.copy(build("steady.c"), program)
        pmp("collapse", saved, "-o", tmp_path / "again.json")
        nameless = pmp("collapse", tmp_path / "again.json").stdout
        assert "finite_work+0x" in nameless and not re.search("heavy|seventy|thirty", nameless)
        named = pmp("collapse", tmp_path / "again.json", "--debug-dir", tmp_path / "debug")
        assert_finite_work(parse_folded(named.stdout), samples)
    finally:
        shutil.move(moved, program)


@full
@pytest.mark.parametrize("name", ["raw", "speedscope"])
def test_py_spy(processes, tmp_path, name):
    script = tmp_path / "spin.py"
    script.write_text("def spin():\n    print(flush=True)\n    while True: pass\nspin()\n")
    target = processes.start(CONDA_BIN / "python3.12", script)
    said = run(CONDA_BIN / "py-spy", "record", "-p", target.pid, "-d", "1", "-r", "100", "-f", name,
               "-o", tmp_path / "out")
    samples = int(re.search(r"Samples: (\d+)", said)[1])
    found = report(tmp_path / "out")
    assert found["functions"][0]["name"].startswith("spin")
    expected = (samples, "samples") if name == "raw" else (samples / 100, "seconds")
    assert (found["samples"], found["unit"]) == expected
