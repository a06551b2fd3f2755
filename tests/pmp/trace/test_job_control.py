"""Under `pmp -- COMMAND` the terminal and the shell behave as they would without pmp."""
import contextlib
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (PMP, build, count_with, parse_folded, pmp, read_line, thread_statuses,
                     wait_until)
from recording import Recording
from terminal import Terminal

# The second has written its profile already, and only waits for the command.
PHASES = pytest.mark.parametrize("options", ["", "-d 1ms"], ids=["recording", "waiting"])


def status_of(pid):
    return thread_statuses(pid)[pid]


def is_stopped(pid):
    return status_of(pid)["State"][0] == "T"


def wait_until_taken(pid, number):
    wait_until(lambda: not int(status_of(pid)["ShdPnd"], 16) >> (number - 1) & 1,
               "pmp has taken the signal")


class Shell(Terminal):
    def __init__(self, folder):
        super().__init__(folder, columns=200, lines=100)
        self.folder = folder
        (folder / "pmp").symlink_to(PMP)
        (folder / "job").symlink_to(build("job.c"))
        self.expect("^ready>")

    def __exit__(self, *_):
        # A failed test may leave a job that a hangup does not end.
        def end_children(pid):
            with contextlib.suppress(OSError):
                for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                    end_children(child)
                    os.kill(int(child), signal.SIGKILL)
        end_children(self.shell_pid)
        super().__exit__()

    def start(self, options="", kind="", wrapper="{}"):
        self.enter(wrapper.format(f"./pmp -o out {options} -- ./job {kind}"))
        self.command, self.pmp = map(int, self.expect(r"started (\d+) under (\d+)").groups())
        if "-d" in options:
            self.expect("waiting for the command")

    def ask_command(self, line):
        self.enter(line)
        self.expect(f"^did {line}$")

    def expect_prompt(self):
        self.expect(r"ready>\s*\Z")

    def expect_status(self, status):
        self.expect_prompt()
        self.enter("echo status $?")
        assert int(self.expect(r"^status (\d+)\nready>\s*\Z")[1]) == status

    def expect_both_stopped(self):
        self.expect(r"Stopped.*\nready>\s*\Z")
        wait_until(lambda: is_stopped(self.pmp) and is_stopped(self.command), "both are stopped")
        assert status_of(self.command)["TracerPid"] == "0"

    def bring_back(self):
        self.enter("fg")
        wait_until(lambda: not is_stopped(self.pmp) and not is_stopped(self.command), "both go on")

    def finish(self, is_recording=True):
        if is_recording:
            self.ask_command("work")
        self.enter("exit")
        self.expect_status(7)
        if is_recording:
            assert count_with(self.stacks(), "main", "work") > 0

    def stacks(self):
        return parse_folded((self.folder / "out").read_text())


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as started:
        yield started


@PHASES
def test_the_quit_key_is_the_commands(shell, options):
    shell.start(options)
    for count in (1, 2):
        shell.press("C-\\")
        shell.expect(rf"(thread dump[\s\S]*){{{count}}}")
        wait_until_taken(shell.pmp, signal.SIGQUIT)
    shell.finish(is_recording=not options)


def test_the_quit_key_is_the_commands_while_pmp_writes(shell):
    os.mkfifo(shell.folder / "out")
    with open(shell.folder / "out", "r+b", buffering=0) as pipe:
        os.set_blocking(pipe.fileno(), False)
        while pipe.write(b"\n" * 4096):
            pass
        shell.start("-f firefox")
        shell.ask_command("work")
        os.kill(shell.pmp, signal.SIGTERM)
        wait_until(lambda: "pipe" in Path(f"/proc/{shell.pmp}/wchan").read_text(), "pmp writes")
        shell.press("C-\\")
        shell.expect("thread dump")
        wait_until_taken(shell.pmp, signal.SIGQUIT)
        wait_until(lambda: pipe.read() is None and "is left running" in shell.text(), "pmp leaves")
        os.kill(shell.command, signal.SIGKILL)


def test_the_quit_key_ends_the_recording_of_another_process(shell, steady):
    shell.enter(f"./pmp -o out -p {steady.pid}")
    shell.expect(r"[1-9]\d* samples from")
    shell.press("C-\\")
    shell.expect_status(0)
    assert count_with(shell.stacks(), "main") > 0


def test_sigquit_to_pmp_alone_ends_the_recording(processes, steady, tmp_path):
    assert Recording("-p", steady.pid).wait_for_ticks().finish(signal.SIGQUIT).samples > 0
    tracer = processes.start(PMP, "-o", tmp_path / "out", "--", build("job.c"),
                             stderr=subprocess.PIPE)
    tracer.send_signal(signal.SIGQUIT)
    assert tracer.wait(timeout=30) == 0 and (tmp_path / "out").exists()
    os.write(tracer.stdin.fileno(), b"nothing\n")
    assert read_line(tracer) == "did nothing"


@pytest.mark.parametrize("wrapper", ["", "timeout 100"])
def test_ctrl_c_ends_a_loop(shell, wrapper):
    # timeout's own way of ending depends on its version, so it gets no second turn.
    shell.enter(f"for i in 1 {'' if wrapper else '2 3'}; do "
                f"./pmp -o out$i -- {wrapper} sh -c 'echo turn $0; exec sleep 100' $i; done")
    shell.expect("^turn 1")
    shell.press("C-c")
    shell.expect_status(130)
    assert [path.name for path in shell.folder.glob("out*")] == ["out1"]
    assert "died" not in shell.text()


