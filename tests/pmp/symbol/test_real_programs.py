"""Real programs under load. With `pytest -s` each prints its row for docs/symbols.md."""
import collections
import re
import subprocess
from pathlib import Path

import pytest

from address_names import record
from harness import (CONDA_BIN, PMP, TARGETS, assert_unharmed, children, count_with, parse_folded,
                     run, wait_until)
from servers import MariaDB, Nginx, PostgreSQL

pytestmark = [pytest.mark.full, pytest.mark.alone]
# With these, a runtime's code is named only by its perf map.
NATIVE = ["--frames", "native"]


def is_unnamed(frame):
    return frame == "[jit]" or re.search(r"\+0x[0-9a-f]+$", frame) is not None


def unnamed_share(stacks):
    frames = [(frame, n) for stack, n in stacks.items() for frame in stack
              if frame != "[truncated]"]
    return sum(n for frame, n in frames if is_unnamed(frame)) / sum(n for _, n in frames)


def gdb_frames(pid):
    """The function of every frame that gdb shows; "??" where it knows none."""
    text = run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex",
               "set auto-load off", "-p", pid, "-ex", "set backtrace past-main on", "-ex",
               "set print frame-arguments none", "-ex", "thread apply all bt")
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", text, re.M)


def check_native(name, server, options=(), pids=None):
    """Returns the stacks, of which 99% must be whole."""
    stacks, _ = record(server, *options, duration="1.5")
    samples = sum(stacks.values())
    whole = 1 - count_with(stacks, "[truncated]") / samples
    theirs = [frame for pid in pids or [server.pid] for frame in gdb_frames(pid)]
    print(f"\n| {name} | {whole:.1%} | {unnamed_share(stacks):.0%} "
          f"| {theirs.count('??') / len(theirs):.0%} |")
    assert samples > 100 and whole >= 0.99, [s for s in stacks if s[0] == "[truncated]"][:10]
    # gdb sees one instant, so the two shares can only be near each other.
    assert unnamed_share(stacks) <= theirs.count("??") / len(theirs) + 0.2
    return stacks


def test_mariadb(processes, tmp_path):
    server = MariaDB(processes, tmp_path)
    server.start_hot_query()
    stacks = check_native("MariaDB", server.process)
    assert count_with(stacks, "Item_func_benchmark::val_int") > 100


def test_postgresql(processes):
    with PostgreSQL(processes, "fsync=off", "autovacuum=off") as server:
        load = server.load()
        backends = server.query("select pid from pg_stat_activity where application_name = "
                                "'pgbench' or backend_type = 'checkpointer'").split()
        stacks = check_native("PostgreSQL", server.process, ["--children"],
                              [server.process.pid, *backends])
        assert count_with(stacks, "PostgresMain") > 100 and count_with(stacks, "CheckpointerMain")
        load.kill()


def test_nginx(processes):
    with Nginx(processes) as server:
        server.load()
        pid = server.process.pid
        stacks = check_native("nginx", server.process, ["--children"], [pid, *children(pid)])
    assert count_with(stacks, "ngx_process_events_and_timers") > 100
    assert count_with(stacks, "deflate")


def test_pythons_native_frames(processes):
    target = processes.start("/usr/bin/python3", TARGETS / "hot.py")
    stacks = check_native("Python", target, NATIVE)
    assert count_with(stacks, "_PyEval_EvalFrameDefault") == sum(stacks.values())


@pytest.fixture
def runtime(processes):
    """Starts a runtime, and afterwards removes the files that it left in /tmp."""
    started = []

    def start(*command, **options):
        started.append(processes.start(*command, **options))
        return started[-1]

    yield start
    for target in started:
        target.kill()
        target.wait()
        for name in [f"perf-{target.pid}.map", f"jit-{target.pid}.dump", f".java_pid{target.pid}"]:
            Path("/tmp", name).unlink(missing_ok=True)


def check_jit(name, target, function):
    stacks, said = record(target, "--state", "running", *NATIVE, duration="1")
    samples = sum(stacks.values())
    whole = 1 - count_with(stacks, "[truncated]") / samples
    share = count_with(stacks, function) / samples
    print(f"\n| {name} | {whole:.1%} | `{function}` in {share:.0%} |")
    assert share > 0.8 and whole > 0.8 and samples > 50, stacks
    assert "have no names" not in said and "interpreter's own" not in said


def assert_advised(target, flag):
    stacks, said = record(target, "--state", "running", *NATIVE)
    assert flag in said
    assert count_with(stacks, "[jit]") and not [s for s in stacks if "[jit]+" in ";".join(s)]


