"""Goroutines, Erlang processes and asyncio tasks, against what each runtime says of them."""
import itertools
import json
import re

import pytest

from hang_dumps import Dump, text_dump
from harness import assert_unharmed, build, count_with, parse_folded, pmp, wait_until
from languages import assert_calls_can_be, churn_calls, each_runtime, named, short_name
from recording import BOTH_WAYS, pmp_with_a_tick, record

pytestmark = pytest.mark.alone

ONE_OF_EACH = ("go-debian", "erlang-debian", "python-debian")


def start(runtime, processes, *words, program="tasks"):
    is_erlang = runtime.language == "erlang"
    # Stops would land in the scheduler's polls for input, outside any task.
    return runtime.start(processes, program, *["+IOs", "false"] * (is_erlang and "busy" in words),
                         arguments=["-extra"] * is_erlang + list(words))


def ask(target):
    target.stdin.write(b"\n")
    target.stdin.flush()


def answer_up_to_dot(target):
    ask(target)
    return "\n".join(iter(lambda: target.stdout.readline().decode().rstrip("\n"), "."))


def tasks_by_id(target):
    return {task["id"]: task for task in Dump(target.pid).json["processes"][0]["tasks"]}


def is_shown_by_go(function):
    return not re.match(r"runtime\.|main\.\w+\.(func|gowrap)\d+$", function)


@each_runtime("go")
def test_goroutines_are_as_in_gos_own_dump(runtime, processes):
    target = start(runtime, processes, 30)
    found = tasks_by_id(target)
    told = re.findall(r"goroutine (\d+) \[(.*?)\]:\n(.*?)(?:\n\n|\Z)",
                      answer_up_to_dot(target), re.S)
    assert ({int(number) for number, _, _ in told} ==
            {number for number, task in found.items() if not task["name"].startswith("runtime.")})
    assert len(told) == 38
    for number, reason, text in told[1:]:
        task = found[int(number)]
        frames = re.findall(r"^(\S+)\(.*\)\n\t.*:(\d+)", text, re.M)
        assert ([(frame["function"], str(frame["line"])) for frame in task["frames"]
                 if is_shown_by_go(frame["function"])] ==
                [frame for frame in frames if is_shown_by_go(frame[0])])
        assert (task["reason"], task["state"], task["truncated"]) == (reason, "sleeping", False)
        assert (task["name"], task["mailbox"]) == (frames[-1][0], None)
        assert task["started_by"] == re.search(r"created by (\S+)", text)[1]


def without_repeats(frames):
    """process_info shows a frame once where it has called itself."""
    return [frame for i, frame in enumerate(frames) if not i or frame != frames[i - 1]]


@each_runtime("erlang")
def test_erlang_processes_are_as_process_info_says(runtime, processes):
    target = start(runtime, processes, 30)
    found = tasks_by_id(target)
    told = [line.split() for line in answer_up_to_dot(target).splitlines()]
    assert {int(pid.split(".")[1]) for pid, *_ in told} == set(found)
    compared = set()
    for pid, name, status, mailbox, *frames in told:
        task = found[int(pid.split(".")[1])]
        assert task["name"] == name
        # The others may have been woken by the question, or have hibernated since.
        if "tasks:" not in "".join(frames) or status == "running":
            continue
        assert (task["reason"], task["mailbox"], task["truncated"]) == (status, int(mailbox), False)
        shown = [f"{frame['function']}@{frame['line'] or 0}" for frame in task["frames"]]
        assert without_repeats(shown) == without_repeats(frames)
        compared.add((name, status, mailbox))
    assert compared == {("tasks:worker/0", "waiting", "0"), ("tasks:worker/0", "suspended", "0"),
                        ("clogged", "waiting", "537"), ("deep-sleeper", "waiting", "0")}


@each_runtime("python")
@pytest.mark.parametrize("words", [[], ["pure"]], ids=["in-C", "in-Python"])
def test_asyncio_tasks_are_those_of_all_tasks(runtime, processes, words):
    target = start(runtime, processes, 30, *words)
    found = tasks_by_id(target)
    ask(target)
    told = {task["id"]: task for task in json.loads(target.stdout.readline())}
    assert set(found) == set(told) and len(told) == 39
    for number, task in found.items():
        frames = [[re.split("[:.]", frame["function"])[-1], frame["line"]]
                  for frame in reversed(task["frames"])]
        expected, name = told[number]["frames"], told[number]["name"]
        assert task["name"] == (expected[0][0] if name.startswith("Task-") else name)
        assert frames[:1 if task["name"] == "consume" else None] == expected
    by_name = {task["name"]: task for task in found.values()}
    assert [short_name(frame["function"]) for frame in by_name["consume"]["frames"]] == [
        *["__await__"] * len(words), "get", "numbers", "consume"]
    assert by_name["follower"]["awaits"] == by_name["diver"]["id"]
    assert {(task["name"], task["reason"]) for task in found.values()} == {
        ("main", "event"), ("diver", "sleep"), ("follower", "task"), ("take", "sleep"),
        ("take", "lock"), ("consume", "queue"), ("both", "gather"), ("nap", "sleep")}


