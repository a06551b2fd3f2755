"""pmp lets go of a mount or a deleted file when the target does, and keeps the names."""
import fcntl
import json
import os
import re
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (PMP, TARGETS, assert_unharmed, build, count_with, parse_folded, read_line, run,
                     thread_statuses, wait_until)
from recording import Recording, needs_root, wait_until_asleep
from terminal import Terminal

WAIT_LINE = next(number for number, line in
                 enumerate((TARGETS / "visit.c").read_text().split("\n"), 1) if "the wait" in line)

# A brief visitor counts its stops, to know when it has been sampled.
BY_STOPS = ["--stops", "running"]


def program():
    return build("visit.c")


def static_program():
    return build("visit.c", "-static", "-DSTATIC")


def library():
    return build("visit.c", "-shared", "-fPIC")


def open_files(pid):
    paths = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            paths.append(os.readlink(link))
        except FileNotFoundError:
            pass
    return paths


def holds(pmp, name):
    assert pmp.poll() is None
    return sum(str(name) in path for path in open_files(pmp.pid))


def wait_for_sleeps(pmp, count):
    """Of the sampler, which sleeps at least twenty times a second."""
    def sleeps():
        return sum(int(status["voluntary_ctxt_switches"]) for status in
                   thread_statuses(pmp.pid).values() if status["Name"] == "pmp-sampler")
    goal = sleeps() + count
    wait_until(lambda: sleeps() >= goal, "the sampler has gone on")


def wait_until_sampled(pmp, name):
    # pmp also opens the program for a moment before it starts to sample.
    wait_for_sleeps(pmp, 1)
    wait_until(lambda: holds(pmp, name), f"pmp has opened {name}")
    wait_for_sleeps(pmp, 10)


def end_visit(target):
    target.stdin.write(b"x")
    target.stdin.flush()


def assert_visit_named(folded):
    """With `--show line`."""
    pattern = rf";visit \S*visit\.c:\d+\S*;await_byte \S*visit\.c:{WAIT_LINE}\b"
    assert re.search(pattern, folded), folded


class Scene:
    """A mount namespace with a tmpfs, and a bystander in it that keeps a recording going."""

    def __init__(self, processes, folder):
        self.processes, self.mount = processes, folder / "mnt"
        self.mount.mkdir()
        self.bystander = processes.start("unshare", "-m", "sh", "-c", "echo && exec cat")
        self.enter = ["nsenter", "-m", "-t", self.bystander.pid]
        self.run("mount", "-t", "tmpfs", "-o", "size=20m", "none", self.mount)
        self.recordings = []

    def run(self, *command):
        return run(*self.enter, *command)

    def add(self, file, name):
        self.run("cp", file, self.mount / name)
        return self.mount / name

    def start(self, *command):
        target = self.processes.start(*self.enter, *command)
        wait_until_asleep(target, 1)
        return target

    def record(self, target, *args, **options):
        self.recordings.append(Recording("-p", target.pid, "-p", self.bystander.pid,
                                         "--show", "line", *args, prefix=self.enter, **options))
        return self.recordings[-1]

    def top(self, target, *args):
        top = self.processes.start(*self.enter, PMP, "top", "-p", target.pid, "-p",
                                   self.bystander.pid, *args, ready=False)
        while "await_byte" not in read_line(top):
            pass
        return top

    def unmount(self, pmp, folder=None):
        command = list(map(str, [*self.enter, "umount", folder or self.mount]))
        wait_until(lambda: subprocess.run(command, capture_output=True).returncode == 0,
                   "the mount is free")
        assert pmp.poll() is None


@pytest.fixture
def scene(processes, tmp_path):
    made = Scene(processes, tmp_path)
    yield made
    for recording in made.recordings:
        recording.process.kill()
        recording.process.wait()


def start_visit(scene, how):
    if how == "dlclose":
        return scene.start(program(), "load", scene.add(library(), "visitor"))
    return scene.start(scene.add(program(), "visitor"), *(["exec", "/bin/cat"] * (how == "exec")))


WAYS_TO_LEAVE = pytest.mark.parametrize("how", ["exit", "exec", "dlclose"])


@needs_root
@WAYS_TO_LEAVE
@pytest.mark.parametrize("rate", [99, 1])
def test_a_mount_is_free_once_the_target_leaves_it(scene, how, rate):
    target = start_visit(scene, how)
    recording = scene.record(target, "-F", rate)
    wait_until_sampled(recording.process, scene.mount)
    end_visit(target)
    scene.unmount(recording.process)
    assert_visit_named(recording.finish(signal.SIGINT).stdout)
    if how != "exit":
        assert_unharmed(target)


