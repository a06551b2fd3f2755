"""Healthy servers that go between idle and loaded have no stall, in a recording or a watch."""
import itertools
import os
import time
from contextlib import ExitStack

import pytest

from harness import assert_unharmed
from languages import named
from servers import QUIET, MariaDB, Nginx, PostgreSQL, Redis
from stalling import await_sampling, start_pmp, stalls_in

pytestmark = [pytest.mark.full, pytest.mark.calm]
SECONDS = int(os.environ.get("CALM_SECONDS", 300))


def redis(processes, folder, _):
    server = Redis(processes, folder)
    return server.process, lambda turn: server.load(clients=[1, 50][turn % 2])


def mariadb(processes, folder, _):
    server = MariaDB(processes, folder)
    return server.process, lambda turn: server.load_with_updates(clients=[1, 16][turn % 2])


def postgresql(processes, _, stack):
    server = stack.enter_context(PostgreSQL(processes))
    return server.process, lambda turn: server.load(clients=[1, 8][turn % 2])


def nginx(processes, _, stack):
    server = stack.enter_context(Nginx(processes))
    return server.process, lambda _: server.load()


def jvm(processes, *_):
    java = named("java-25")
    server = processes.start(*(word for word in java.command("server") if word != "-Xbatch"))
    return server, lambda turn: processes.start(
        "wrk", "-t1", f"-c{[1, 32][turn % 2]}", "-d600", f"http://127.0.0.1:{server.greeting}/",
        **QUIET)


@pytest.mark.parametrize("start", [redis, mariadb, postgresql, nginx, jvm])
def test_no_stall(processes, tmp_path, start):
    with ExitStack() as stack:
        server, load = start(processes, tmp_path, stack)
        common = ["-p", server.pid, "--children"]
        watching = start_pmp(processes, "watch", *common, cwd=tmp_path)
        recording = await_sampling(start_pmp(processes, *common, "-o", tmp_path / "run.json"))
        end = time.monotonic() + SECONDS
        for turn, length in enumerate(itertools.cycle([2, 12, 5, 20, 1])):
            if time.monotonic() >= end:
                break
            time.sleep(length / 2)
            client = load(turn)
            time.sleep(length)
            assert client.poll() is None
            client.kill()
        told = watching.finish()
        recording.finish()
        assert_unharmed(server)
    assert ([stall["sentence"] for stall in stalls_in(tmp_path / "run.json")], told) == ([], "")
