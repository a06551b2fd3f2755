"""What the tests of pmp dump share."""
import json

from harness import TARGETS, children, is_in_call, pmp, run, thread_statuses, wait_until


def settle(*pids, threads=1, in_d_state=0):
    """Waits until the processes have so many threads in all, and all of them stay asleep.

    With `threads=None`, any number will do.
    Any more threads in D state than `in_d_state` only wait for the disk, and will go on.
    """
    seen = []

    def is_settled():
        statuses = [status for pid in pids for status in thread_statuses(pid).values()]
        seen.append([(status["State"][0], status["voluntary_ctxt_switches"])
                     for status in statuses])
        return (threads in (None, len(statuses)) and seen[-3:] == seen[-1:] * 3
                and [state for state, _ in seen[-1] if state in "RD"] == ["D"] * in_d_state)
    wait_until(is_settled, f"{threads or 'its'} threads sleep")


def settle_with_child(pid):
    """Waits until the process has forked, and both wait on a futex. Returns the child."""
    child, = wait_until(lambda: children(pid), "it forks")
    wait_until(lambda: all(is_in_call(each, "futex") for each in (pid, child)),
               "both wait on a futex")
    settle(pid, child, threads=2)
    return child


def tids_by_name(pid):
    return {status["Name"]: tid for tid, status in thread_statuses(pid).items()}


def marked_line(source, mark):
    lines = (TARGETS / source).read_text().split("\n")
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// waits: {mark}"))


def attach_gdb_once(pid):
    run("gdb", "-nx", "-batch", "-readnever", "-iex", "set auto-solib-add off", "-p", pid)


class Dump:
    """The JSON of one run."""

    def __init__(self, pid, *args, duration=0, status=0):
        self.read("-p", pid, "-d", duration, *args, status=status)

    def read(self, *args, status, is_likely=False, **options):
        done = pmp("dump", "--json", *args, status=status, **options)
        self.warnings = done.stderr
        self.json = json.loads(done.stdout)
        self.verdict, self.deadlocks = self.json["verdict"], self.json["deadlocks"]
        self.threads = self.json["processes"][0]["threads"]
        self.by_name = {thread["name"]: thread for thread in self.threads}
        assert bool(self.deadlocks) == (status == 3)
        assert ("eadlock" in self.verdict) == (status == 3 or is_likely)


class FileDump(Dump):
    """The same of a core or a saved dump."""

    def __init__(self, *args, status=0, **options):
        self.read(*args, status=status, **options)


def text_dump(pid, *args, status=0):
    """The verdict's lines, and the groups' texts."""
    verdict, _, *groups = pmp("dump", "-p", pid, *args, status=status).stdout.split("\n\n")
    return verdict.split("\n"), groups
