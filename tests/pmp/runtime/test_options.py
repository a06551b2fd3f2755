"""A language's frames under each option and in each output, with Debian's Python."""
import json
import os
import re
import subprocess
import time

import pytest

from hang_dumps import Dump, text_dump
from harness import PMP, assert_unharmed, build, count_with, parse_folded, pmp, run, wait_until
from languages import named
from page_driver import Browser
from recording import NO_PERF, needs_snapshots, record
from terminal import Terminal

PYTHON = named("python-debian")
MOST = ("py::<module>", "py::most", "py::work")


@pytest.fixture
def split(processes):
    target = PYTHON.start(processes, "split")
    yield target
    assert_unharmed(target)


@pytest.mark.parametrize("way", [[], [NO_PERF], ["--stops", "running"], ["--stops", "all"]],
                         ids=" ".join)
def test_a_running_thread_has_them_under_each_way_of_stopping(split, way):
    """It can block, too: for a page of its code, and too briefly for its stack to be read."""
    done = record("-p", split.pid, "-F", 499, "-d", 0.5, "--state", "running", *way)
    assert count_with(done.stacks, *MOST) and not count_with(done.stacks, "PyEval_EvalCode")
    # The last ticks' stop may not come in time, if the thread is then waiting for a CPU.
    unanswered = count_with(done.stacks, "[not stopped]", "_start")
    whole = count_with(done.stacks, "__libc_start_call_main", "py::<module>")
    assert whole + unanswered == done.samples and unanswered < 0.1 * whole, done.stdout


@pytest.mark.parametrize("way", ["auto", "running", "all"])
def test_a_thread_that_wakes_from_a_stop_is_not_taken_for_blocked(split, way):
    """Many of these 1,000 looks come straight after a stop. A few can find a true page fault."""
    done = record("-p", split.pid, "-F", 2000, "-d", 0.5, "--stops", way, "--show", "state")
    assert count_with(done.stacks, "[disk]") <= 5


@needs_snapshots
@pytest.mark.full
def test_with_no_stops_a_running_thread_is_marked_and_native(split):
    first, *others = os.sched_getaffinity(0)
    os.sched_setaffinity(split.pid, [first])
    done = record("-p", split.pid, "-d", 0.5, "--stops", "never",
                  preexec_fn=lambda: os.sched_setaffinity(0, others))
    assert done.stats["stops"] == 0 and "--stops running gives them" in done.stderr
    # While it waits for a CPU it is still, and needs no stop.
    for stack in done.stacks:
        is_marked = stack[:2] == ("[truncated]", "[not stopped]")
        assert is_marked == ("_PyEval_EvalFrameDefault" in stack) != ("py::<module>" in stack)
    assert count_with(done.stacks, "[not stopped]") > done.samples / 2


def test_blocked_threads_need_no_stop(processes):
    target = PYTHON.start(processes, "known")
    done = record("-p", target.pid, "-d", 0.2, "--stops", "never", "--show", "thread", "--frames",
                  "language", "--state", "sleeping")
    found = {stack[0]: [re.sub(r" \(.*\)$", "", frame) for frame in stack[:0:-1]]
             for stack in done.stacks}
    for name, frames in json.loads(target.greeting).items():
        assert found[name] == [function for function, *_ in frames]


def test_native_frames(split, tmp_path):
    done = record("-p", split.pid, "-d", 0.3, "--frames", "native")
    assert count_with(done.stacks, "_PyEval_EvalFrameDefault") == done.samples > 0
    assert "py::" not in done.stdout
    record("-p", split.pid, "-d", 0.3, "-o", tmp_path / "mixed.json")
    refused = pmp("collapse", tmp_path / "mixed.json", "--frames", "native", status=1)
    assert "give --frames native while recording" in refused.stderr
    assert "not one of mixed, language, native" in pmp("-p", 1, "--frames", "x", status=2).stderr


@pytest.mark.parametrize("name", ["a.json", "a.pb.gz", "a.speedscope.json", "a.folded"])
def test_each_format_keeps_them(split, tmp_path, name):
    record("-p", split.pid, "-F", 499, "-d", 0.3, "-o", tmp_path / name)
    stacks = parse_folded(pmp("collapse", tmp_path / name, "--frames", "language").stdout)
    assert stacks[MOST] and "_start" not in {stack[0] for stack in stacks}


@pytest.mark.full
def test_the_page_and_the_picture_colour_them_apart(split, tmp_path):
    page, picture = tmp_path / "a.html", tmp_path / "a.svg"
    # Time queued for a CPU has other colours.
    record("-p", split.pid, "-F", 499, "-d", 0.5, "--state", "cpu", "-o", page, "-o", picture)

    def in_picture(name):
        box = re.search(f'<title>{name} \\([^<]*</title>\\s*<rect [^>]*fill="#(\\w+)"',
                        picture.read_text())
        return bytes.fromhex(box[1])
    with Browser() as browser:
        browser.open(page.as_uri())
        for colour_of in (browser.colour_of_box, in_picture):
            (red, green, _), native = colour_of("py::most"), colour_of("_start")
            assert green > red + 40 and native[0] > native[1]
        assert "language's own frames" in browser.texts("#legend span")
        assert "language's own frames" in picture.read_text() and browser.incidents() == []


