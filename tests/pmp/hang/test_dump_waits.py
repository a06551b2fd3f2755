"""pmp dump: each kind of wait in words, what threads did meanwhile, and the command itself."""
import fcntl
import json
import os
import re
import signal
import struct
import subprocess

import pytest

from hang_dumps import Dump, attach_gdb_once, settle, text_dump, tids_by_name
from harness import (CPU, EPOLL_WAIT, PMP, ROOT, Processes, assert_unharmed, build, children,
                     is_in_call, pmp, run, wait_until)
from recording import HAS_SNAPSHOTS, needs_root
from tracing_rights import needs_user_namespaces

POLL, PAUSE = ("poll", "pause") if CPU == "x86_64" else ("ppoll", "ppoll")
# name: kind, system call, timeout, a pattern for the detail
WAITS = {
    "sleep": ("sleep", "clock_nanosleep", 500, "for a sleep to end"),
    "poll": ("poll", POLL, 500, "for events on Unix socket polled"),
    "select": ("poll", "pselect6", 500, r"for events on pipe:\[\d+\].*"),
    "epoll": ("poll", EPOLL_WAIT, None, "for events on Unix socket epolled"),
    "accept": ("accept", "accept", None, r"for a connection to TCP 127\.0\.0\.1:\d+"),
    "recv": ("socket", "recvfrom", None, r"to read from TCP 127.0.0.1:\d+ -> 127.0.0.1:{port} "
             r"\(established; the other end is .*, which has not accepted it\)"),
    "connect": ("connect", "connect", None, "to connect to Unix socket full"),
    "fifo": ("fifo_open", "openat", None,
             r"to open FIFO {folder}/odd  \[31mfifo for reading: nobody has it open for writing"),
    "terminal": ("file", "read", None, r"to read from /dev/pts/\d+"),
    "condition": ("condition", "futex", 500, "for the condition variable at 0x[0-9a-f]+"),
    "semaphore": ("semaphore", "futex", None, "for semaphore tickets.*"),
    "barrier": ("barrier", "futex", None, "for the barrier at 0x[0-9a-f]+"),
    "once": ("once", "futex", None, "for one-time initialisation once.*"),
    "signal": ("signal", PAUSE, None, "for a signal"),
    "child": ("child", "wait4", None, r"for its child sleep \(pid \d+\)"),
}


def start(processes, folder, *names):
    target = processes.start(build("waits.c"), *names, cwd=folder)
    if "vfork" in names:
        wait_until(lambda: children(target.pid), "it forks")
    settle(target.pid, threads=len(names), in_d_state=names.count("vfork"))
    return target


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """Dumps from before and after a debugger's visit, and what the details should hold."""
    folder = tmp_path_factory.mktemp("waits")
    with Processes() as processes:
        target = start(processes, folder, *WAITS)
        settle(target.pid, *children(target.pid), threads=len(WAITS) + 2)
        facts = {"folder": folder, "port": (folder / "port").read_text()}
        before = Dump(target.pid)
        assert_unharmed(target)
        attach_gdb_once(target.pid)
        settle(target.pid, threads=len(WAITS))
        assert is_in_call(target.pid, "restart_syscall"), "the sleep should now read so"
        return before, Dump(target.pid), facts


@pytest.mark.parametrize("name", WAITS)
def test_each_wait_is_put_in_words(waiting, name):
    kind, call, timeout, detail = WAITS[name]
    *dumps, facts = waiting
    for dump in dumps:
        thread = dump.by_name[name]
        wait = thread["wait"]
        assert (wait["kind"], thread["syscall"], thread["state"]) == (kind, call, "sleeping")
        assert wait["timeout_s"] == (timeout and pytest.approx(timeout, abs=100))
        assert re.fullmatch("waits " + detail.format(**facts), wait["detail"])
        own = next(frame for frame in thread["frames"] if frame["function"] == f"in_{name}")
        assert own["file"].endswith("waits.c") and own["line"] and own["module"] == "waits"
        assert not thread["truncated"]


def test_the_child_is_the_one_waited_for(waiting):
    dump = waiting[0]
    holder, = dump.by_name["child"]["wait"]["holders"]
    commands = {process["pid"]: process["command"] for process in dump.json["processes"]}
    assert commands[holder["pid"]] == "sleep 501"


def test_the_manual_lists_every_kind():
    kinds = re.findall(r'\[WAITS_\w+\] = \{"(\w+)"', (ROOT / "pmp/hang/wait.c").read_text())
    manual = (ROOT / "docs/hangs.md").read_text()
    assert kinds and not [kind for kind in kinds if f"| `{kind}` |" not in manual]


