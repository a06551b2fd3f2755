"""A shell in a tmux server of the test's own."""
import contextlib
import os
import re
import signal
import tempfile
import time
from pathlib import Path

from harness import children, run, wait_until


def alive_in_session(leader):
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == leader and b") Z " not in Path(f"/proc/{pid}/stat").read_bytes():
                found.append(pid)
    return found


def end_session(leader):
    """Kills what outlasts a hang-up. A sanitized pmp can: if the SIGCONT that comes with it cancels
    the SIGSTOP with which LeakSanitizer attaches, the exit spins for ever."""
    deadline = time.monotonic() + 2
    while (left := alive_in_session(leader)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for pid in left:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Terminal:
    def __init__(self, folder, shell="bash --norc --noprofile", columns=80, lines=24):
        # A socket's path must be short, which a test's own folder need not be.
        self.home = tempfile.TemporaryDirectory()
        self.tmux("new-session", "-d", "-x", columns, "-y", lines, "-c", folder,
                  f"exec env PS1='ready> ' HISTFILE=/dev/null TERM=screen {shell}")
        self.shell_pid = int(self.ask("pane_pid"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        end_session(self.shell_pid)
        self.home.cleanup()

    def tmux(self, *words):
        return run("tmux", "-u", "-S", f"{self.home.name}/socket", "-f", "/dev/null", *words,
                   env={**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"})

    def ask(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, command):
        self.press("-l", command)
        self.press("Enter")

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)
        wait_until(lambda: self.stty("size").split() == [str(lines), str(columns)], "it is resized")

    def stty(self, *words):
        return run("stty", "-F", self.ask("pane_tty"), *words)

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def expect(self, pattern, *flags):
        """Waits until the screen matches, and returns the match."""
        deadline = time.monotonic() + 15
        while not (found := re.search(pattern, text := self.text(*flags), re.M)):
            assert time.monotonic() < deadline, f"no {pattern!r} on this screen:\n{text}"
            time.sleep(0.02)
        return found

    def expect_cursor_on(self, pattern):
        return self.expect(r"\x1b\[(\d+;)*7m.*" + pattern, "-e")

    def job(self):
        """The id of the shell's one child."""
        child, = children(self.shell_pid)
        return child
