"""A core gives the stacks, owners and deadlocks of the live process, and the frames of gdb."""
import os
import re
import signal
import subprocess

import pytest

from cores import (BOTH_WRITERS, assert_same, dumping_in, gcore, is_core, needs_kernel_cores,
                   stacks, take_core)
from hang_dumps import Dump, FileDump, settle, settle_with_child, tids_by_name
from harness import CPU, build, children, pmp, read_line, run, wait_until, without_relays
from languages import each_runtime
from tracing_rights import needs_user_namespaces

# scene: its threads, and whether it is a deadlock
LOCKS = {
    "cycle": (3, True), "cycle recursive": (3, True), "cycle robust": (3, True),
    "cycle shared": (3, True), "cycle write": (3, True), "cycle stdio": (3, True),
    "cycle join": (3, True), "cycle inherit": (3, True), "cycle timed": (3, False),
    "self": (1, True), "abandoned": (2, True), "convoy normal": (33, False), "chain": (8, False),
    "readers": (1, False), "lookalike": (1, False),
}


def start_locks(processes, folder, scene, program=None):
    target = processes.start(program or build("locks.c"), *scene.split(), **dumping_in(folder))
    if scene == "abandoned":
        wait_until(lambda: "waiter" in tids_by_name(target.pid), "the waiter starts")
    settle(target.pid, threads=LOCKS[scene][0])
    return target


def compare(writer, target, folder, status=0, **options):
    live = Dump(target.pid, status=status)
    core = FileDump(take_core(writer, target, folder, **options), status=status)
    assert_same(live, core)
    return live, core


@pytest.mark.parametrize("writer, scene", [
    *(pytest.param("kernel", scene, marks=needs_kernel_cores) for scene in LOCKS),
    ("gcore", "cycle"), ("gcore", "cycle timed"), ("gcore", "chain")])
def test_locks(processes, tmp_path, writer, scene):
    target = start_locks(processes, tmp_path, scene)
    live, core = compare(writer, target, tmp_path, status=3 * LOCKS[scene][1])
    assert not any(truncated for truncated, _ in stacks(core).values())
    assert core.warnings == ""
    variable = re.compile(r"mutex \w+_lock")
    assert variable.findall(core.verdict) == variable.findall(live.verdict)


@BOTH_WRITERS
@pytest.mark.parametrize("flags", ["-static -s", "-fuse-ld=lld", "-no-pie -Wl,--build-id=none"])
def test_other_ways_of_linking(processes, tmp_path, writer, flags):
    target = start_locks(processes, tmp_path, "cycle", build("locks.c", *flags.split()))
    _, core = compare(writer, target, tmp_path, status=3)
    assert not any(truncated for truncated, _ in stacks(core).values())
    assert ("locks has no build id" in core.warnings) == ("none" in flags)


# name: the kind of its wait, and how the detail ends
WAITS = {
    "sleep": ("sleep", "for a sleep to end"), "poll": ("poll", r"events on descriptor \d+"),
    "select": ("poll", r"descriptor \d+"), "epoll": ("poll", "for events"),
    "accept": ("accept", r"to descriptor \d+"), "recv": ("file", r"read from descriptor \d+"),
    "connect": ("connect", "Unix socket full"), "fifo": ("file", "in openat on odd.*fifo"),
    "condition": ("condition", r"0x\w+"), "semaphore": ("semaphore", "tickets.*"),
    "barrier": ("barrier", r"0x\w+"), "once": ("once", "once.*"),
    "signal": ("signal", "for a signal"), "child": ("child", "for a child"),
}


@BOTH_WRITERS
def test_waits_are_told_as_far_as_a_core_can(processes, tmp_path, writer):
    target = processes.start(build("waits.c"), *WAITS, **dumping_in(tmp_path))
    settle(target.pid, threads=len(WAITS))
    live, core = compare(writer, target, tmp_path)
    by_tid = {thread["tid"]: thread for thread in core.threads}
    for name, (kind, detail) in WAITS.items():
        before = live.by_name[name]
        thread = by_tid[before["tid"]]
        assert (thread["syscall"], thread["state"]) == (before["syscall"], "sleeping")
        assert (thread["wait"]["kind"], thread["progress"]) == (kind, None), name
        assert re.search(detail + "$", thread["wait"]["detail"]), name
        assert thread["wait"]["holders"] == []
        assert [socket["address"] for socket in thread["wait"]["sockets"]] == ["full"] * (
            name == "connect")
        assert thread["wait"]["timeout_s"] == (500 if thread["syscall"] == "poll" else None)
        assert (thread["name"] is None) == (thread["tid"] != target.pid)
    assert (core.json["core"], core.json["time"], core.json["host"]) == (True, None, None)