def test_lines(split):
    done = record("-p", split.pid, "-F", 499, "-d", 0.3, "--show", "line")
    assert count_with(done.stacks, "py::<module> (split.py:23)", "py::most (split.py:13)")


def test_top(split, tmp_path):
    with Terminal(tmp_path) as terminal:
        terminal.enter(f"{PMP} top -p {split.pid}")
        terminal.expect("py::work")


def test_a_wait_is_charged_to_the_programs_own_code(processes):
    target = PYTHON.start(processes, "known")
    _, groups = text_dump(target.pid, "-d", 0)
    assert any(re.match(r"1 thread in py::in_queue \(known.py:\d+\)", group) for group in groups)
    [recursion] = [group for group in groups if "py::in_recursion" in group]
    depth = sum(frame["function"] == "py::in_recursion"
                for frame in Dump(target.pid).by_name["thread in_recursion ✓"]["frames"])
    assert recursion.count("py::in_recursion") < 4 < depth
    assert f"(the same, {depth - 1} more times)" in recursion


@needs_snapshots
def test_reading_them_cuts_no_write_short(processes):
    drain = processes.start("dd", "of=/dev/null", "bs=1M", ready=False, stderr=subprocess.DEVNULL)
    target = PYTHON.start(processes, "unbuffered", stderr=drain.stdin)
    done = record("-p", target.pid, "-F", 999, "-d", 2)
    assert_unharmed(target)
    assert done.stats["disturbed"] == 0 and done.stats["stops"] > 0
    assert count_with(done.stacks, "py::send") and count_with(done.stacks, "py::make")


@needs_snapshots
def test_a_handler_that_is_new_never_gets_pmps_signal(processes):
    target = PYTHON.start(processes, "handlers")
    stops = []

    # A thread that waits for a CPU is read without a stop.
    def has_been_stopped_often():
        stops.append(record("-p", target.pid, "-F", 999, "-d", 1.5).stats["stops"])
        assert_unharmed(target)
        return sum(stops) > 20
    wait_until(has_been_stopped_often, "it has been stopped often")


@needs_snapshots
@pytest.mark.full
@pytest.mark.parametrize("rivals", [0, 1])
def test_a_short_call_is_not_charged_to_the_next_caller_of_its_frame(processes, rivals):
    """From another CPU, the call is over before pmp can ask for a stop. The stop comes after the
    next call, and there a rival gets the CPU."""
    first, *_, last = 2 * sorted(os.sched_getaffinity(0))
    for _ in range(rivals):
        PYTHON.start(processes, "split", prefix=["taskset", "-c", first])
    target = PYTHON.start(processes, "shared_call", prefix=["taskset", "-c", first])
    stacks = parse_folded(run("taskset", "-c", last, PMP, "-p", target.pid, "-F", 999, "-d", 1.5))
    in_call = count_with(stacks, "py::fill", "readv")
    assert count_with(stacks, "py::header", "py::fill", "readv") < 0.2 * in_call > 10


@needs_snapshots
def test_calls_that_follow_each_other_through_one_frame_keep_their_callers(processes):
    first, *_, last = 2 * sorted(os.sched_getaffinity(0))
    target = PYTHON.start(processes, "two_devices", prefix=["taskset", "-c", first])
    stacks = parse_folded(run("taskset", "-c", last, PMP, "-p", target.pid, "-F", 499, "-d", 2,
                              "--show", "kernel"))

    def count(caller, in_kernel):
        return sum(count for stack, count in stacks.items()
                   if caller in stack and any(in_kernel in frame for frame in stack))
    assert count("py::fill", "random") > 20 and count("py::fill", "zero") > 20
    # Until a second caller has been met, the first can get a few samples of the other.
    assert count("py::clear", "random") + count("py::scramble", "zero") < 20


@needs_snapshots
@pytest.mark.full
def test_frames_go_on_after_a_second_thread_has_execed():
    done = record("-F", 999, "--", *PYTHON.command("restarts"), 30)
    assert count_with(done.stacks, "py::last", "py::spin") > 100


@pytest.mark.parametrize("language, why", [
    ("Python", "this is 3.99"), ("Java", "does not describe itself"), ("Erlang", "no JIT"),
    ("JavaScript", "lacks their v8dbg_TaggedSize"), ("Lisp", "older than")])
def test_an_unknown_version_keeps_its_native_stack_and_says_why_once(processes, language, why):
    target = processes.start(build("languages/impostor.c", f"-D{language}", "-rdynamic"))
    if language in ("Java", "Erlang"):
        time.sleep(3.1)  # until then, it could still be starting
    done = record("-p", target.pid, "-d", 0.2)
    [said] = [line for line in done.stderr.splitlines() if "not shown" in line]
    assert said.startswith(f"pmp: {language} frames are not shown, only native ones: ")
    assert why in said and count_with(done.stacks, "main") == done.samples > 0
