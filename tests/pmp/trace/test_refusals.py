"""Each refusal names its own cause, and reduced rights still give what they can."""
import select
import signal
import subprocess

import pytest

from hang_dumps import settle
from harness import PMP, TARGETS, assert_unharmed, build, count_with, pmp, read_line, run
from recording import (MODES, NO_LEAK_CHECK, NOBODY, PublicFolder, Recording, expect_clean_exit,
                       needs_root, record, wait_until_asleep)
from tracing_rights import only_ancestors_may_trace

AS_NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
ONLY_PTRACE = [*AS_NOBODY, "--inh-caps", "+sys_ptrace", "--ambient-caps", "+sys_ptrace"]


@pytest.fixture
def public():
    with PublicFolder() as folder:
        yield folder


def refusal(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=10,
                          env=NO_LEAK_CHECK, **options)
    assert done.returncode == 1 and done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


@needs_root
def test_another_user(processes, public):
    target = processes.start(build("named.c"))
    assert "belongs to another user (uid 0); run pmp with sudo" in refusal(
        public.pmp, "-p", target.pid, **NOBODY)


@needs_root
def test_root_without_the_capability_is_not_told_to_use_sudo(processes, public):
    target = processes.start(public.add(build("named.c")), **NOBODY)
    message = refusal("setpriv", "--bounding-set", "-sys_ptrace", public.pmp, "-p", target.pid)
    assert "lacks CAP_SYS_PTRACE" in message and "--cap-add SYS_PTRACE" in message
    assert "sudo" not in message


@pytest.mark.yama
def test_a_sibling_that_allows_no_tracer_is_refused_only_under_yama():
    with subprocess.Popen([build("named.c")], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as target:
        read_line(target)
        if only_ancestors_may_trace():
            assert "Yama lets a user trace only descendants" in refusal(PMP, "-p", target.pid)
        else:
            assert record("-p", target.pid, "-d", 0.1).samples > 0
        assert_unharmed(target)


def test_not_dumpable(processes, public):
    target = processes.start(public.add(build("safety/restricted.c")), "undumpable", **NOBODY)
    assert "not dumpable" in refusal(public.pmp, "-p", target.pid, **NOBODY)


def test_seccomp(processes, public):
    target = processes.start(build("named.c"))
    filtered = [build("safety/restricted.c"), "no-ptrace", public.pmp]
    assert "seccomp filter forbids ptrace" in refusal(*filtered, "-p", target.pid)
    assert "seccomp filter forbids ptrace" in refusal(*filtered, "--", "touch", public.path / "ran")
    assert not (public.path / "ran").exists()


def test_a_zombie(processes):
    parent = processes.start(build("safety/restricted.c"), "zombie")
    message = pmp("-p", parent.greeting, status=1).stderr
    assert "zombie" in message and f"pmp dump -p {parent.pid}" in message


def test_a_32_bit_program(processes, tmp_path):
    run("as", "--32", TARGETS / "safety/pause32.s", "-o", tmp_path / "pause.o")
    run("ld", "-m", "elf_i386", tmp_path / "pause.o", "-o", tmp_path / "pause32")
    target = processes.start(tmp_path / "pause32")
    assert "32-bit" in pmp("-p", target.pid, status=1).stderr
    done = record("--thread", "pause32", "--", "timeout", 0.3, tmp_path / "pause32", status=124)
    assert "pause32 is a 32-bit program" in done.stderr and done.stats["lost"] > 0


@MODES
def test_an_exec_into_a_32_bit_program(processes, tmp_path, mode):
    run("as", "--32", TARGETS / "safety/spin32.s", "-o", tmp_path / "spin.o")
    run("ld", "-m", "elf_i386", tmp_path / "spin.o", "-o", tmp_path / "spin32")
    target = processes.start("sh", "-c", f"echo ready; read go; exec {tmp_path / 'spin32'}")
    # A young program is checked on every tick, and this is about one that has settled.
    recording = Recording("-p", target.pid, *mode).wait_for_ticks(20)
    target.stdin.close()
    assert select.select([recording.process.stderr], [], [], 20)[0]
    assert "spin32 is a 32-bit program" in recording.process.stderr.readline()
    recording.finish(signal.SIGINT)
    assert_unharmed(target)


@needs_root
@MODES
def test_without_the_right_to_read_proc_every_thread_is_stopped(processes, public, mode):
    target = processes.start(build("steady.c"), 1, 5)
    wait_until_asleep(target, 6)
    done = record("-p", target.pid, "-d", 0.3, *mode, program=public.pmp, prefix=ONLY_PTRACE)
    assert done.stderr.count("CAP_DAC_READ_SEARCH") == 1
    assert done.samples == 7 * done.ticks and done.stats["truncated"] == 0
    assert count_with(done.stacks, "idle", "in_epoll") == done.ticks


@needs_root
@MODES
def test_timeouts_fire_even_when_sleepers_are_stopped(processes, public, mode):
    target = processes.start(build("safety/waits.c"))
    done = record("-p", target.pid, "-d", 1.5, *mode, program=public.pmp, prefix=ONLY_PTRACE)
    assert done.stats["stops"] > done.ticks
    expect_clean_exit(target)


@needs_root
def test_a_deadlock_is_proven_without_the_right_to_read_proc(processes, public):
    target = processes.start(build("locks.c"), "cycle")
    settle(target.pid, threads=3)
    done = subprocess.run([*ONLY_PTRACE, public.pmp, "dump", "-p", str(target.pid), "-d", "0"],
                          capture_output=True, text=True, timeout=60)
    assert done.returncode == 3 and done.stdout.startswith("Deadlock: 2 threads"), done.stdout
    assert_unharmed(target)
