"""pmp dump -o: showing a saved dump again, naming it later, and comparing two."""
import json
import os
import re
import shutil
import signal
import time

import pytest

from cores import await_core, dumping_in, gcore, needs_kernel_cores
from hang_dumps import Dump, FileDump, settle, tids_by_name
from harness import Processes, build, children, parse_folded, pmp, read_line, run, wait_until
from languages import each_runtime, named
from tracing_rights import needs_user_namespaces


def assert_shown_again(pid, folder, *args, status=0):
    """In text and in JSON, the saved dump gives all that the live one gave."""
    saved, text = folder / "hang.json", folder / "hang.txt"
    live = pmp("dump", "-p", pid, "--json", "-o", saved, "-o", text, *args, status=status)
    assert pmp("dump", saved, "--json", status=status).stdout == live.stdout
    assert pmp("dump", saved, status=status).stdout == text.read_text()
    pmp("dump", saved, "-o", folder / "again.json.gz", status=status)
    assert pmp("dump", folder / "again.json.gz", "--json", status=status).stdout == live.stdout
    return json.loads(live.stdout)


def start_locks(processes, *scene, threads=3, program=None):
    target = processes.start(program or build("locks.c"), *scene)
    settle(target.pid, threads=threads)
    return target


@pytest.mark.parametrize("scene, threads, status", [
    ("cycle", 3, 3), ("cycle inherit", 3, 3), ("cycle timed", 3, 0), ("chain", 8, 0),
    ("readers", 1, 0)])
def test_locks_are_shown_again(processes, tmp_path, scene, threads, status):
    target = start_locks(processes, *scene.split(), threads=threads)
    assert_shown_again(target.pid, tmp_path, "-d", "100ms", status=status)


def test_every_kind_of_wait_is_shown_again(processes, tmp_path):
    names = ("sleep poll select epoll accept recv connect fifo terminal condition semaphore "
             "barrier once signal child vfork").split()
    target = processes.start(build("waits.c"), *names, cwd=tmp_path)
    settle(target.pid, threads=len(names), in_d_state=1)
    assert_shown_again(target.pid, tmp_path, "-d", 0)


def test_work_and_other_processes_are_shown_again(processes, steady, tmp_path):
    found = assert_shown_again(steady.pid, tmp_path, "-d", "300ms")
    assert {thread["progress"] for thread in found["processes"][0]["threads"]} > {"blocked"}
    shell = processes.start("bash", "-c", "echo; sleep 500 | cat", with_children=True)
    wait_until(lambda: len(children(shell.pid)) == 2, "the pipeline has started")
    settle(shell.pid, *children(shell.pid), threads=3)
    assert len(assert_shown_again(shell.pid, tmp_path, "-d", 0)["processes"]) > 1


@each_runtime("go-debian", "erlang-debian", "python-debian")
def test_tasks_are_shown_again(runtime, processes, tmp_path):
    target = runtime.start(processes, "tasks",
                           arguments=["-extra"] * (runtime.language == "erlang") + [30])
    assert assert_shown_again(target.pid, tmp_path, "-d", "200ms")["processes"][0]["tasks"]


@each_runtime("python-debian", "java-25")
def test_a_languages_locks_are_shown_again(runtime, processes, tmp_path):
    scene = "rlock" if runtime.language == "python" else "cycle"
    target = runtime.start(processes, "locks", arguments=[scene])
    settle(target.pid, threads=None)
    assert_shown_again(target.pid, tmp_path, "-d", "100ms", status=3)


def test_it_has_its_time_host_and_kernel(processes, tmp_path):
    target, saved = start_locks(processes, "cycle"), tmp_path / "hang.json"
    before = time.strftime("%FT%T", time.gmtime())
    done = pmp("dump", "-p", target.pid, "-d", 0, "-o", saved, status=3)
    assert done.stderr == f"pmp: wrote {saved}; pmp dump {saved} shows it again\n"
    assert done.stdout.startswith("Deadlock") and "\n\n" not in done.stdout
    for found in json.loads(saved.read_text()), FileDump(saved, status=3).json:
        assert (found["host"], found["kernel"]) == (os.uname().nodename, os.uname().release)
        assert before <= found["time"][:19] <= time.strftime("%FT%T", time.gmtime())
        assert found["verdict"].startswith("Deadlock")
    assert re.search(rf"\nTaken on \S+ at \S+ UTC on {re.escape(os.uname().nodename)} \(Linux ",
                     pmp("dump", saved, status=3).stdout)
    assert sum(parse_folded(pmp("collapse", saved).stdout).values()) == 3
    assert pmp("dump", saved, "--thread", "left", status=3).stdout.count("\n1 thread in") == 1


def test_a_file_that_cannot_be_written_loses_nothing(processes, tmp_path):
    target = start_locks(processes, "cycle")
    assert "No such file" in pmp("dump", "-p", target.pid, "-o", tmp_path / "no/hang.json",
                                 status=1).stderr
    done = pmp("dump", "-p", target.pid, "-d", 0, "-o", "/dev/full", status=1)
    assert "No space left" in done.stderr and "pthread_mutex_lock" in done.stdout


