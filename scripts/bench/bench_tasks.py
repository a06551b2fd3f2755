"""Reading many goroutines and Erlang processes, beside Go's own dump."""
import subprocess
import time
from typing import Any

from common import PMP, SCRATCH, figure, finish, heading, target, test_module, wall_seconds
from sampling import last_stats, pmp_command, share_taken_since, ticks_so_far

harness, languages = test_module("harness"), test_module("languages")


def start(processes: Any, name: str, count: int) -> Any:
    runtime = languages.named(name)
    return runtime.start(processes, "tasks",
                         arguments=["-extra"] * (runtime.language == "erlang") + [count])


def switches(pid: int) -> int:
    return sum(int(status["voluntary_ctxt_switches"])
               for status in harness.thread_statuses(pid).values())


def own_dump_seconds(program: subprocess.Popen[bytes]) -> float:
    """The world is stopped from the request until the text is complete."""
    assert program.stdin and program.stdout
    start_s = time.perf_counter()
    program.stdin.write(b"\n")
    program.stdin.flush()
    program.stdout.read(1)
    return time.perf_counter() - start_s


def dump() -> None:
    heading("A dump of 100,000 goroutines")
    with harness.Processes() as processes:
        program = start(processes, "go-1.26", 100_000)
        time.sleep(2)
        before = switches(program.pid)
        command = [PMP, "dump", "-p", str(program.pid), "-d", "0"]
        seconds = min(wall_seconds(command) for _ in range(3))
        target("seconds for pmp dump", seconds, "<=", 1)
        target("times that a thread was woken or stopped", switches(program.pid) - before, "<=", 0)
        figure("seconds for which Go's own dump pauses it", f"{own_dump_seconds(program):.2f}")


def rate(name: str, count: int, must_keep_up: bool) -> None:
    with harness.Processes() as processes:
        program = start(processes, name, count)
        command = pmp_command(program.pid, "--tasks", "-d", 6, "-o", SCRATCH / "tasks.folded")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as pmp:
            time.sleep(1)
            so_far = ticks_so_far(pmp)
            pmp.communicate()
    stats = last_stats()
    assert stats["samples"] >= count * stats["ticks"]
    assert stats["ticks"] + stats["missed_ticks"] == 114
    if must_keep_up:
        target(f"{name}, {count:,} tasks", 19 * share_taken_since(so_far), ">=", 19)
        figure("  ticks missed in the first second", f"{so_far[1]}")
    else:
        figure(f"{name}, {count:,} tasks", f"{19 * share_taken_since(so_far):.1f}")


def main() -> None:
    dump()
    heading("Ticks a second with --tasks, after the first second")
    rate("go-1.26", 10_000, True)
    rate("erlang-29", 10_000, True)
    rate("python-3.15", 10_000, False)
    rate("go-1.26", 100_000, False)
    finish()


main()
