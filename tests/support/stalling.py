"""Plants stalls in programs while pmp runs beside them."""
import json
import signal
import subprocess
import time

from harness import PMP, build, pmp, read_line, wait_until
from recording import command_line, sampler_sleeps


class Stalling:
    """stalls.c in that mode, or any `process` that stalls as it does."""

    def __init__(self, processes, mode, milliseconds=800, *more, process=None):
        self.process = process or processes.start(build("stalls.c"), mode, milliseconds, *more,
                                                  with_children=True)
        self.pid = self.process.pid

    def begin(self):
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def stall(self):
        """Returns how long it took, in seconds."""
        self.begin()
        return int(read_line(self.process)) / 1e9


def let_ticks_pass(process, count):
    """The sampler sleeps at most a few times a tick."""
    before = sampler_sleeps(process)
    time.sleep(count / process.rate)
    wait_until(lambda: sampler_sleeps(process) >= before + count, "pmp goes on")


def start_pmp(processes, *args, rate=99, **options):
    """It has `finish`, which ends it as Ctrl-C does and gives the rest of its output."""
    process = processes.start(*command_line(PMP, *args), ready=False, stderr=subprocess.PIPE,
                              **options)

    def finish(after_ticks=0, status=0, by=signal.SIGINT):
        if after_ticks:
            let_ticks_pass(process, after_ticks)
        if by:
            process.send_signal(by)
        output, errors = process.communicate(timeout=60)
        process.errors = errors.decode()
        assert process.returncode == status, process.errors
        return output.decode()
    process.finish, process.rate = finish, rate
    return process


def await_sampling(process, ticks=30):
    wait_until(lambda: sampler_sleeps(process), "pmp is sampling")
    let_ticks_pass(process, ticks)
    return process


def record_stall(processes, pid, path, stall, *args):
    """Records from a little before `stall()` until a little after, and returns its result."""
    recording = await_sampling(start_pmp(processes, "-p", pid, "-o", path, *args))
    result = stall()
    recording.finish(after_ticks=30)
    return result


def stalls_in(path, *args):
    return json.loads(pmp("report", "--stalls", "--json", path, *args).stdout)["stalls"]
