"""Blocked threads, against each runtime's own backtrace."""
import json
import os
import re
import subprocess

import pytest

from hang_dumps import Dump, settle, text_dump
from harness import CPU, assert_unharmed, wait_until
from languages import SOURCES, each_runtime


def own_frames(thread, language):
    return [[re.sub(r" \([^ ]*\)$", "", frame["function"]), frame["file"] or "", frame["line"] or 0]
            for frame in thread["frames"] if frame["language"] == language]


@each_runtime("python")
def test_python(runtime, processes):
    target = runtime.start(processes, "known")
    threads = Dump(target.pid).by_name
    for name, frames in json.loads(target.greeting).items():
        assert own_frames(threads[name], "python") == frames, name
    assert_unharmed(target)


@each_runtime("java")
@pytest.mark.parametrize("flag", ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_java(runtime, processes, flag):
    target = runtime.start(processes, "known", flag)
    threads = Dump(target.pid).by_name
    for name, frames in json.loads(target.greeting).items():
        expected = [[re.sub(r"/(0x)?\w+(?=\.)", "", function), file, line]
                    for function, file, line in frames]
        assert [[function, os.path.basename(file), line] for function, file, line in
                own_frames(threads[name], "java")] == expected, name
    is_inlined = {frame["function"]: frame["inlined"] for frame in threads["compiled"]["frames"]}
    assert is_inlined["Known.inlinedLeaf"] == (flag != "-Xint")
    assert_unharmed(target)


@each_runtime("erlang")
@pytest.mark.parametrize("place, leaf", [("loop", "known:spin/1"), ("bif", "phash2_1")])
def test_erlang(runtime, processes, place, leaf):
    target = runtime.start(processes, "known", arguments=["-extra", place])
    expected = json.loads(target.greeting)

    def running_there():
        return [own_frames(thread, "erlang") for thread in Dump(target.pid).threads
                if leaf in [frame["function"] for frame in thread["frames"]]]
    [found] = wait_until(running_there, f"a scheduler is in {leaf}")
    assert found[1:] == expected and len(expected) > 8
    assert_unharmed(target)


@each_runtime("go")
@pytest.mark.parametrize("flags", [[], ["-buildmode=pie"]], ids=["fixed", "pie"])
def test_go(runtime, processes, flags):
    target = runtime.start(processes, "known", *flags)
    settle(target.pid, threads=None)
    # Another thread may inherit the name of one of these.
    threads = {thread["name"]: thread for thread in Dump(target.pid).threads
               if "main.sleepIn" in str(thread["frames"])}
    for name, frames in json.loads(target.greeting).items():
        # Go leaves out the wrappers that its compiler has made, and names no C function.
        found = [[frame["function"], frame["file"], frame["line"]]
                 for frame in threads[name]["frames"]]
        remaining = iter(found)
        assert all(frame in remaining for frame in frames if frame[0].startswith("main.")), name
        start = "clone3" if CPU == "x86_64" else "thread_start"
        assert found[-1][0].lstrip("_") == (start if name == "foreign" else "runtime.goexit")
    callback = [frame["function"] for frame in threads["callback"]["frames"]]
    assert callback.count("runtime.asmcgocall") == 4 and callback.count("crosscall2") == 3
    assert_unharmed(target)


@each_runtime("node")
@pytest.mark.parametrize("tier", ["--no-sparkplug", "--always-sparkplug"])
def test_node(runtime, processes, tier):
    target = runtime.start(processes, "known", tier)
    expected = [[function or f"(anonymous {os.path.basename(file)}:{line})", file, 0]
                for function, file, line in json.loads(target.greeting)]
    assert len(expected) > 100

    def blocked_there():
        [main] = [thread for thread in Dump(target.pid).threads if thread["tid"] == target.pid]
        return main["state"] == "sleeping" and own_frames(main, "javascript")
    found = wait_until(blocked_there, "it waits")
    # V8 leaves out some of its own functions.
    assert [frame for frame in found if frame[1]] == [frame for frame in expected if frame[1]]
    assert ["map", "", 0] in found
    assert_unharmed(target)


@each_runtime("node")
def test_a_wait_in_an_es_module(runtime, processes):
    target = processes.start(runtime.tool("node"), SOURCES / "module.mjs")
    # Debian's V8 has no names for the functions that wait.
    told = "called from park <" if runtime.is_debians else "waits in park;"
    wait_until(lambda: told in " ".join(text_dump(target.pid, "-d", 0)[0]),
               "the wait is charged to its own function")
    [main] = [thread for thread in Dump(target.pid).threads if thread["tid"] == target.pid]
    assert [frame["function"] for frame in main["frames"]
            if (frame["file"] or "").endswith("module.mjs")] == ["park", "(anonymous module.mjs:1)"]


@each_runtime("sbcl")
def test_sbcl(runtime, processes):
    def unqualified(names):
        return [re.sub(r"[\w-]+::?|\|", "", name) for name in names]

    target = runtime.start(processes, "known", stdin=subprocess.PIPE)
    for _ in range(2):
        threads = Dump(target.pid).by_name
        for name, expected in json.loads(target.greeting).items():
            frames = [frame for frame in threads[name]["frames"] if frame["language"] == "lisp"]
            found = [frame["function"] for frame in frames]
            own = found.index("größe-内側")
            assert ("SLEEP-UNDER-SIGNAL" in found) == (name == "interrupted")
            if name == "called back":
                # SBCL overlooks a function that has called C without a frame pointer.
                assert found.pop(found.index("(SETF PLACE)") - 1) == "SLEEP-UNDER-C"
                expected = [function for function in expected if function != "SLEEP-UNDER-C"]
            assert unqualified(found[own:]) == unqualified(expected), name
            assert "(SB-PCL::FAST-METHOD SHOP::CHECK-OUT :AROUND (T))" in found
            assert "#:MOVABLE" in found
            assert frames[own]["file"] == str(runtime.source("known"))
        target.stdin.write(b"collect\n")
        target.stdin.flush()
        assert target.stdout.readline() == b"collected\n"
    assert_unharmed(target)


@each_runtime("sbcl")
def test_the_function_that_has_exhausted_the_heap_is_not_just_left_out(runtime, processes):
    target = runtime.start(processes, "exhausts")

    def waiting():
        [main] = [thread for thread in Dump(target.pid).threads if thread["tid"] == target.pid]
        return main["state"] == "sleeping" and main
    main = wait_until(waiting, "it waits")
    names = [frame["function"] for frame in main["frames"]]
    assert "SB-KERNEL::HEAP-EXHAUSTED-ERROR" in names
    is_lost = CPU == "aarch64"
    assert (main["truncated"], "GREEDY" in names, "OUTER" in names) == (
        is_lost, not is_lost, not is_lost)