@needs_root
@WAYS_TO_LEAVE
def test_a_thread_that_is_left_out_leaves_a_mount_too(scene, how):
    target = start_visit(scene, how)
    recording = scene.record(target, "--tid", scene.bystander.pid)
    wait_until_sampled(recording.process, scene.mount)
    end_visit(target)
    scene.unmount(recording.process)
    assert "visit" not in recording.finish(signal.SIGINT).stdout


@needs_root
@WAYS_TO_LEAVE
def test_top_and_its_naming_processes_leave_a_mount(scene, how):
    target = start_visit(scene, how)
    top = scene.top(target)
    end_visit(target)
    scene.unmount(top)


@pytest.mark.parametrize("state", ["PAUSED", "EXITED"])
def test_top_holds_no_deleted_program_while_it_does_not_sample(processes, tmp_path, state):
    file = Path(shutil.copy(program(), tmp_path / "visitor"))
    target = processes.start(file)
    with Terminal(tmp_path) as terminal:
        terminal.enter(f"sh -c 'echo $$ > pid; exec {PMP} top -p {target.pid}'")
        terminal.expect("await_byte")
        if state == "PAUSED":
            terminal.press("p")
            terminal.expect(state)
        file.unlink()
        end_visit(target)
        terminal.expect(state)
        pid = int((tmp_path / "pid").read_text())
        wait_until(lambda: not any(str(file) in path for path in open_files(pid)), "it is closed")
        terminal.expect("await_byte")


@needs_root
def test_every_period_has_the_names_of_a_program_that_has_gone(scene, tmp_path):
    target = start_visit(scene, "exit")
    recording = scene.record(target, "--every", 1, "-o", tmp_path / "%t.folded")
    wait_until(lambda: any(file.read_text() for file in tmp_path.glob("*.folded")), "a period ends")
    wait_until_sampled(recording.process, scene.mount)
    end_visit(target)
    scene.unmount(recording.process)
    recording.finish(signal.SIGINT)
    folded = "".join(file.read_text() for file in tmp_path.glob("*.folded"))
    assert_visit_named(folded)
    assert "visitor+0x" not in folded


def split_debug_file(folder):
    """Gives a program whose names and unwind tables are all in its debug file, and that file."""
    whole = build("visit.c", "-fno-asynchronous-unwind-tables")
    run("objcopy", "--only-keep-debug", whole, folder / "visitor.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/visitor.debug", whole,
        folder / "visitor")
    return folder / "visitor", folder / "visitor.debug"


@needs_root
def test_a_debug_file_on_the_mount(scene, tmp_path):
    stripped, _ = (scene.add(file, file.name) for file in split_debug_file(tmp_path))
    target = scene.start(stripped)
    recording = scene.record(target)
    wait_until_sampled(recording.process, scene.mount)
    end_visit(target)
    scene.unmount(recording.process)
    assert_visit_named(recording.finish(signal.SIGINT).stdout)


@needs_root
@pytest.mark.parametrize("command", ["record", "top"])
def test_a_debug_file_alone_never_keeps_a_mount_busy(scene, tmp_path, command):
    stripped, debug_file = split_debug_file(tmp_path)
    scene.add(debug_file, debug_file.name)
    debug_file.unlink()
    (tmp_path / ".debug").symlink_to(scene.mount)
    target = scene.start(stripped)
    pmp = scene.top(target) if command == "top" else scene.record(target).process
    wait_until_sampled(pmp, stripped)
    scene.unmount(pmp)
    assert_unharmed(target)


@needs_root
@pytest.mark.parametrize("rate", [99, 1])
def test_a_containers_root(scene, rate):
    scene.add(static_program(), "visitor")
    target = scene.start("chroot", scene.mount, "/visitor")
    recording = scene.record(target, "-F", rate)
    wait_until_sampled(recording.process, scene.mount)
    end_visit(target)
    scene.unmount(recording.process)
    assert_visit_named(recording.finish(signal.SIGINT).stdout)


@needs_root
def test_a_root_that_a_living_process_has_left(scene, tmp_path):
    (tmp_path / "root").mkdir()
    scene.run("mount", "-t", "tmpfs", "none", tmp_path / "root")
    target = scene.start(program(), "chroot", tmp_path / "root", scene.add(library(), "visitor"))
    recording = scene.record(target)
    wait_until_sampled(recording.process, scene.mount)
    end_visit(target)
    scene.unmount(recording.process, tmp_path / "root")
    assert_visit_named(recording.finish(signal.SIGINT).stdout)


@needs_root
def test_a_file_that_another_process_maps_through_another_mount(scene, tmp_path):
    scene.add(program(), "visitor")
    (tmp_path / "twin").mkdir()
    scene.run("mount", "--bind", scene.mount, tmp_path / "twin")
    first, second = (scene.start(folder / "visitor") for folder in (scene.mount, tmp_path / "twin"))
    recording = scene.record(first, "-p", second.pid)
    wait_until_sampled(recording.process, scene.mount)
    end_visit(first)
    scene.unmount(recording.process)
    assert_visit_named(recording.finish(signal.SIGINT).stdout)
    assert_unharmed(second)


