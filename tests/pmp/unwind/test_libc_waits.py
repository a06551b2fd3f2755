"""Each of libc's common waits has a whole stack, and nearly all have one without a stop."""
import pytest

from harness import CPU, build, wait_until
from recording import record, wait_until_asleep

# On arm64 these keep their return address in a register, and more than one call may have left it.
NEED_A_STOP = ({"syscall", "flock", "mutex_timedlock", "rwlock_rdlock", "rwlock_wrlock"}
               if CPU == "aarch64" else set())


@pytest.mark.arm64
@pytest.mark.parametrize("how", ["alone", "together"])
def test_waits(processes, tmp_path, how):
    target = processes.start(build("stacks/libc_waits.c"), how, cwd=tmp_path, with_children=True)
    names = set(target.greeting.split())
    assert len(names) >= 24

    def read(*options):
        done = record("-p", target.pid, "--children", "-d", 0.05, "--show", "thread", *options)
        stacks = [stack[1:] for stack in done.stacks]
        if done.stats["running"] or not names <= {stack[0] for stack in stacks}:
            return None
        return done.stats["stops"], {name for name, first, *rest in stacks
                                     if first != "[truncated]" and f"in_{name}" in rest}
    _, whole = wait_until(lambda: read("--stops", "never"), "all wait")
    print(f"\n{len(whole)} of {len(names)} without a stop; not {sorted(names - whole)}")
    assert whole == names - NEED_A_STOP
    # Now and then a thread is preempted on its way from the stop back to its wait.
    for _ in range(8):
        assert wait_until(read, "all wait") == (len(NEED_A_STOP), names)


@pytest.mark.arm64
@pytest.mark.parametrize("way", ["-DPLAIN", "-DFALLS", "-DPOINTS"])
def test_a_frameless_wait_is_not_given_to_a_caller_that_merely_could_be(processes, way):
    target = processes.start(build("stacks/hidden_ways.c", way))
    wait_until_asleep(target, 1)
    true = ("main", "plain_caller" if way == "-DPLAIN" else "other_caller", "wait_in")
    is_known = CPU == "x86_64" or way == "-DPLAIN"
    [stack] = record("-p", target.pid, "-d", 0.05, "--stops", "never").stacks
    assert stack[-3:] == (true if is_known else ("[truncated]", "wait_in"))
    assert {stack[-3:] for stack in record("-p", target.pid, "-d", 0.05).stacks} == {true}
