"""A command that pmp starts behaves as it would without pmp."""
import os
import pty
import resource
import signal
import subprocess

import pytest

from harness import PMP, build, count_with, parse_folded, pmp, read_line, run, wait_until
from recording import NOBODY, PublicFolder, needs_root, record


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 143)])
def test_the_status_is_the_commands(script, status):
    pmp("--", "sh", "-c", script, status=status)
    pmp("--", "sh", "-c", script, status=status,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


def test_a_command_that_cannot_start(tmp_path):
    earlier = tmp_path / "out.folded"
    earlier.write_text("earlier 1\n")
    assert "No such file" in pmp("-o", earlier, "--", "/nonexistent", status=127).stderr
    assert "Permission denied" in pmp("record", "-o", earlier, earlier, status=126).stderr
    assert earlier.read_text() == "earlier 1\n"


def test_the_command_inherits_what_it_would_without_pmp(tmp_path):
    def prepare():
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, 1000))

    for command in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"],
                    ["cat", "-", "/proc/self/limits", "/proc/self/timerslack_ns"]):
        options = dict(preexec_fn=prepare, input="typed\n")
        alone = run(*command, **options)
        assert pmp("-o", tmp_path / "out", "--", *command, **options).stdout == alone


def test_the_commands_output_keeps_out_of_the_profile():
    done = record("--", "sh", "-c", f"echo hello; {build('until_sampled.c')}")
    assert done.stderr.startswith("hello\n") and count_with(done.stacks, "main", "work") > 0


def test_a_command_of_five_milliseconds():
    for _ in range(10):
        done = record("--", build("brief.c"), 5000)
        assert done.samples > 0 or "0 samples: " in done.stderr


def test_at_the_deadline_the_profile_ends_and_the_command_goes_on(processes):
    tracer = processes.start(PMP, "-d", 0.2, "--", "sh", "-c", "read line; exit 7", ready=False,
                             stderr=subprocess.DEVNULL)
    assert count_with(parse_folded(tracer.stdout.read().decode()), "read") > 0
    assert tracer.poll() is None
    tracer.stdin.close()
    assert tracer.wait(timeout=10) == 7


def test_a_signal_to_pmp_alone_leaves_the_command_running(processes, tmp_path):
    tracer = processes.start(PMP, "-o", tmp_path / "out", "--", "sh", "-c", "echo $$; exec cat",
                             stderr=subprocess.PIPE)
    tracer.terminate()
    assert tracer.wait(timeout=10) == 0 and (tmp_path / "out").exists()
    tracer.stdin.write(b"alive\n")
    tracer.stdin.close()
    assert read_line(tracer) == "alive"
    assert f"(pid {tracer.greeting}) is left running" in tracer.stderr.read().decode()


def test_a_hangup_reaches_the_command(tmp_path):
    pid, terminal = pty.fork()
    if pid == 0:
        script = f"trap 'touch {tmp_path}/hung-up; exit' HUP; echo ready; sleep 20 & wait"
        os.execv(PMP, [PMP, "-qo", "/dev/null", "--", "sh", "-c", script])
    assert os.read(terminal, 5) == b"ready"
    os.close(terminal)
    wait_until((tmp_path / "hung-up").exists, "the command is hung up on", timeout=10)
    os.waitpid(pid, 0)


@needs_root
def test_a_setuid_command_keeps_its_privilege():
    with PublicFolder() as folder:
        folder.add("/usr/bin/id").chmod(0o4755)
        for _ in range(10):
            done = record("-F", 10000, "--", folder.path / "id", "-u", program=folder.pmp, **NOBODY)
            assert done.stderr.startswith("0\n")
