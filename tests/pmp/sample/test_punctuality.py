"""When the sampler asks for real-time priority, and that it starves nobody with it."""
import os
import resource

import pytest

from harness import assert_unharmed, build
from recording import BOTH_WAYS, NO_LEAK_CHECK, pinned, record


def asks_for_real_time(target, folder, limit_us):
    def prepare():
        # One CPU counts as a crowded machine.
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        if limit_us is not None:
            hard = resource.getrlimit(resource.RLIMIT_RTTIME)[1]
            resource.setrlimit(resource.RLIMIT_RTTIME, (limit_us, hard))
    record("-p", target.pid, "-d", 0.2, preexec_fn=prepare, env=NO_LEAK_CHECK,
           prefix=["strace", "-f", "--seccomp-bpf", "-e", "trace=sched_setscheduler",
                   "-o", folder / "calls"])
    return "SCHED_FIFO" in (folder / "calls").read_text()


@pytest.mark.parametrize("limit_us", [0, 200_000])
def test_no_real_time_priority_under_a_limit_on_it(steady, tmp_path, limit_us):
    assert not asks_for_real_time(steady, tmp_path, limit_us)


def test_real_time_priority_on_a_crowded_machine(steady, tmp_path):
    is_free = (os.nice(0) <= 0 and os.sched_getscheduler(0) == os.SCHED_OTHER and
               resource.getrlimit(resource.RLIMIT_RTTIME)[0] == resource.RLIM_INFINITY)
    assert asks_for_real_time(steady, tmp_path, None) == is_free


@BOTH_WAYS
def test_exiting_threads_do_not_make_the_sampler_keep_a_cpu(processes, way):
    """The kernel spins if the sampler opens a file of a thread that it has preempted in its exit.
    The witness shares that CPU, and fails if one of its short waits takes most of a second."""
    on_one_cpu = pinned(min(os.sched_getaffinity(0)))
    witness = processes.start(build("safety/waits.c"), **on_one_cpu)
    target = processes.start(build("safety/reexec.c"), **on_one_cpu)
    record("-p", target.pid, "-d", 3, "-F", 10000, "--children", *way, **on_one_cpu)
    assert_unharmed(target)
    witness.stdin.close()
    assert witness.wait(timeout=30) == 0