@needs_root
def test_a_process_whose_first_thread_has_exited_keeps_its_files(scene):
    target = scene.start(scene.add(program(), "visitor"), "alone")
    wait_until(lambda: thread_statuses(target.pid)[target.pid]["State"][0] == "Z", "it is alone")
    recording = scene.record(target)
    wait_until_sampled(recording.process, scene.mount)
    wait_for_sleeps(recording.process, 100)
    assert holds(recording.process, scene.mount) == 1


@needs_root
def test_namespaces_over_pmps_root_share_their_files(processes):
    targets = [processes.start("unshare", "-m", program()) for _ in range(5)]
    libc = re.search(r"/\S+/libc\.so\.6", Path(f"/proc/{targets[0].pid}/maps").read_text())[0]
    if run("stat", "-c", "%m", libc).strip() != "/":
        pytest.skip("libc is not on the root mount")
    recording = Recording("-p", ",".join(str(target.pid) for target in targets)).wait_for_ticks(5)
    assert holds(recording.process, libc) == 1
    assert count_with(recording.finish(signal.SIGINT).stacks, "visit") > 0


@WAYS_TO_LEAVE
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_deleted_file_is_closed(processes, tmp_path, how, when):
    file = Path(shutil.copy(library() if how == "dlclose" else program(), tmp_path / "visitor"))
    command = {"exit": [file], "exec": [file, "exec", "/bin/cat"],
               "dlclose": [program(), "load", file]}
    target, bystander = processes.start(*command[how]), processes.start(program())
    wait_until_asleep(target, 1)
    recording = Recording("-p", target.pid, "-p", bystander.pid, "--show", "line,pid")
    wait_until_sampled(recording.process, file)
    if when == "before":
        file.unlink()
    end_visit(target)
    wait_for_sleeps(recording.process, 20)
    file.unlink(missing_ok=True)
    wait_until(lambda: not holds(recording.process, file), "pmp has closed it")
    lines = recording.finish(signal.SIGINT).stdout.split("\n")
    assert_visit_named("\n".join(line for line in lines if f"(pid {target.pid})" in line))


@needs_root
def test_programs_that_are_built_run_and_deleted_on_a_small_disk(scene, tmp_path):
    """Three fit. The script waits for room, which never comes if pmp keeps them."""
    script = f"""cd {scene.mount}
        for i in $(seq 12); do
            until {{ cat {static_program()} && head -c 5000000 /dev/zero; }} > t$i 2> /dev/null; do
                sleep 0.05
            done
            chmod +x t$i && ./t$i brief && rm t$i || exit 1
        done"""
    done = Recording(*BY_STOPS, "--show", "pid", "--", "timeout", 50, "sh", "-c", script,
                     prefix=scene.enter).finish()
    assert len({stack[0] for stack in done.stacks if "be_sampled" in stack}) == 12


def test_a_file_that_is_opened_again_is_one_module(processes, tmp_path):
    file, out = tmp_path / "visitor", tmp_path / "out.json"
    script = f"for i in 1 2 3; do cp {static_program()} {file}; {file} brief; rm {file}; done"
    Recording(*BY_STOPS, "-o", out, "--", "sh", "-c", script).finish()
    assert [lib["name"] for lib in json.loads(out.read_text())["libs"]].count("visitor") == 1


@pytest.mark.parametrize("command", [["-d", 0.3], ["dump", "-d", 0.3]], ids=["record", "dump"])
def test_nothing_is_held_while_the_output_waits_for_its_reader(processes, tmp_path, command):
    file = shutil.copy(program(), tmp_path / "visitor")
    target = processes.start(file)
    reader, writer = os.pipe()
    filling = os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ))
    pmp = processes.start(PMP, *command, "-p", target.pid, ready=False, stdout=writer)
    os.close(writer)
    with open(reader, "rb") as output:
        wait_until(lambda: "pipe_write" in Path(f"/proc/{pmp.pid}/wchan").read_text(), "pmp writes")
        assert not holds(pmp, file) and not holds(pmp, "libc.so")
        assert b"visit" in output.read()[filling:]
    assert pmp.wait() == 0