def test_names_stay_text(processes, tmp_path):
    verdict, groups = text_dump(start(processes, tmp_path, "fifo").pid, "-d", 0)
    assert "odd  [31mfifo for reading" in verdict[0] and "odd  [31mfifo" in groups[0]


@pytest.mark.parametrize("name", ["flock", "posix_lock", "ofd_lock"])
def test_holder_of_a_file_lock(processes, tmp_path, name):
    (tmp_path / "locked").touch()
    os.link(tmp_path / "locked", tmp_path / "alias")
    script = ("import fcntl, struct, sys, time; file = open(sys.argv[1], 'r+'); {}; "
              "print(flush=True); time.sleep(500)")

    def hold(path, start):
        command = fcntl.F_OFD_SETLK if name == "ofd_lock" else fcntl.F_SETLK
        take = f"fcntl.fcntl(file, {command}, struct.pack('hhqqq', 1, 0, {start}, 5, 0))"
        take = "fcntl.flock(file, 2)" if name == "flock" and not start else take
        return processes.start("/usr/bin/python3", "-c", script.format(take), path, cwd=tmp_path)
    hold("locked", 100)
    holder = hold("alias" if name == "flock" else "locked", 0)
    dump = Dump(start(processes, tmp_path, name).pid)
    assert dump.threads[0]["wait"]["kind"] == "file_lock"
    assert dump.threads[0]["wait"]["holders"] == [{"pid": holder.pid, "tid": holder.pid}]
    assert f"a lock on {tmp_path}/locked held by python3 (pid {holder.pid}: /usr/" in dump.verdict


def hold_every_lock(processes, tmp_path):
    with open(tmp_path / "locked", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqq", fcntl.F_WRLCK, 0, 0, 0, 0))
        return processes.start("sleep", 500, ready=False, stdin=file)


@pytest.mark.parametrize("name", ["flock", "posix_lock", "ofd_lock"])
def test_each_waiter_in_a_queue_for_a_file_lock_has_the_holder(processes, tmp_path, name):
    """Before Linux 5.13, /proc/locks lists only the first."""
    holder = hold_every_lock(processes, tmp_path)
    for waiter in [start(processes, tmp_path, name) for _ in range(3)]:
        wait = Dump(waiter.pid).threads[0]["wait"]
        assert wait["holders"] == [{"pid": holder.pid, "tid": holder.pid}]


@needs_root
@pytest.mark.parametrize("name", ["flock", "posix_lock", "ofd_lock"])
def test_a_waiter_that_the_kernel_does_not_list_has_the_holder(processes, tmp_path, name):
    """pmp gets a /proc/locks without waiters, in a mount namespace of its own."""
    holder = hold_every_lock(processes, tmp_path)
    waiter = start(processes, tmp_path, name)
    script = f"""grep -ve '->' /proc/locks > table; mount --bind table /proc/locks &&
        exec {PMP} dump --json -d 0 -p {waiter.pid}"""
    dump = json.loads(run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path))
    wait = dump["processes"][0]["threads"][0]["wait"]
    assert wait["holders"] == [{"pid": holder.pid, "tid": holder.pid}]


def test_file_lock_kept_after_its_taker_has_exited(processes, tmp_path):
    script = "exec 3>locked; flock 3; echo ready; exec sleep 500"
    holder = processes.start("bash", "-c", script, cwd=tmp_path)
    wait = Dump(start(processes, tmp_path, "flock").pid).threads[0]["wait"]
    assert wait["holders"] == [{"pid": holder.pid, "tid": holder.pid}]


def test_child_that_fills_a_pipe_which_its_waiting_parent_should_read(processes):
    script = ("import subprocess; child = subprocess.Popen(['yes'], stdout=subprocess.PIPE); "
              "print(flush=True); child.wait()")
    parent = processes.start("/usr/bin/python3", "-c", script, with_children=True).pid
    child, = children(parent)
    settle(parent, child, threads=2)
    verdict = Dump(parent).verdict
    assert re.search(rf"yes \(pid {child}\) waits to write to pipe:\[\d+\], whose other end is "
                     rf"held by python3 \(pid {parent}\)\. These waits form a circle", verdict)


@needs_user_namespaces
def test_child_in_a_pid_namespace(processes, tmp_path):
    outer = processes.start("unshare", "--user", "--map-root-user", "--pid", "--fork",
                            build("waits.c"), "child", cwd=tmp_path)
    pid, = children(outer.pid)
    wait_until(lambda: len(children(pid)) == 2, "it has both children")
    settle(pid, *children(pid), threads=3)
    assert re.search(r"for its child sleep \(pid \d+: sleep 501\)", Dump(pid).verdict)


