"""What the core of a crash says first."""
import os
import re
import signal
import subprocess

import pytest

from cores import await_core, dumping_in, gcore, needs_kernel_cores, take_core
from hang_dumps import FileDump, marked_line, settle
from harness import CPU, build, pmp, run, thread_statuses

STORE = rf"in store \(crashes.c:{marked_line('crashes.c', 'store')}\)"
BAD_CALL = rf"in bad_call \(crashes.c:{marked_line('crashes.c', 'call')}\)"
ADDRESS = r"at address 0x[0-9a-f]+"
# way: the signal, its cause, the rest of the first line, and the next
WAYS = {
    "null": ("SIGSEGV", "fault", f"at address 0x10 {STORE}", "nothing is mapped there"),
    "wild": ("SIGSEGV", "kernel", STORE, "no address is recorded"),
    "read_only": ("SIGSEGV", "fault", f"{ADDRESS} {STORE}", "that memory is protected"),
    "short_file": ("SIGBUS", "fault", f"{ADDRESS} {STORE}", "a file is mapped there"),
    "bad_call": ("SIGSEGV", "fault", f"at address 0x0 {BAD_CALL}",
                 "it has called, jumped or returned to that address"),
    "recurse": ("SIGSEGV", "fault", rf"{ADDRESS} in recurse \S+",
                "it is at the end of its stack"),
    "handled_recursion": ("SIGSEGV", "kernel", r"in recurse \S+", "it is at the end of its stack"),
    "handled_call": ("SIGABRT", "raised", r"from its own process in give_up \S+",
                     f"it was handling a signal that it had got {BAD_CALL}$"),
    "handled_twice": ("SIGABRT", "raised", r"from its own process in raise_again \S+",
                      f"it was handling a signal that it had got {BAD_CALL}$"),
    "overrun": ("SIGSEGV", "fault", f"{ADDRESS} {STORE}", "that memory is protected"),
    "large_file": ("SIGXFSZ", "kernel", r"in large_file \S+", "a file has reached its limit"),
    "divide": ("SIGFPE", "fault", rf"{ADDRESS} in divide \S+", "an integer was divided by zero"),
    "assertion": ("SIGABRT", "raised", r"from its own process in assertion \S+",
                  "libc said: crashes: .* assertion: Assertion `zero == 1' failed.$"),
}
if CPU == "aarch64":
    # It reports any address, and a division by zero gives zero.
    WAYS["wild"] = ("SIGSEGV", "fault", f"{ADDRESS} {STORE}", "nothing is mapped there")
    del WAYS["divide"]


def start(processes, folder, way, *flags):
    target = processes.start(build("crashes.c", *flags), way, **dumping_in(folder),
                             stderr=subprocess.DEVNULL)
    settle(target.pid, threads=2)
    return target


@needs_kernel_cores
@pytest.mark.parametrize("way", WAYS)
def test_the_signal_the_address_and_the_thread_come_first(processes, tmp_path, way):
    name, cause, rest, reason = WAYS[way]
    target = start(processes, tmp_path, way)
    [tid] = set(thread_statuses(target.pid)) - {target.pid}
    target.stdin.write(b".")
    target.stdin.flush()
    core = await_core(target, tmp_path)
    done = pmp("dump", core)
    assert "is missing" not in done.stderr
    verdict, _, first_group, *_ = done.stdout.split("\n\n")
    lines = verdict.split("\n")
    assert re.fullmatch(rf"Crash: thread \(tid {tid}\) got {name} {rest}\.", lines[0])
    assert re.match("  " + reason, lines[1]) and lines[2].startswith("Of 2 threads")
    assert re.match(rf"1 thread in .*: running, got {name}\n  tid {tid}\n", first_group)
    assert len(first_group.split("\n")) < 20
    assert pmp("dump", core, "-o", tmp_path / "saved.json").stdout.startswith(verdict)
    assert pmp("dump", tmp_path / "saved.json").stdout.startswith(verdict)
    dump = FileDump(core)
    crash = dump.json["crash"]
    assert (crash["signal"], crash["tid"], crash["cause"]) == (name, tid, cause)
    assert (crash["address"] is not None) == (cause == "fault")
    [thread] = [thread for thread in dump.threads if thread["tid"] == tid]
    functions = [frame["function"] for frame in thread["frames"]]
    assert not thread["truncated"] and functions[functions.index("worker") - 1] == way


@needs_kernel_cores
def test_a_static_programs_assertion(processes, tmp_path):
    target = start(processes, tmp_path, "assertion", "-static")
    target.stdin.write(b".")
    target.stdin.flush()
    assert re.search(r"in assertion \S+\. libc said: .* Assertion `zero == 1' failed",
                     FileDump(await_core(target, tmp_path)).verdict)


@needs_kernel_cores
def test_a_fault_that_a_runtimes_own_handler_raises_again(processes, tmp_path):
    script = "import ctypes; print(flush=True); input(); ctypes.string_at(8)"
    target = processes.start("/usr/bin/python3", "-X", "faulthandler", "-c", script,
                             **dumping_in(tmp_path), stderr=subprocess.DEVNULL)
    target.stdin.write(b"\n")
    target.stdin.flush()
    assert "it was handling a signal that it had got " in FileDump(
        await_core(target, tmp_path)).verdict


@needs_kernel_cores
def test_a_watchdogs_signal_names_its_sender_and_leaves_the_verdict(processes, tmp_path):
    target = processes.start(build("locks.c"), "cycle", **dumping_in(tmp_path))
    settle(target.pid, threads=3)
    core = take_core("kernel", target, tmp_path, signal.SIGQUIT)
    lines = pmp("dump", core, status=3).stdout.split("\n")
    assert re.match(rf"Crash: locks \(tid {target.pid}\) got SIGQUIT from pid {os.getpid()} in ",
                    lines[0])
    assert lines[1] == "Deadlock: 2 threads wait for each other."


def test_a_core_that_gcore_took_tells_of_no_crash(processes, tmp_path):
    dump = FileDump(gcore(start(processes, tmp_path, "null").pid, tmp_path / "core"))
    assert dump.json["crash"] is None and "Crash" not in dump.verdict


def test_a_crash_under_gdb(tmp_path):
    (tmp_path / "byte").write_text(".")
    run("gdb", "-nx", "-batch", "-readnever", "-ex", "run null < byte", "-ex", "gcore core",
        build("crashes.c"), cwd=tmp_path)
    assert re.match(rf"Crash: thread \S+ \d+\) got SIGSEGV at address 0x10 {STORE}",
                    FileDump(tmp_path / "core").verdict)