def test_debuginfod_is_asked_at_the_end_for_a_program_that_has_gone(processes, tmp_path):
    stripped, debug_file = split_debug_file(tmp_path)
    served = debug_file.rename(tmp_path / "served")
    client = tmp_path / "debuginfod-find"
    client.write_text(f'#!/bin/sh\necho "$2" >> {tmp_path}/asked\necho {served}\n')
    client.chmod(0o755)
    target, bystander = processes.start(stripped), processes.start(build("steady.c"), 0, 0)
    wait_until_asleep(target, 1)
    env = {**os.environ, "DEBUGINFOD_URLS": f"file://{tmp_path}",
           "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    recording = Recording("-p", target.pid, "-p", bystander.pid, "--show", "line", env=env)
    wait_until_sampled(recording.process, stripped)
    stripped.unlink()
    end_visit(target)
    wait_until(lambda: not holds(recording.process, stripped), "pmp has closed it")
    assert not (tmp_path / "asked").exists()
    assert_visit_named(recording.finish(signal.SIGINT).stdout)


def limited_to(descriptors):
    return ["prlimit", f"--nofile={descriptors}"]


# On a crowded machine a script can outrun pmp's naming, so it waits until the process $pmp has few
# enough descriptors. If they never come back, it times out.
KEEP_PACE = "while set -- /proc/$pmp/fd/*; [ $# -gt 100 ]; do sleep 0.02; done"


def repeat(command, times):
    """A command line for pmp to start."""
    script = f"pmp=$0; for i in $(seq {times}); do {command}; {KEEP_PACE}; done"
    return ["--", "sh", "-c", 'exec timeout 200 sh -c "$0" $PPID', script]


def assert_all_sampled(done, stacks, count):
    """With `--show pid`."""
    sampled = {stack[0] for stack in stacks if count_with({stack: 1}, "main", "be_sampled")}
    assert len(sampled) == count
    assert "too many" not in done.stderr and done.unreadable == 0


def test_many_short_jit_processes():
    done = Recording(*BY_STOPS, "-F", 300, *repeat(f"{static_program()} jit jit_$i", 300),
                     prefix=limited_to(1024)).finish(timeout=240)
    names = {frame for stack in done.stacks for frame in stack if frame.startswith("jit_")}
    assert len(names) == 300 and "[jit]" not in done.stdout
    assert "too many" not in done.stderr and done.unreadable == 0


@needs_root
@pytest.mark.parametrize("has_own_files", [False, True], ids=["shared-root", "own-mount"])
def test_many_mount_namespaces(tmp_path, has_own_files):
    command = f"{static_program()} brief"
    if has_own_files:
        command = (f"sh -c 'mount -t tmpfs none {tmp_path} && cp {static_program()} {tmp_path} && "
                   f"exec {tmp_path}/visit brief'")
    done = Recording(*BY_STOPS, "-F", 300, "--show", "pid",
                     *repeat(f"unshare -m {command}", 320),
                     prefix=limited_to(256)).finish(timeout=240)
    assert_all_sampled(done, done.stacks, 320)


@pytest.mark.parametrize("command", ["every", "top"])
def test_descriptors_come_back_while_new_programs_keep_starting(processes, tmp_path, command):
    """More programs than pmp may have descriptors, of which every other one is deleted."""
    script = f"""echo; read pmp
        for i in $(seq 300); do
            cp {static_program()} {tmp_path}/tool$i && {tmp_path}/tool$i brief
            [ $((i % 2)) = 0 ] || rm {tmp_path}/tool$i
            {KEEP_PACE}
        done
        echo; cp {program()} {tmp_path}/last; exec {tmp_path}/last"""
    shell = processes.start("sh", "-c", script, with_children=True)
    args = [*BY_STOPS, "-p", shell.pid, "--children", "-F", 300]
    if command == "top":
        with open(tmp_path / "tables", "w") as tables:
            pmp = processes.start(*limited_to(256), PMP, "top", *args, ready=False, stdout=tables,
                                  stderr=subprocess.PIPE)
    else:
        recording = Recording(*args, "--show", "pid", "--every", 1, "-o", tmp_path / "%t.folded",
                              prefix=limited_to(256))
        pmp = recording.process
    wait_until_sampled(pmp, "libc.so")
    at_first = len(open_files(pmp.pid))
    shell.stdin.write(b"%d\n" % pmp.pid)
    shell.stdin.flush()
    assert select.select([shell.stdout], [], [], 240)[0]
    # A quarter of the 128 for files may be spare; the rest is for naming.
    wait_until(lambda: not holds(pmp, "(deleted)") - holds(pmp, "/memfd:") and
               len(open_files(pmp.pid)) <= at_first + 32 + 16, "the descriptors have come back")
    if command == "top":
        wait_until(lambda: "await_byte" in (tmp_path / "tables").read_text(), "top shows the last")
        pmp.terminate()
        assert b"too many" not in pmp.communicate()[1]
    else:
        done = recording.finish(signal.SIGINT)
        assert_all_sampled(done, [stack for file in tmp_path.glob("*.folded")
                                  for stack in parse_folded(file.read_text())], 300)
