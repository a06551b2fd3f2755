"""Namespaces, chroots, and files that are deleted, replaced or reloaded."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import build, count_with, run, thread_statuses, wait_until
from recording import NOBODY, MODES, PublicFolder, Recording, needs_root, record


def plugin(name, *flags):
    return build("stacks/plugin.c", "-shared", "-fPIC", f"-DWORK={name}", *flags)


def assert_named(done, name="genuine"):
    named = count_with(done.stacks, "main", "call_for_ever", "plugin_run", name)
    assert named >= 0.9 * done.samples
    assert done.samples > 0 and "impostor" not in done.stdout


def await_plugin(pid):
    wait_until(lambda: thread_statuses(pid)[pid]["State"][0] == "S", "it sleeps in the plugin")


def only_child(pid):
    return int(wait_until(lambda: run("sh", "-c", f"pgrep -P {pid} || true"), "it has a child"))


@pytest.fixture(params=["root", "user"])
def who(request):
    """Only root can open a mapped file directly, so the two take different ways."""
    with PublicFolder() as folder:
        folder.options = NOBODY if request.param == "user" else {}
        yield folder


@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_files_that_changed_before_the_recording(processes, who, fate):
    program, library = who.add(build("stacks/host.c")), who.add(plugin("genuine"), "plugin.so")
    target = processes.start(program, "keep", library, **who.options)
    program.unlink()
    library.unlink()
    if fate == "replaced":
        who.add(build("steady.c"), "host")
        who.add(plugin("impostor"), "plugin.so")
    await_plugin(target.pid)
    assert_named(record("-p", target.pid, "-d", 0.3, program=who.pmp, **who.options))


def test_files_that_go_during_the_recording(processes, who):
    program, library = who.add(build("stacks/host.c")), who.add(plugin("genuine"), "plugin.so")
    target = processes.start(program, "keep", library, **who.options)
    await_plugin(target.pid)
    recording = Recording("-p", target.pid, program=who.pmp, **who.options).wait_for_ticks(20)
    program.unlink()
    os.replace(who.add(plugin("impostor"), "new.so"), library)
    target.kill()
    assert_named(recording.finish())


@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_a_file_that_is_overwritten_in_place_gives_no_wrong_name(processes, tmp_path, flags):
    library = shutil.copy(plugin("genuine", *flags), tmp_path / "plugin.so")
    target = processes.start(build("stacks/host.c"), "keep", library)
    # While a target runs from the same mount, pmp has no reason to name the library early.
    other = processes.start(shutil.copy(build("named.c"), tmp_path))
    recording = Recording("-p", target.pid, "-p", other.pid).wait_for_ticks(20)
    target.kill()
    target.wait()
    shutil.copy(plugin("impostor", *flags), library)
    done = recording.finish(signal.SIGINT)
    assert "call_for_ever;plugin.so+0x" in done.stdout and "impostor" not in done.stdout


@MODES
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)])
def test_libraries_that_take_turns_at_one_address(processes, flags, mode):
    target = processes.start(build("stacks/host.c"), "swap", plugin("work_a", *flags),
                             plugin("work_b", *flags))
    done = record("-p", target.pid, "-d", 1, "-F", 500, *mode)
    right = [count_with(done.stacks, caller, "plugin_run", work)
             for caller, work in (("use_first", "work_a"), ("use_second", "work_b"))]
    assert min(right) > done.samples / 4
    in_either = count_with(done.stacks, "work_a") + count_with(done.stacks, "work_b")
    assert sum(right) == in_either, done.stdout


@needs_root
def test_a_container_with_a_decoy_outside_that_ends_first(processes, who, tmp_path):
    inside = who.path / "app"
    inside.mkdir()
    shutil.copy(plugin("impostor"), inside / "plugin.so")
    shutil.copy(build("steady.c"), inside / "host")
    drop = "setpriv --reuid 65534 --regid 65534 --clear-groups" if who.options else ""
    script = (f"mount -t tmpfs none {inside} && cp {plugin('genuine')} {inside}/plugin.so && "
              f"cp {build('stacks/host.c')} {inside} && "
              f"exec {build('traceable.c')} {drop} {inside}/host keep {inside}/plugin.so")
    outer = processes.start("unshare", "--mount", "--pid", "--fork", "sh", "-c", script)
    pid = only_child(outer.pid)
    assert re.search(r"NSpid:.*\t1\n", Path(f"/proc/{pid}/status").read_text())

    await_plugin(pid)
    recording = Recording("-p", pid, "--tid", pid, "--show", "pid,tid", program=who.pmp,
                          **who.options).wait_for_ticks(20)
    os.kill(pid, signal.SIGKILL)
    done = recording.finish()
    assert_named(done)
    assert {stack[:2] for stack in done.stacks} == {(f"host (pid {pid})", f"host (tid {pid})")}


@needs_root
@pytest.mark.parametrize("when", ["before", "after"], ids=["started-inside", "entered-later"])
def test_a_chroot(processes, tmp_path, when):
    program, library = build("stacks/host.c"), plugin("genuine")
    needed = [program, library, *re.findall(r"/\S+", run("ldd", program))]
    for path in needed:
        copy = tmp_path / str(path)[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path if when == "before" else plugin("impostor"), copy)
    if when == "before":
        target = processes.start("chroot", tmp_path, program, "keep", library)
    else:
        target = processes.start(program, "keep", library, tmp_path)
    await_plugin(target.pid)
    assert_named(record("-p", target.pid, "-d", 0.3))
    # As in a container that was given only the right to trace.
    assert_named(record("-p", target.pid, "-d", 0.3, prefix=[
        "setpriv", "--bounding-set", "-sys_admin,-checkpoint_restore"]))