@needs_kernel_cores
def test_a_write_that_is_half_done_is_a_wait(processes, tmp_path):
    target = processes.start("/usr/bin/python3", "-uc",
                             "import os; print(); os.write(os.pipe()[1], bytes(1 << 20))",
                             **dumping_in(tmp_path))
    settle(target.pid)
    wait = FileDump(take_core("kernel", target, tmp_path)).threads[0]["wait"]
    descriptor = r"descriptor \d" if CPU == "x86_64" else "a descriptor"
    assert re.fullmatch(f"waits to write to {descriptor}", wait["detail"])


@BOTH_WRITERS
def test_frames_are_those_of_gdb_and_eu_stack(processes, tmp_path, writer):
    program = build("locks.c")
    core = take_core(writer, start_locks(processes, tmp_path, "chain"), tmp_path)
    own = {thread["tid"]: thread["frames"] for thread in FileDump(core).threads}
    assert any(frame["inlined"] for frames in own.values() for frame in frames)
    text = run("gdb", "-nx", "-batch", "-ex", "set backtrace past-main", "-ex",
               "set debug entry-values 0", "-ex", "thread apply all bt", program, core)
    # With some CPUs, gdb warns of each thread's vector registers.
    text = re.sub(r"^warning: .*\n", "", text, flags=re.M)
    by_gdb = {int(tid): re.findall(r"^#.* at (?:\S*/)?(\S+:\d+)$", frames, re.M) for tid, frames in
              re.findall(r"^Thread .*LWP (\d+)\)\):\n((?:#.*\n)+)", text, re.M)}
    text = without_relays(run("eu-stack", "-i", "--core", core, "-e", program))
    by_elfutils = {int(tid): re.findall(r"^#\d+ +\S+ (\S+)", frames, re.M) for tid, frames in
                   re.findall(r"^TID (\d+):\n((?:#.*\n)+)", text, re.M)}
    assert set(own) == set(by_gdb) == set(by_elfutils)
    for tid, frames in own.items():
        places = [f"{frame['file'].split('/')[-1]}:{frame['line']}" for frame in frames
                  if frame["line"]]
        # gdb looks the innermost line up after the system call's instruction, and adds the frames
        # of tail calls.
        rest = iter(by_gdb[tid][1:])
        assert all(place in rest for place in places[1:]), (places, by_gdb[tid])
        assert len(frames) == len(by_elfutils[tid])
        assert all(frame["function"] == name for frame, name in zip(frames, by_elfutils[tid])
                   if frame["module"] == "locks")


@needs_user_namespaces
def test_gcore_from_outside_a_pid_namespace(processes, tmp_path):
    outer = processes.start("unshare", "--user", "--map-root-user", "--pid", "--fork",
                            build("locks.c"), "chain")
    pid, = children(outer.pid)
    settle(pid, threads=8)
    assert_same(Dump(pid), FileDump(gcore(pid, tmp_path / "core")))


@needs_kernel_cores
def test_the_owner_of_a_shared_lock_may_be_in_another_process(processes, tmp_path):
    target = processes.start(build("locks.c"), "two_processes", "shared", with_children=True,
                             **dumping_in(tmp_path))
    settle_with_child(target.pid)
    core = FileDump(take_core("kernel", target, tmp_path))
    assert "or is out of pmp's sight" in core.verdict


@pytest.mark.parametrize("scene", ["mutex", "semaphore"])
def test_a_thread_that_is_woken_after_gdb_has_stopped_it(processes, tmp_path, scene):
    target = processes.start(build("handover.c"), scene)
    settle(target.pid, threads=2)
    target.stdin.write(b".")
    target.stdin.flush()
    assert read_line(target) == "ready"
    settle(target.pid, threads=2)
    core = FileDump(gcore(target.pid, tmp_path / "core"))
    assert [thread["wait"]["kind"] for thread in core.threads].count("semaphore") == (
        1 + (scene == "semaphore"))
    assert "Every thread waits" not in core.verdict
    assert ("Possibly stuck" in core.verdict) == (scene == "mutex")


@needs_kernel_cores
def test_the_child_of_vfork_waits_for_its_parents_lock(processes, tmp_path):
    target = processes.start(build("only_slow.c"), "vfork_child", with_children=True,
                             **dumping_in(tmp_path))
    [child] = wait_until(lambda: children(target.pid), "it forks")
    settle(child)
    os.kill(child, signal.SIGABRT)
    wait_until(lambda: child not in children(target.pid), "its parent has seen it die")
    [core] = filter(is_core, tmp_path.iterdir())
    assert "or is out of pmp's sight" in FileDump(core).verdict