@each_runtime(*ONE_OF_EACH)
@BOTH_WAYS
def test_each_task_has_one_sample_on_each_tick(runtime, processes, way):
    parked, word, busy, place = dict(
        go=("main.leak", "[chan receive]", "main.spin", "main.spin"),
        erlang=("tasks:worker/0", "[waiting]", "spinner", "tasks:spin/1"),
        python=("nap", "[sleep]", "spin", "py::compute"))[runtime.language]
    target = start(runtime, processes, 200, "busy")
    done = record("-p", target.pid, "--tasks", "-d", 0.6, "-F", 49, "--show", "thread,wait", *way)
    count = 202 if runtime.language == "python" else 200
    assert done.count(lambda stack: (stack[0], stack[-1]) == (parked, word)) == count * done.ticks
    assert done.count(lambda stack: stack[0] == busy) + done.stats["lost"] == done.ticks
    assert done.count(lambda stack: stack[0] == busy and place in stack[1:]) > 0.7 * done.ticks
    assert re.search(r"samples from \d+ tasks", done.stderr)
    assert_unharmed(target)


@each_runtime(*ONE_OF_EACH)
def test_no_stack_is_impossible_while_tasks_come_and_go(runtime, processes):
    target = start(runtime, processes, program="swarm")
    done = record("-p", target.pid, "--tasks", "-d", 1.5, "-F", 199, "-t")
    for stack in done.stacks:
        assert_calls_can_be(stack)
        assert "worker" in stack[0] or not churn_calls(stack), stack
        assert "other" in stack[0] or "other" not in "".join(stack), stack
    whole = done.count(lambda stack: churn_calls(stack) and "[truncated]" not in stack)
    assert whole > 0.9 * (done.count(lambda stack: "worker" in stack[0]) + done.stats["lost"])
    assert whole > 20 * done.ticks
    assert len({tuple(churn_calls(stack)) for stack in done.stacks}) >= 4
    assert_unharmed(target)


@each_runtime("python-debian")
@pytest.mark.parametrize("words", [[], ["pure"]], ids=["in-C", "in-Python"])
def test_a_task_that_blocks_its_loop_is_shown_in_its_call(runtime, processes, words):
    target = start(runtime, processes, 0, "blocking", *words)
    done = record("-p", target.pid, "--tasks", "-d", 0.3, "-t", "-s", "--thread", "^block$")
    stack = max(done.stacks, key=done.stacks.get)
    assert (stack[:2], stack[-1]) == (("block", "py::block"), "[sleeping]")
    assert done.samples == done.ticks


def await_sleep(target):
    wait_until(lambda: Dump(target.pid).threads[0]["syscall"] in ("clock_nanosleep", "pselect6"),
               "the loop is blocked")


@each_runtime("python-3.12", "python-3.13", "python-3.14t", "python-3.15")
@pytest.mark.parametrize("words", [[], ["pure"]], ids=["in-C", "in-Python"])
def test_an_eager_task_and_the_one_that_starts_it_each_have_their_stack(runtime, processes, words):
    target = start(runtime, processes, 0, "eager", *words)
    await_sleep(target)
    done = record("-p", target.pid, "--tasks", "-d", 0.3, "-t", "--thread", "^block|eager")
    assert done.samples == 2 * done.ticks
    assert done.count(lambda stack: stack[:2] == ("block", "py::block")) == done.ticks
    assert done.count(lambda stack: stack[:3] == (
        "start_eagerly", "py::start_eagerly", "py::start_eagerly.<locals>.hand_over")) == done.ticks
    tasks = {task["name"]: task for task in tasks_by_id(target).values()}
    assert tasks["start_eagerly"]["awaits"] == tasks["block"]["id"]


@each_runtime("python")
@pytest.mark.parametrize("words", [[], ["pure"]], ids=["in-C", "in-Python"])
def test_a_task_whose_future_is_done_is_runnable(runtime, processes, words):
    tasks = tasks_by_id(start(runtime, processes, 0, "woken", *words)).values()
    assert [task["name"] for task in tasks if task["reason"] == "runnable"] == ["await_bell"]


@each_runtime("go")
def test_a_mutex_is_told_from_a_wait_group(runtime, processes):
    verdict, _ = text_dump(start(runtime, processes, 0).pid, "-d", 0)
    assert "1 goroutine waits to lock a mutex in main.lock" in "".join(verdict)


@each_runtime("python-debian")
def test_each_process_has_its_own_cycle(runtime, processes):
    pids = [start(runtime, processes, 0, "cycle").pid for _ in range(2)]
    dump = json.loads(pmp("dump", "-d", 0, "--json", "-p", f"{pids[0]},{pids[1]}").stdout)
    assert [(cycle["pid"], len(cycle["ids"])) for cycle in dump["task_cycles"]] == [
        (pid, 2) for pid in pids]
    assert all(f"of pid {pid}) waits in" in dump["verdict"] for pid in pids)


