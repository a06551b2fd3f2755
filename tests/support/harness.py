"""Runs pmp, builds and starts targets, and reads folded text."""
import fcntl
import functools
import hashlib
import math
import os
import re
import select
import shutil
import signal
import subprocess
import time
from pathlib import Path

from tracing_rights import way_to_allow_tracing

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
PMP = os.environ.get("PMP", str(BUILD / "bin/pmp"))
TARGETS = ROOT / "tests/targets"
CONDA_BIN = ROOT / ".tools/programs/bin"
CPU = os.uname().machine
# On arm64 this signs return addresses.
PROTECTED = "-fcf-protection" if CPU == "x86_64" else "-mbranch-protection=standard"
# arm64 has no such call, so libc jumps to the other.
EPOLL_WAIT = "epoll_wait" if CPU == "x86_64" else "epoll_pwait"
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"

# No test may ask a debug server that it did not start.
os.environ.pop("DEBUGINFOD_URLS", None)
# A sanitizer's report must not pass for one of pmp's own exit codes.
os.environ["ASAN_OPTIONS"] = os.environ["UBSAN_OPTIONS"] = "exitcode=99"


def pmp(*args, status=0, timeout=60, **options):
    """Runs pmp and checks its exit status. Output is text unless encoding=None."""
    options.setdefault("encoding", "utf-8")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([PMP, *map(str, args)], capture_output=True, timeout=timeout, **options)
    assert done.returncode == status, f"exit {done.returncode}\n{done.stderr}"
    return done


def run(*command, **options):
    """Runs another program, which must succeed, and returns its output."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command[0]}: exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def run_once_in(folder, *command, **options):
    """Makes the folder and runs the command there, once for all workers and later runs."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.state", "a") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        if not os.fstat(state.fileno()).st_size:
            run(*command, cwd=folder, **options)
            state.write("built\n")


@functools.cache
def build(source, *flags, compiler="gcc"):
    """Compiles tests/targets/SOURCE, by default with -O2 -g, and returns the program's path.

    The program is kept under the build folder for other workers and later runs.
    """
    texts = [path.read_bytes() for path in (TARGETS / source, *sorted(TARGETS.glob("*.h")))]
    compiler_date = int(os.stat(shutil.which(compiler)).st_mtime)
    variant = hashlib.sha1(repr((source, texts, compiler, compiler_date, flags)).encode())
    folder = BUILD / "targets" / variant.hexdigest()[:12]
    program = folder / Path(source).stem
    # libgcc's atomic operations need glibc.
    if (CPU, compiler) == ("aarch64", "musl-gcc"):
        flags += ("-mno-outline-atomics",)
    # clang leaves split DWARF in its working folder, wherever the program goes.
    run_once_in(folder, compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{ROOT}",
                TARGETS / source, *flags, "-o", program)
    return program


def call_number(name):
    """Of a system call, on this CPU."""
    x86_64, arm64 = dict(read=(0, 63), write=(1, 64), flock=(73, 32), wait4=(61, 260),
                         futex=(202, 98), vfork=(58, 220), restart_syscall=(219, 128))[name]
    return x86_64 if CPU == "x86_64" else arm64


def is_in_call(task, name, first_argument=""):
    """Whether /proc/TASK shows a thread that waits in that system call."""
    shown = Path("/proc", str(task), "syscall").read_text()
    return shown.startswith(f"{call_number(name)} {first_argument}")


def without_relays(text):
    """eu-stack's output, less the frames that pmp leaves out from glibc 2.41 on."""
    return re.sub(r"^#\d+ +\S+ \w*syscall_cancel\w*\n(    .*\n)?", "", text, flags=re.M)


def wait_until(condition, what, timeout=20):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.005)
    return result


def read_line(process, timeout=30):
    """The next line of a started process's stdout."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([process.stdout], [], [], timeout)[0], "the target printed nothing"
        byte = os.read(process.stdout.fileno(), 1)
        assert byte, f"the target closed its output after {line!r}"
        line += byte
    return line.decode().rstrip("\n")


class Processes:
    """Each process leads a group, so that its descendants can be ended with it."""

    def __init__(self, in_sessions=True):
        self.started = []
        self.in_sessions = in_sessions

    def start(self, *command, ready=True, with_children=False, preexec_fn=None, **options):
        """With `ready`, waits for the first line of output and keeps it as `.greeting`.

        pmp may trace the process, and its descendants too if `with_children` is set.
        """
        allow_tracing = way_to_allow_tracing(with_children)

        def prepare():
            if not self.in_sessions:
                os.setpgrp()
            allow_tracing()
            if preexec_fn:
                preexec_fn()
        options.setdefault("stdin", subprocess.PIPE)
        options.setdefault("stdout", subprocess.PIPE)
        process = subprocess.Popen(list(map(str, command)), start_new_session=self.in_sessions,
                                   preexec_fn=prepare, **options)
        self.started.append(process)
        if ready:
            process.greeting = read_line(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.started):
            try:
                os.killpg(process.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
            process.wait()
            for pipe in (process.stdin, process.stdout, process.stderr):
                if pipe:
                    pipe.close()


def thread_statuses(pid):
    """{tid: {field: text}} from the status file of each live thread."""
    found = {}
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            lines = (task / "status").read_text(errors="replace").split("\n")
        except (FileNotFoundError, ProcessLookupError):
            continue
        found[int(task.name)] = {k: v.strip() for k, _, v in (x.partition(":") for x in lines)}
    return found


def children(pid):
    """Of all its threads."""
    done = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True)
    return [int(word) for word in done.stdout.split()]


def states(process):
    return {status["State"][0] for status in thread_statuses(process.pid).values()}


def assert_unharmed(process):
    """It is alive, and no thread is traced or stopped."""
    assert process.poll() is None, f"the target ended with {process.returncode}"
    for tid, status in thread_statuses(process.pid).items():
        assert status["TracerPid"] == "0", f"thread {tid} is still traced"
        assert status["State"][0] not in "tT", f"thread {tid} is stopped"


def parse_folded(text):
    """{(root, ..., leaf): count}; also checks that the lines are distinct."""
    stacks = {}
    for line in text.split("\n")[:-1]:
        stack, count = line.rsplit(" ", 1)
        frames = tuple(stack.split(";"))
        assert frames not in stacks, f"repeated stack {stack}"
        stacks[frames] = int(count)
    return stacks


def count_with(stacks, *chain):
    """Samples whose stack holds these frames, one directly after the other."""
    return sum(count for stack, count in stacks.items()
               if any(stack[i:i + len(chain)] == chain for i in range(len(stack))))


def assert_share(hits, samples, truth, slack=0.0):
    """Within 4.5 standard errors, which a fair sampler misses once in 150,000 runs."""
    bound = 4.5 * math.sqrt(truth * (1 - truth) / samples) + slack
    assert abs(hits / samples - truth) <= bound, f"{hits}/{samples} is not {truth:.3f}±{bound:.3f}"
