"""Redis and MariaDB under load: throughput with each profiler, in interleaved runs."""
import re
import statistics
import tempfile
import time
from pathlib import Path
from typing import Callable

from common import figure, finish, heading, target, test_module
from sampling import GDB, last_stats, pmp_command, repeat, run_quietly

ROUNDS, SECONDS = 5, 2
harness, servers = test_module("harness"), test_module("servers")


def spin() -> None:
    """A busy core changes where the server and its client run, as a profiler's loop does too."""
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        pass


def compare(pid: int, work_done: Callable[[], int]) -> None:
    runs: dict[str, Callable[[], object]] = {
        "nothing": lambda: time.sleep(SECONDS),
        "a busy core": spin,
        "pmp": lambda: run_quietly(pmp_command(pid, "-d", SECONDS)),
        "pmp --stops running":
            lambda: run_quietly(pmp_command(pid, "-d", SECONDS, "--stops", "running")),
        "eu-stack loop": lambda: repeat(["eu-stack", "-p", str(pid)], SECONDS, 99),
        "gdb loop": lambda: repeat([*GDB, str(pid)], SECONDS, 99),
    }
    rates: dict[str, list[float]] = {name: [] for name in runs}
    ticks: dict[str, list[float]] = {name: [] for name in runs}
    held = []
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start, before = time.monotonic(), work_done()
            count = run()
            seconds = time.monotonic() - start
            rates[name].append((work_done() - before) / seconds)
            ticks[name].append(last_stats()["rate_hz"] if name.startswith("pmp") else
                               count / seconds if isinstance(count, int) else 0)
        # As if every hold fell on one thread.
        held.append(100 * last_stats()["held_s"] / SECONDS)
    usual = statistics.median(rates["nothing"])
    for name, values in rates.items():
        figure(name, f"throughput {statistics.median(values) / usual:4.0%} "
               f"({min(values) / usual:.0%} to {max(values) / usual:.0%}), "
               f"{statistics.median(ticks[name]):.1f} ticks a second")
    target("% of the time that stops hold a busy thread", statistics.median(held), "<=", 1)


def main() -> None:
    heading("Redis under redis-benchmark")
    with harness.Processes() as processes, tempfile.TemporaryDirectory() as folder:
        redis = servers.Redis(processes, Path(folder))
        redis.load()
        compare(redis.process.pid, lambda: int(re.findall(
            r"total_commands_processed:(\d+)",
            harness.run("redis-cli", "-s", redis.socket, "info", "stats"))[0]))

    heading("MariaDB with 30 idle connections and one under mariadb-slap")
    with tempfile.TemporaryDirectory() as folder, harness.Processes() as processes:
        server = servers.MariaDB(processes, Path(folder))
        for _ in range(30):
            server.connect()
        server.load()
        compare(server.process.pid,
                lambda: int(server.query("show global status like 'Questions'").split()[1]))
    finish()


main()
