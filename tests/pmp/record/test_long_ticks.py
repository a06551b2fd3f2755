"""A tick that outlasts the recording is finished, and a sampler that is stuck is given up.

Slow reads stand in for tens of thousands of threads, which would use up a small machine's ids.
"""
import json

import pytest

from harness import assert_unharmed, build, pmp, wait_until
from recording import Recording, preloading, record, wait_until_asleep

THREADS = 500


def with_reads_that(how):
    return {**preloading("slow_reads.c"), "SLOW_READS": how}


@pytest.fixture
def crowd(processes):
    target = processes.start(build("steady.c"), 0, THREADS - 1)
    wait_until_asleep(target, THREADS)
    yield target
    assert_unharmed(target)


def test_a_tick_that_outlasts_the_recording_is_whole(crowd):
    done = record("-q", "-p", crowd.pid, "-d", 0.3, env=with_reads_that("sleeps"))
    assert (done.ticks, done.samples) == (1, THREADS)
    message, = done.stderr.splitlines()
    assert "reading every thread once took" in message and message.endswith("record for longer")


def test_a_dump_waits_for_a_long_tick(crowd):
    def stacks_shown():
        done = pmp("dump", "--json", "-p", crowd.pid, "-d", 0.3, env=with_reads_that("sleeps"))
        threads = json.loads(done.stdout)["processes"][0]["threads"]
        assert len(threads) == THREADS and "stuck" not in done.stderr
        return sum(bool(thread["frames"]) for thread in threads)
    assert wait_until(stacks_shown, "pmp gets a CPU") == THREADS


@pytest.mark.parametrize("how", ["blocks", "spins"])
def test_a_sampler_that_gets_no_further_is_given_up(steady, how):
    def attempt():
        # A niced pmp does not spin at real-time priority, in the way of other tests.
        done = Recording("-q", "-p", steady.pid, "-d", 0.3, env=with_reads_that(how),
                         prefix=["nice", "-n", 1])
        return "every tick was missed" not in done.finish(timeout=120).stderr and done
    first, second = wait_until(attempt, "pmp gets a CPU").stderr.splitlines()
    assert first == "pmp: 0 samples: the first tick never ended"
    assert "stuck in the kernel" in second