@needs_kernel_cores
def test_the_parent_of_vfork_waits(processes, tmp_path):
    target = processes.start(build("waits.c"), "sleep", "vfork", **dumping_in(tmp_path))
    wait_until(lambda: children(target.pid), "it forks")
    settle(target.pid, threads=2, in_d_state=1)
    core = FileDump(take_core("kernel", target, tmp_path))
    assert sorted(thread["wait"]["kind"] for thread in core.threads) == ["child", "sleep"]


@needs_kernel_cores
def test_a_deadlock_that_a_handler_could_end_says_so(processes, tmp_path):
    core = take_core("kernel", start_locks(processes, tmp_path, "self"), tmp_path)
    assert "unless a signal's handler would have ended that" in pmp("dump", core, status=3).stdout


@needs_kernel_cores
@each_runtime("python")
@pytest.mark.parametrize("scene, status", [("rlock", 3), ("lock", 0)])
def test_python_locks(runtime, processes, tmp_path, scene, status):
    target = runtime.start(processes, "locks", arguments=[scene], **dumping_in(tmp_path))
    settle(target.pid, threads=3)
    live = FileDump("-p", target.pid, "-d", 0, status=status, is_likely=not status)
    core = FileDump(take_core("kernel", target, tmp_path), status=status, is_likely=not status)
    assert_same(live, core)
    assert set(core.by_name) == {"MainThread", "left", "right"}


def dump_large_core(target, folder, number=signal.SIGABRT, status=0):
    core = take_core("kernel", target, folder, number)
    dump = FileDump(core, status=status)
    core.unlink()
    return dump


def with_language(dump, language):
    return {tid: stack for tid, stack in stacks(dump).items()
            if any(frame["language"] == language for frame in stack[1])}


@needs_kernel_cores
@each_runtime("java")
def test_java_monitors(runtime, processes, tmp_path):
    target = runtime.start(processes, "locks", "-Xmx32m", arguments=["cycle"],
                           **dumping_in(tmp_path))
    settle(target.pid, threads=None)
    live = Dump(target.pid, status=3)
    core = dump_large_core(target, tmp_path, status=3)
    assert core.deadlocks == live.deadlocks

    # A thread that waits for a monitor may wake to look at it again.
    def java_frames(dump, name):
        return [frame for frame in stacks(dump)[live.by_name[name]["tid"]][1] if frame["language"]]
    for name in "first", "second", "third", "late":
        assert java_frames(core, name) == java_frames(live, name) != []
    assert re.search(r"1 more thread is stuck behind that\. Of \d+ threads", core.verdict)


def parked(dump, but_for=None):
    return {task["id"]: task for task in dump.json["processes"][0]["tasks"]
            if task["state"] == "sleeping" and task["reason"] != but_for
            and not task["name"].startswith("runtime.")}


@needs_kernel_cores
@each_runtime("go", "python-debian", "python-3.15", "erlang")
def test_tasks(runtime, processes, tmp_path):
    target = runtime.start(processes, "tasks", prefix=["env", "GOTRACEBACK=crash"],
                           arguments=["-extra"] * (runtime.language == "erlang") + [30],
                           stderr=subprocess.DEVNULL, **dumping_in(tmp_path))
    settle(target.pid, threads=None)
    live = Dump(target.pid)
    core = dump_large_core(target, tmp_path)
    # As Go dies, it has every thread leave its system call for a signal's handler.
    assert parked(core, "syscall") == parked(live, "syscall") and len(parked(core)) > 5


@each_runtime("go-debian")
def test_go_under_gcore(runtime, processes, tmp_path):
    target = runtime.start(processes, "tasks", arguments=[30])
    settle(target.pid, threads=None)
    live = Dump(target.pid)
    core = FileDump(gcore(target.pid, tmp_path / "core"))
    (tmp_path / "core").unlink()
    assert parked(core) == parked(live)
    assert core.verdict.startswith("30 goroutines wait to receive from a channel in main.leak")


@needs_kernel_cores
@each_runtime("java", "python", "node", "sbcl")
def test_known_stacks(runtime, processes, tmp_path):
    flags = ["-Xmx32m"] * (runtime.language == "java")
    target = runtime.start(processes, "known", *flags, **dumping_in(tmp_path))
    language = dict(node="javascript", sbcl="lisp").get(runtime.language, runtime.language)
    settle(target.pid, threads=None)
    live = with_language(Dump(target.pid), language)
    core = dump_large_core(target, tmp_path, signal.SIGXCPU)
    assert with_language(core, language) == live != {}