# A sanitized pmp otherwise sets the limit to 0 before main, and its command inherits that.
KEEPS_CORE_LIMIT = {**os.environ, "ASAN_OPTIONS": "exitcode=99:disable_coredump=0"}


@pytest.mark.parametrize("name, status, words", [
    ("INT", -signal.SIGINT, None),
    ("QUIT", -signal.SIGQUIT, "signal 3 (Quit)"),
    ("PIPE", 141, None),
    ("SEGV", 139, "signal 11 (Segmentation fault)"),
    ("KILL", 137, "signal 9 (Killed)"),
])
def test_a_command_that_dies_of_a_signal(tmp_path, name, status, words):
    def allow_cores():
        most = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (most, most))

    def end_of(*command):
        with subprocess.Popen(command, cwd=tmp_path, preexec_fn=allow_cores, text=True,
                              stderr=subprocess.PIPE, env=KEEPS_CORE_LIMIT) as process:
            said = process.stderr.read()
            end = os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        return process.returncode, end.si_code == os.CLD_DUMPED, said

    command = ["sh", "-c", f"kill -{name} $$"]
    core = " and dumped core" if end_of(*command)[1] else ""
    # No thread is chosen, so that the core does not depend on when a tick falls.
    *end, said = end_of(PMP, "-qo", "out", "--stats", "stats", "--thread", "none", "--", *command)
    assert end == [status, False]
    lines = [line for line in said.splitlines() if "the command" in line]
    assert lines == ([f"pmp: the command died of {words}{core}"] if words else [])
    assert (tmp_path / "out").exists() and (tmp_path / "stats").exists()


def test_an_exit_status_is_not_taken_for_a_signal():
    assert "died" not in pmp("--", "sh", "-c", "exit 130", status=130).stderr


@pytest.mark.parametrize("options", ["", "--stop-all -F 1000", "-d 1ms"])
def test_a_command_that_stops_itself_gives_the_prompt_back(shell, options):
    shell.start(options)
    for line, number in (("stop", signal.SIGSTOP), ("suspend", signal.SIGTSTP),
                         ("suspend-group", signal.SIGTSTP)):
        shell.enter(line)
        shell.expect_both_stopped()
        shell.expect_status(128 + number)
        shell.bring_back()
        shell.expect(f"^did {line}$")
    shell.finish(is_recording="-d" not in options)


def test_a_command_with_a_group_of_its_own_gets_the_terminal_back(shell):
    shell.start(kind="leads")
    shell.press("C-z")
    shell.expect_both_stopped()
    shell.bring_back()
    shell.finish()


def test_ctrl_z_reaches_a_command_that_has_left_the_foreground(shell):
    shell.enter("./pmp -o out -- timeout 100 sh -c 'echo started $PPID; exec sleep 100'")
    shell.command, shell.pmp = int(shell.expect(r"started (\d+)")[1]), shell.job()
    shell.press("C-z")
    shell.expect_both_stopped()
    shell.bring_back()


def test_a_command_that_reads_in_the_background_stops(shell):
    shell.start(wrapper="set -b; {} &")
    shell.expect("Stopped")
    assert is_stopped(shell.pmp) and is_stopped(shell.command)
    shell.bring_back()
    shell.finish()


@PHASES
def test_ctrl_z_gives_no_prompt_if_the_command_ignores_it(shell, options):
    shell.start(options, "ignores")
    shell.press("C-z")
    shell.ask_command("nothing")
    wait_until_taken(shell.pmp, signal.SIGTSTP)
    shell.finish(is_recording=not options)
    assert "Stopped" not in shell.text()


@PHASES
def test_ctrl_z_lets_the_command_tidy_up_first(shell, options):
    shell.start(options, "tidies")
    shell.press("C-z")
    shell.expect("^tidying")
    wait_until_taken(shell.pmp, signal.SIGTSTP)
    shell.press("Enter")
    shell.expect(r"^tidied\s+\[1\]\+ +Stopped")
    shell.expect_both_stopped()
    shell.bring_back()
    shell.finish(is_recording=not options)


def test_in_a_script_pmp_follows_only_ctrl_z(shell):
    shell.start("-s", wrapper="sh -c '{}; exit $?'")
    shell.press("C-z")
    shell.expect_both_stopped()
    shell.bring_back()
    shell.enter("stop")
    wait_until(lambda: is_stopped(shell.command), "the command has stopped")

    def is_sampled_as_stopped():
        os.kill(shell.pmp, signal.SIGUSR1)
        return (shell.folder / "out").exists() and count_with(shell.stacks(), "[stopped]") > 30
    wait_until(is_sampled_as_stopped, "pmp has sampled it for a while")
    os.kill(shell.command, signal.SIGCONT)
    shell.finish()


def test_without_a_terminal_a_stopped_command_is_sampled():
    recording = Recording("-s", "--", "sh", "-c", "echo $$; kill -STOP $$", start_new_session=True)
    command = int(recording.process.stderr.readline())
    wait_until(lambda: is_stopped(command), "the command has stopped")
    recording.wait_for_ticks()
    os.kill(command, signal.SIGCONT)
    assert count_with(recording.finish().stacks, "[stopped]") > 0