def test_d_state_comes_first_with_kernel_frames(processes, tmp_path):
    target = start(processes, tmp_path, "sleep", "vfork")
    dump = Dump(target.pid, duration="100ms")
    thread = dump.by_name["vfork"]
    child, = children(target.pid)
    assert (thread["state"], thread["wait"]["holders"]) == ("disk", [{"pid": child, "tid": child}])
    assert any("clone" in name or "vfork" in name for name in thread["kernel_frames"])
    # arm64's clone keeps its return address in a register, and such a thread cannot be stopped.
    assert f"waits uninterruptibly in {'in_vfork' if CPU == 'x86_64' else 'clone'}" in dump.verdict
    assert "in D state" in text_dump(target.pid, "-d", 0)[1][0]
    assert_unharmed(target)


@pytest.mark.full
def test_memory_that_blocks_its_reader(processes, tmp_path):
    if os.geteuid():
        pytest.skip("only root may handle the kernel's page faults")
    dump = Dump(start(processes, tmp_path, "signal", "missing_page", "sleep").pid)
    assert "reading the memory or a file of process" in dump.warnings
    assert [thread["wait"]["kind"] for thread in dump.threads] == ["signal", "futex", "sleep"]


@pytest.mark.full
def test_a_stack_that_blocks_the_sampler(processes, tmp_path):
    if os.geteuid():
        pytest.skip("only root may handle the kernel's page faults")
    dump = Dump(start(processes, tmp_path, "missing_stack", "semaphore").pid, duration="100ms")
    assert "stuck" in dump.warnings
    assert [thread["syscall"] for thread in dump.threads] == ["poll", "futex"]
    assert "Unix socket polled" in dump.verdict


def test_progress(processes, tmp_path):
    expected = {"sleep": "blocked", "waking": "waking", "spin": "spinning", "work": "working"}
    target = processes.start(build("waits.c"), *expected, cwd=tmp_path)
    wait_until(lambda: tids_by_name(target.pid).keys() == expected.keys(), "all have their names")

    def dump_between_wakes():
        dump = Dump(target.pid, duration=1)
        return dump.by_name["waking"]["state"] != "running" and dump
    dump = wait_until(dump_between_wakes, "a dump ends while it sleeps")
    assert {name: thread["progress"] for name, thread in dump.by_name.items()} == expected
    assert re.match(r"spin \(tid \d+\) is spinning in in_spin \(waits.c:\d+\)", dump.verdict)
    assert dump.by_name["spin"]["wait"] is None
    assert_unharmed(target)


def test_a_thread_that_runs_under_another_tracer_cannot_be_stopped(processes, tmp_path):
    tracer = processes.start("strace", "-o", os.devnull, build("waits.c"), "spin", cwd=tmp_path,
                             with_children=True)
    pid, = children(tracer.pid)
    wait_until(lambda: "spin" in tids_by_name(pid), "it spins")
    dump = Dump(pid, "--stops", "running", duration="200ms")
    thread, = dump.threads
    assert (thread["state"], thread["frames"], thread["truncated"]) == ("running", [], True)
    assert "already traced by strace" in dump.warnings
    if HAS_SNAPSHOTS:
        thread, = Dump(pid, duration="200ms").threads
        assert "in_spin" in [frame["function"] for frame in thread["frames"]]


def test_ctrl_c_cuts_the_watch_short(processes, tmp_path):
    target = start(processes, tmp_path, "signal")
    dump = processes.start(PMP, "dump", "-d", 500, "-p", target.pid, ready=False)
    wait_until(lambda: "pmp-sampler" in tids_by_name(dump.pid), "it watches")
    dump.send_signal(signal.SIGINT)
    assert dump.wait(20) == 0
    assert b"for a signal" in dump.stdout.read()


def test_errors(processes, tmp_path):
    target = start(processes, tmp_path, "signal")
    assert "-p PID" in pmp("dump", status=2).stderr
    assert f"pmp dump -p {target.pid}" in pmp("dump", target.pid, status=2).stderr
    assert "match none" in pmp("dump", "-d", 0, "-p", target.pid, "--thread", "x", status=1).stderr
    dump = processes.start(PMP, "dump", "-d", 500, "-p", target.pid, ready=False,
                           stderr=subprocess.PIPE)
    wait_until(lambda: "pmp-sampler" in tids_by_name(dump.pid), "it watches")
    target.kill()
    assert dump.wait(20) == 1
    assert b"exited" in dump.stderr.read()
