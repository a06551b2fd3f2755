"""No stack is one that cannot be, at any instruction: a recording seldom meets the rare ones."""
import os
from pathlib import Path

import pytest

from harness import BUILD, is_in_call, parse_folded, wait_until
from languages import assert_calls_can_be, churn_calls, each_runtime, newest_names

pytestmark = pytest.mark.runtimes


def step(processes, target, tid, steps):
    # On one CPU, each step is several times faster.
    cpus = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(tid, cpus)
    return processes.start(BUILD / "unit/support/language_stepper", target.pid, tid, steps,
                           preexec_fn=lambda: os.sched_setaffinity(0, cpus))


def check(stepper, least_kinds):
    lines = stepper.communicate(timeout=300)[0].decode().splitlines()
    assert stepper.returncode == 0
    for line in lines:
        assert_calls_can_be(line.rpartition(" ")[0].split(";"))
    stacks = parse_folded("\n".join(line.partition(" ")[2] for line in lines))
    cut = sum(count for stack, count in stacks.items() if "[truncated]" in stack)
    print(f"\n{cut} cut")
    assert cut < 0.03 * sum(stacks.values()), [line for line in lines if "[truncated]" in line]
    assert len({tuple(churn_calls(stack)) for stack in stacks}) >= least_kinds
    return stacks


def threads_of(target):
    return sorted(Path(f"/proc/{target.pid}/task").iterdir(), key=lambda task: int(task.name))


@each_runtime("java")
@pytest.mark.parametrize("flags", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"],
                         ids=["c1", "c2"])
def test_java_from_its_first_call_until_all_is_compiled(runtime, processes, flags):
    target = runtime.start(processes, "churn", flags, "-XX:-Inline",
                           "-XX:CompileThresholdScaling=0.002", arguments=["wait"])

    def reader():
        return [task for task in threads_of(target)
                if is_in_call(task, "read", "0x0 ")]
    wait_until(reader, "it reads its input")
    stepper = step(processes, target, int(reader()[0].name), 400_000)
    target.stdin.close()
    for stack in check(stepper, least_kinds=10):
        assert stack[1:2] in (("Churn.main",), ("[truncated]",)), stack


@each_runtime(*newest_names("python", "erlang", "node", "sbcl"), "python-debian", "erlang-debian",
              "sbcl-debian")
def test_a_runtime_that_has_warmed_up(runtime, processes):
    flags = dict(node=["--no-turbo-inlining", "--no-maglev-inlining"]).get(runtime.language, ())
    target = runtime.start(processes, "churn", *flags)

    def run_ns(task):
        return int((task / "schedstat").read_text().split()[0])
    wait_until(lambda: max(map(run_ns, threads_of(target))) > 1e9, "it has run for a second")
    check(step(processes, target, int(max(threads_of(target), key=run_ns).name), 200_000), 6)
