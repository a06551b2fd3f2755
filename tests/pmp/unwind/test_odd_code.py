"""Code that is moved, written by hand or run in fibers reaches its root, or is marked."""
import signal
from pathlib import Path

import pytest

from harness import TARGETS, build, count_with, read_line, run
from recording import BOTH_WAYS, Recording, record, wait_until_asleep, wait_until_spinning


def move_code(target):
    target.stdin.close()
    read_line(target)


@pytest.mark.parametrize("flags", [(), ("-no-pie",), ("-Wl,-z,noseparate-code",),
                                   ("-fuse-ld=lld",)], ids=" ".join)
@pytest.mark.parametrize("extent", ["whole", "part"])
@pytest.mark.parametrize("memory", ["anon", "memfd"])
def test_moved_code_keeps_its_tables_and_names(processes, memory, extent, flags):
    target = processes.start(build("stacks/moves_code.c", *flags), memory, extent)
    move_code(target)
    read_line(target)
    done = record("-p", target.pid, "-d", 0.1)
    assert count_with(done.stacks, "main", "outer", "middle", "leaf") == done.samples > 0
    assert done.stats["truncated"] == 0 and "have no names" not in done.stderr


def test_code_that_moves_during_a_recording(processes):
    target = processes.start(build("stacks/moves_code.c"), "anon", "whole")
    recording = Recording("-p", target.pid, "-F", 500).wait_for_ticks()
    move_code(target)
    read_line(target)
    done = recording.wait_for_ticks(50).finish(signal.SIGINT)
    assert count_with(done.stacks, "main", "outer", "middle", "leaf")
    assert not count_with(done.stacks, "[jit]")


def test_other_code_in_a_files_place_does_not_get_its_names(processes):
    target = processes.start(build("stacks/moves_code.c"), "anon", "other")
    move_code(target)
    done = record("-p", target.pid, "-d", 0.1)
    assert count_with(done.stacks, "[jit]") and not count_with(done.stacks, "leaf")


@pytest.mark.parametrize("call", ["poll", "pause"])
def test_the_leaf_of_a_relayed_call_is_the_function_that_asked_for_it(processes, call):
    target = processes.start(build("stacks/relayed.c"), call)
    wait_until_asleep(target, 1)
    assert {stack[-2:] for stack in record("-p", target.pid, "-d", 0.1).stacks} == {
        ("main", f"own_{call}")}
    assert set(record("-p", target.pid, "-d", 0.1, "--max-depth", 2).stacks) == {
        ("[truncated]", "main", f"own_{call}")}


def sample_running(target, way):
    wait_until_spinning(target)
    return record("-p", target.pid, "-d", 0.5, "-F", 999, "--state", "running", *way)


def test_the_end_of_a_throw_does_not_take_the_handler_for_its_caller(processes):
    target = processes.start(build("stacks/throws.cc", compiler="g++"))
    done = record("-p", target.pid, "-d", 0.4, "-F", 3000)
    true_callers = {"_Unwind_RaiseException": "__cxa_throw", "_Unwind_Resume": "cleaner"}
    for stack in done.stacks:
        for caller, function in zip(stack, stack[1:]):
            assert caller in (true_callers.get(function, caller), "[truncated]"), stack
    assert count_with(done.stacks, "main", "cleaner") > 0.8 * done.samples


@pytest.mark.full
@BOTH_WAYS
def test_a_boost_fiber_is_whole(processes, way):
    program = build("stacks/fiber.cc", "-lboost_context", compiler="g++")
    done = sample_running(processes.start(program), way)
    assert count_with(done.stacks, "in_fiber") == done.samples > 0
    assert done.stats["truncated"] == 0, done.stdout


@pytest.mark.full
@BOTH_WAYS
def test_openblas_reaches_main(processes, way):
    program = build("stacks/matrices.c", "-l:libopenblas.so.0")
    done = sample_running(processes.start(program, env={"OPENBLAS_NUM_THREADS": "1"}), way)
    whole = count_with(done.stacks, "main", "multiply", "cblas_dgemm")
    assert whole >= 0.99 * done.samples > 0, done.stdout


@pytest.mark.full
@BOTH_WAYS
def test_luajits_helpers_reach_its_start(processes, way):
    done = sample_running(processes.start("luajit", "-joff", TARGETS / "stacks/helpers.lua"), way)
    whole = count_with(done.stacks, "__libc_start_main")
    assert whole + done.stats["truncated"] == done.samples and whole > 0.9 * done.samples


@pytest.mark.full
@pytest.mark.parametrize("level", ["-O1", "-O2"])
def test_free_pascal_is_whole(processes, tmp_path, level):
    run("fpc", "-g", level, f"-FE{tmp_path}", TARGETS / "stacks/spin.pas")
    done = sample_running(processes.start(Path(tmp_path, "spin")), [])
    assert done.count(lambda stack: [name.rsplit("_", 1)[-1].upper() for name in stack[-3:]] ==
                      ["MAIN", "OUTER", "INNER"]) == done.samples > 0, done.stdout
    assert done.stats["truncated"] == 0, done.stdout