@each_runtime("go-debian")
def test_tasks_of_two_processes_with_the_same_ids_are_counted_apart(runtime, processes, tmp_path):
    pids = [start(runtime, processes, 100).pid for _ in range(2)]
    done = record("-p", f"{pids[0]},{pids[1]}", "--tasks", "-d", 0.2, "-o", tmp_path / "two.json")
    count = re.search(r"from 2\d\d tasks", done.stderr)[0]
    assert count in pmp("report", tmp_path / "two.json").stdout
    record("-p", pids[0], "-d", 0.1, "-o", tmp_path / "threads.json")
    assert "two.json is of tasks and threads.json is of threads" in pmp(
        "collapse", "two.json", "threads.json", cwd=tmp_path).stderr
    for pair in itertools.permutations(["two.json", "threads.json"]):
        assert "two.json is of tasks and threads.json is of threads" in pmp(
            "diff", *pair, cwd=tmp_path).stderr
    pmp("collapse", "two.json", "-o", "two.folded", cwd=tmp_path)
    assert not pmp("diff", "two.json", "two.folded", cwd=tmp_path).stderr


@each_runtime("erlang-debian")
def test_tasks_are_chosen_by_name_id_and_state(runtime, processes):
    target = start(runtime, processes, 3)
    number = next(id for id, task in tasks_by_id(target).items() if task["name"] == "clogged")
    for choice, expected in ((["--thread", "^clogged$"], "clogged"), (["--tid", number], "clogged"),
                             (["--state", "stopped"], "tasks:worker/0")):
        done = record("-p", target.pid, "--tasks", "-d", 0.15, "-t", *choice)
        assert {stack[0]: count for stack, count in done.stacks.items()} == {expected: done.ticks}


@each_runtime("python-debian")
@pytest.mark.parametrize("name", ["tasks.json", "tasks.speedscope.json", "tasks.pb.gz"])
def test_a_saved_profile_keeps_its_tasks(runtime, processes, tmp_path, name):
    target = start(runtime, processes, 5)
    number = next(id for id, task in tasks_by_id(target).items() if task["name"] == "diver")
    done = record("-p", target.pid, "--tasks", "-d", 0.15, "-o", tmp_path / name)
    stacks = parse_folded(pmp("collapse", tmp_path / name, "--show", "tid", "--tid", number).stdout)
    assert count_with(stacks, f"diver (id {number})", "py::dive") == done.ticks
    assert "from 14 tasks" in pmp("report", tmp_path / name).stdout


@each_runtime("go-debian")
def test_the_verdict_names_a_leak_and_its_growth(runtime, processes):
    verdict, groups = text_dump(start(runtime, processes, 500, "grow").pid, "-d", 0.5)
    assert re.fullmatch(r"\d+ goroutines wait to receive from a channel in main.leak "
                        r"\(tasks.go:\d+\), started by main.serve; \d+ more than 0.5 s before.",
                        verdict[0])
    assert "from a nil channel in main.forget" in verdict[1]
    assert "main.leak" in groups[0] and "bgsweep" not in "".join(groups)


@each_runtime("erlang-debian")
def test_the_verdict_names_a_long_mailbox(runtime, processes):
    verdict, groups = text_dump(start(runtime, processes, 3).pid, "-d", 0)
    assert re.match(r"clogged \(id \d+\) has 537 messages in its mailbox", verdict[0])
    assert "erts_" not in "".join(verdict) and "537 for clogged" in groups[0]


@each_runtime("python-debian")
def test_tasks_that_await_each_other_are_likely_deadlocked(runtime, processes):
    verdict, _ = text_dump(start(runtime, processes, 0, "cycle").pid, "-d", 0)
    assert verdict[0] == "Likely deadlock: 2 asyncio tasks await each other."
    assert sorted(line.split()[0] for line in verdict[1:3]) == ["egg", "hen"]


def test_a_program_without_tasks_is_told_so(processes):
    target = processes.start(build("crowded.c"), 0, 1)
    done = pmp_with_a_tick("-p", target.pid, "--tasks", "-d", 0.15)
    assert "there were no goroutines, Erlang processes or asyncio tasks" in done.stderr


@pytest.mark.full
@pytest.mark.runtimes
@pytest.mark.parametrize("name, program, words", [
    ("go-1.26", "swarm", []), ("go-1.26", "server", []),
    ("erlang-29", "swarm", []), ("python-3.15", "swarm", []),
    ("python-debian", "locks", ["busy"]), ("java-25", "locks", ["busy"])])
def test_no_false_alarm_in_200_dumps_of_a_busy_program(processes, name, program, words):
    target = start(named(name), processes, *words, program=program)
    for turn in range(200):
        dump = Dump(target.pid, duration=0.05 * (turn % 2))
        assert "stuck" not in dump.verdict and not dump.json["likely_deadlocks"]
    assert_unharmed(target)
