"""When the sampler asks for real-time priority."""
import os
import resource

import pytest

from recording import NO_LEAK_CHECK, record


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