def test_no_commands_keeps_a_secret_out_of_the_file(processes, tmp_path):
    target = start_locks(processes, "cycle", "normal", "--password=swordfish")
    for arguments in [], ["--no-commands"]:
        pmp("dump", "-p", target.pid, "-d", "50ms", "-o", tmp_path / "a.json", *arguments, status=3)
        assert ("swordfish" in (tmp_path / "a.json").read_text()) == (not arguments)


def test_frames_and_locks_are_named_later(processes, tmp_path):
    whole, saved = build("locks.c"), tmp_path / "hang.json"
    run("strip", "-o", tmp_path / "locks", whole)
    target = start_locks(processes, "cycle", program=tmp_path / "locks")
    pmp("dump", "-p", target.pid, "-d", "100ms", "-o", saved, status=3)
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", whole, tmp_path / "debug/locks.debug")
    at_once = FileDump("-p", target.pid, "-d", "100ms", "--debug-dir", tmp_path / "debug", status=3)
    (tmp_path / "locks").unlink()
    assert "first_lock" not in FileDump(saved, status=3).verdict
    later = FileDump(saved, "--debug-dir", tmp_path / "debug", status=3)
    assert re.search(r"in take \(locks.c:\d+\) for mutex first_lock", later.verdict)
    assert later.threads == at_once.threads
    renamed = shutil.copy(whole, tmp_path / "unstripped")
    by_exe = FileDump(saved, "--exe", renamed, status=3)
    assert (by_exe.threads, by_exe.warnings) == (at_once.threads, "")
    shutil.copy(build("locks.c", "-O1"), tmp_path / "debug/locks.debug")
    assert "take" not in FileDump(saved, "--debug-dir", tmp_path / "debug", status=3).verdict


@pytest.fixture(scope="module")
def saved_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "hang.json"
    with Processes() as processes:
        pmp("dump", "-p", start_locks(processes, "cycle").pid, "-d", 0, "-o", path, status=3)
    return path.read_text()


def test_other_tools_may_rewrite_it_and_later_releases_add_to_it(saved_text):
    document = json.loads(saved_text)
    document["threads"][0]["new"] = document["a_new_one"] = {"x": [1]}
    assert (pmp("dump", "-", input=json.dumps(document, indent=1, sort_keys=True), status=3).stdout
            == pmp("dump", "-", input=saved_text, status=3).stdout)


@pytest.mark.parametrize("pattern, replacement, message", [
    ('"pmp_dump":1', '"pmp_dump":2', "a newer pmp saved this dump"),
    ('"kind":"mutex"', '"kind":"latch"', 'no value that pmp knows for "kind"'),
    ('"kind":"mutex"', '"kind":"sleep"', "does not fit its object"),
    (r'"stack":\d+', '"stack":9999', 'no value that pmp knows for "stack"'),
    (r'"tid":\d+,"name"', '"tid":5,"name"', "has no tid of its own"),
    ('"threads":', '"thread":', 'lacks its list "threads"'),
    (r".{20}\n", "", "line 1"),
])
def test_a_damaged_one_is_refused_with_the_reason(saved_text, pattern, replacement, message):
    done = pmp("dump", "-", input=re.sub(pattern, replacement, saved_text), status=1)
    assert message in done.stderr and done.stdout == ""


def test_text_in_it_stays_text(saved_text):
    hostile = re.sub(r'"(name|host|command|variable)":"', r'\g<0>\\u001b[31m\\n', saved_text)
    assert "\033" not in pmp("dump", "-", input=hostile, status=3).stdout


def save(pid, path):
    pmp("dump", "-p", pid, "-d", 0, "-o", path)
    return path


def test_two_dumps_show_which_threads_have_not_moved(processes, tmp_path):
    target = processes.start(build("moves.c"))
    settle(target.pid, threads=5)
    before = tids_by_name(target.pid)
    first_core = gcore(target.pid, tmp_path / "1.core")
    settle(target.pid, threads=5)
    first = save(target.pid, tmp_path / "1.json")
    target.stdin.write(b".")
    target.stdin.flush()
    assert read_line(target) == "ready"
    settle(target.pid, threads=5)
    second = save(target.pid, tmp_path / "2.json")
    second_core = gcore(target.pid, tmp_path / "2.core")
    tids = tids_by_name(target.pid)
    expected = dict(stuck="not_run", returns="same_place", goes_on="moved", moves="moved",
                    late="new")

    dump = FileDump(first, second)
    assert {name: thread["since"] for name, thread in dump.by_name.items()} == expected
    assert dump.json["earlier"] == {"time": FileDump(first).json["time"], "ended": [before["ends"]]}
    assert re.match(r"In the \S+ s since the earlier dump: 1 thread has not run, 1 is in the same "
                    r"place, 2 have moved, 1 is new, 1 has ended\.", dump.verdict)
    assert re.search(rf"stuck \(tid {tids['stuck']}\) in stuck \S+ has not run", dump.verdict)
    assert FileDump(second, first).json == dump.json
    assert re.search(r"1 thread in stuck \S+: blocked, has not run\n",
                     pmp("dump", first, second).stdout)

    # A core does not say whether a thread has run.
    expected = {tids[name]: since.replace("not_run", "same_place")
                for name, since in expected.items()}
    for pair in (first_core, second_core), (first, second_core), (first_core, second):
        assert {thread["tid"]: thread["since"] for thread in FileDump(*pair).threads} == expected