def test_python_with_a_map(runtime):
    target = runtime(CONDA_BIN / "python3.12", "-X", "perf", TARGETS / "hot.py")
    check_jit("Python 3.12", target, "py::hot_function")


def test_node(runtime, tmp_path):
    check_jit("Node", runtime("node", "--perf-basic-prof", TARGETS / "hot.js", cwd=tmp_path),
              "hotFunction")


def test_node_without_a_map(runtime):
    assert_advised(runtime("node", TARGETS / "hot.js"), "--perf-basic-prof")


def test_a_growing_map_in_a_pid_namespace(processes, tmp_path):
    outer = processes.start(
        "unshare", "--map-root-user", "--pid", "--mount", "--fork", "sh", "-c",
        'mount -t tmpfs none /tmp && cd /tmp && exec node --perf-basic-prof -e "$0"',
        (TARGETS / "hot.js").read_text())
    [pid] = children(outer.pid)
    recorder = processes.start(PMP, "-p", pid, "--tid", pid, "--every", "1s", "-o",
                               tmp_path / "%t.folded", ready=False, stderr=subprocess.DEVNULL)

    def has_seen(function):
        return any(count_with(parse_folded(path.read_text()), function)
                   for path in tmp_path.glob("*.folded"))

    wait_until(lambda: has_seen("hotFunction"), "the first function is named")
    outer.stdin.write(b"\n")
    outer.stdin.flush()
    wait_until(lambda: has_seen("lateFunction"), "the function compiled later is named")
    recorder.terminate()
    assert recorder.wait() == 0
    assert_unharmed(outer)


def test_jvm(runtime, tmp_path):
    run("javac", "-d", tmp_path, TARGETS / "Hot.java")
    target = runtime("java", "-XX:+PreserveFramePointer", "-XX:CompileCommand=quiet",
                     "-XX:CompileCommand=dontinline,Hot::hotMethod", "-cp", tmp_path, "Hot")
    assert_advised(target, "Compiler.perfmap")
    run("jcmd", target.pid, "Compiler.perfmap")
    check_jit("JVM", target, "Hot.hotMethod")


def assert_no_caller_vanishes(target, chain, least_whole):
    stacks, _ = record(target, "--state", "running", "-F", "2000", *NATIVE, duration="1")
    found = collections.Counter()
    for stack, count in stacks.items():
        calls = [frame for frame in stack if frame in chain]
        is_marked = stack[0] == "[truncated]"
        start = chain.index(calls[0]) if is_marked and calls else 0
        assert calls == chain[start:start + len(calls)], stack
        found[is_marked] += count if calls else 0
    assert found.total() > 100 and found[False] >= least_whole * found.total(), stacks


@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
@pytest.mark.parametrize("pointers", ["-XX:+PreserveFramePointer", "-XX:-PreserveFramePointer"])
def test_no_caller_vanishes_in_a_jvm(runtime, tmp_path, pointers, compiler):
    run("javac", "-d", tmp_path, TARGETS / "stacks/Calls.java")
    target = runtime("java", pointers, compiler, "-Xbatch", "-XX:-Inline", "-cp", tmp_path, "Calls")
    run("jcmd", target.pid, "Compiler.perfmap")
    # Without frame pointers, nothing leads out of a main that never returns.
    assert_no_caller_vanishes(target, ["Calls.first", "Calls.second", "Calls.third"],
                              0.9 if "+" in pointers else 0)


@pytest.mark.parametrize("tier", ["--no-turbo-inlining", "--no-opt", "--no-opt --no-sparkplug"])
def test_no_caller_vanishes_in_node(runtime, tmp_path, tier):
    target = runtime("node", "--perf-basic-prof", "--interpreted-frames-native-stack",
                     *tier.split(), TARGETS / "stacks/calls.js", cwd=tmp_path)
    assert_no_caller_vanishes(target, ["first", "second", "third"], 0.9)


def start_erlang(runtime, folder, *flags):
    run("erlc", "-o", folder, TARGETS / "hot.erl")
    return runtime("erl", *flags, "+S", "1", "+sbwt", "none", "-noshell", "-s", "hot", "main",
                   cwd=folder)


def test_erlang(runtime, tmp_path):
    check_jit("Erlang", start_erlang(runtime, tmp_path, "+JPperf", "true"), "hot:hot_function/2")


def test_erlang_without_a_map(runtime, tmp_path):
    assert_advised(start_erlang(runtime, tmp_path), "+JPperf true")