def test_a_thread_that_keeps_its_cpu_has_run(steady, tmp_path):
    dump = FileDump(save(steady.pid, tmp_path / "1.json"), save(steady.pid, tmp_path / "2.json"))
    [busy] = [thread for thread in dump.threads if thread["state"] == "running"]
    assert busy["since"] != "not_run"
    assert [thread["since"] for thread in dump.threads].count("not_run") == 6


def test_dumps_of_two_processes_are_not_compared(processes, tmp_path):
    paths = [save(start_locks(processes, "readers", threads=1).pid, tmp_path / f"{n}.json")
             for n in (1, 2)]
    assert "they are not of one process" in pmp("dump", *paths, status=1).stderr
    # A pid comes again, as 1 does in each container.
    pids = [json.loads(path.read_text())["processes"][0]["pid"] for path in paths]
    paths[1].write_text(paths[1].read_text().replace(f'id":{pids[1]}', f'id":{pids[0]}'))
    assert f"and another locks (pid {pids[0]})" in pmp("dump", *paths, status=1).stderr


def test_one_dump_is_not_compared_with_itself(steady, tmp_path):
    first = save(steady.pid, tmp_path / "1.json")
    copy = shutil.copy(first, tmp_path / "2.json")
    assert "are of one moment" in pmp("dump", first, copy, status=2).stderr


def movements(*files, status=0):
    return [thread["since"] for thread in FileDump(*files, status=status).threads]


def test_truncated_stacks_are_not_called_the_same(processes, tmp_path):
    program = shutil.copy(build("locks.c"), tmp_path)
    target = start_locks(processes, "cycle", program=program)
    cores = [gcore(target.pid, tmp_path / name) for name in "ab"]
    assert movements(*cores, status=3) == ["same_place"] * 3
    os.unlink(program)
    assert movements(*cores, status=3) == [None] * 3


def test_native_frames_are_not_held_against_a_languages(processes, tmp_path):
    target = named("python-debian").start(processes, "locks", arguments=["rlock"])
    settle(target.pid, threads=3)
    pmp("dump", "-p", target.pid, "-d", 0, "--frames", "native", "-o", tmp_path / "1.json")
    assert movements(tmp_path / "1.json", gcore(target.pid, tmp_path / "2"), status=3) == [None] * 3


def test_taking_turns_with_the_gil_is_no_move(processes, tmp_path):
    target = processes.start("/usr/bin/python3", "-uc", """import threading
def spin(barrier=threading.Barrier(2, print)):
    barrier.wait()
    while True: pass
threading.Thread(target=spin).start()
spin()""")

    def places():
        return [next((frame["function"] for frame in thread["frames"] if frame["language"]), None)
                for thread in Dump(target.pid).threads]
    wait_until(lambda: places() == ["py::spin"] * 2, "both spin")
    files, found = [save(target.pid, tmp_path / "0.json")], []

    # A thread that is caught as the GIL changes hands has no whole stack, and so no answer.
    def has_answers():
        files.append(save(target.pid, tmp_path / f"{len(files)}.json"))
        found.extend(filter(None, movements(*files[-2:])))
        return len(found) >= 10
    wait_until(has_answers, "ten comparisons have had an answer")
    assert "moved" not in found and "same_place" in found


def test_a_thread_that_is_stopped_in_its_own_code_stays_there(steady, tmp_path):
    steady.send_signal(signal.SIGSTOP)
    settle(steady.pid, threads=7)
    files = save(steady.pid, tmp_path / "1.json"), gcore(steady.pid, tmp_path / "2")
    steady.send_signal(signal.SIGCONT)
    assert "moved" not in movements(*files)


@needs_kernel_cores
@needs_user_namespaces
def test_a_container_has_other_ids_in_its_core(processes, tmp_path):
    """Without address randomisation, two of them differ in little but their random bytes."""
    def dump_and_core(folder):
        folder.mkdir()
        outer = processes.start("unshare", "--map-root-user", "--pid", "--fork", "setarch", "-R",
                                "sh", "-c", '"$0" cycle; exit 1', build("locks.c"),
                                **dumping_in(folder))
        [pid] = children(*children(outer.pid))
        settle(pid, threads=3)
        pmp("dump", "-p", pid, "-d", 0, "-o", folder / "live.json", status=3)
        os.kill(pid, signal.SIGABRT)
        return folder / "live.json", await_core(outer, folder)
    live, core = dump_and_core(tmp_path / "a")
    assert movements(live, core, status=3) == ["same_place"] * 3
    assert FileDump(core, live, status=3).verdict.startswith("Crash: ")
    other_live, other_core = dump_and_core(tmp_path / "b")
    for pair in (core, other_core), (live, other_live):
        assert "they are not of one process" in pmp("dump", *pair, status=1).stderr
