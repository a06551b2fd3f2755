"""Threads that run, in each language: their shares, and that no stack is one that cannot be."""
import re

import pytest

from harness import CPU, assert_share, assert_unharmed, children, count_with
from languages import assert_calls_can_be, churn_calls, each_runtime, newest_runtimes, short_name
from recording import BOTH_WAYS, NO_PERF, record_ticks

pytestmark = pytest.mark.alone

# Calls that V8 has inlined are not shown. In a virtual machine, the first touch of a JVM's heap can
# take longer than a whole recording. V8's collector wakes its helpers by short system calls, which
# are marked, and whose share depends on the machine.
FLAGS = dict(node=["--no-turbo-inlining", "--no-maglev-inlining", "--single-threaded-gc"],
             java=["-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch"])


def record_running(runtime, processes, program, *options, flags=(), arguments=(), seconds=1.5):
    target = runtime.start(processes, program, *FLAGS.get(runtime.language, ()), *flags,
                           arguments=arguments)
    done = record_ticks(min(500, 500 * seconds), seconds, "-p", target.pid, "-F", 999,
                        "--state", "running", "--show", "thread", *options)
    assert_unharmed(target)
    assert "not shown" not in done.stderr
    return done


@each_runtime()
def test_a_70_30_split_reads_so(runtime, processes):
    done = record_running(runtime, processes, "split")
    most, least = (done.count(lambda stack: name in map(short_name, stack))
                   for name in ("most", "least"))
    assert most + least > 0.7 * done.ticks > 300
    assert_share(most, most + least, 0.7, slack=0.01)


def is_marked_throw(stack):
    """On arm64, nothing on either stack says which function of Erlang's has thrown."""
    return CPU == "aarch64" and "[truncated]" in stack and any(
        name.startswith(("handle_error", "global::raise_exception")) for name in stack)


def check_churn(done, least_whole=0.99, least_kinds=6, least_samples=300):
    busy_threads = {stack[0] for stack in done.stacks if churn_calls(stack)}
    whole = cut = 0
    for stack, count in done.stacks.items():
        calls, is_cut = churn_calls(stack), "[truncated]" in stack
        assert_calls_can_be(stack)
        whole += count * bool(calls and not is_cut)
        cut += count * (is_cut and stack[0] in busy_threads and not is_marked_throw(stack))
    print(f"\n{whole} whole, {cut} cut")
    assert whole > 0.7 * done.ticks > least_samples
    assert whole >= least_whole * (whole + cut), [s for s in done.stacks if "[truncated]" in s]
    assert len({tuple(churn_calls(stack)) for stack in done.stacks}) >= least_kinds


@each_runtime("erlang")
def test_a_stack_that_a_collection_moves_is_not_joined_to_an_older_copy(runtime, processes):
    # Where the copies lie differs from one start to the next.
    for _ in range(2):
        target = runtime.start(processes, "resizes")
        done = record_ticks(500, 2, "-p", target.pid, "-F", 3000, "--state", "running", "-t")
        target.kill()
        check_churn(done, least_kinds=2)


@each_runtime()
@BOTH_WAYS
def test_no_stack_is_impossible_under_churn(runtime, processes, way):
    # HotSpot inlines all these calls, and by default says where only for the few that allocate.
    check_churn(record_running(runtime, processes, "churn", *way),
                least_kinds=3 if runtime.language == "java" else 6)


@each_runtime("go")
def test_go_that_collects_all_the_time(runtime, processes):
    """The collector's short system calls are over before a stop can come. How much of the time they
    take depends on the machine, so only the other stacks are counted."""
    done = record_running(runtime, processes, "churn", arguments=["garbage"], seconds=1)
    for stack in [stack for stack in done.stacks if "[not stopped]" in stack]:
        assert_calls_can_be(stack)
        del done.stacks[stack]
    check_churn(done)


@each_runtime("sbcl")
def test_lisp_that_collects_all_the_time(runtime, processes):
    done = record_running(runtime, processes, "vectors", NO_PERF, seconds=1)
    check_churn(done, least_whole=0.97, least_kinds=1, least_samples=100)
    assert done.count(lambda stack: "NA" in stack and "SB-KERNEL::SUB-GC" in stack) > 0


@each_runtime("java")
@pytest.mark.parametrize("flags", ["-Xint", "-XX:TieredStopAtLevel=1 -XX:-Inline",
                                   "-XX:-TieredCompilation -XX:-Inline -XX:+UseG1GC",
                                   "-XX:CompileCommand=quiet -XX:CompileCommand=exclude,*::naa "
                                   "-XX:CompileCommand=exclude,*::nba",
                                   "-XX:+DebugNonSafepoints"],
                         ids=["interpreter", "c1", "c2", "interpreter-and-compilers", "inlined"])
def test_churn_in_each_of_hotspots_tiers(runtime, processes, flags):
    check_churn(record_running(runtime, processes, "churn", flags=flags.split(), seconds=1))


@each_runtime("java")
@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_an_inlined_method_does_not_get_its_siblings_time(runtime, processes, collector):
    done = record_running(runtime, processes, "siblings", flags=[f"-XX:+Use{collector}GC"],
                          seconds=0.5)
    cheap, caller = (count_with(done.stacks, f"Siblings.{name}") for name in ("cheap", "main"))
    assert cheap < 0.3 * caller > 50


@each_runtime("erlang")
def test_a_stub_that_is_called_on_the_schedulers_stack(runtime, processes):
    done = record_running(runtime, processes, "binaries", "--thread", "erts_sched|_scheduler",
                          seconds=0.5)
    assert count_with(done.stacks, "binaries:loop/0") > 0.9 * done.samples > 100


@each_runtime("erlang")
def test_a_receive_keeps_its_callers(runtime, processes):
    done = record_running(runtime, processes, "messages", "--focus", "i_loop_rec_shared|take/0",
                          flags=["+S", "1"], seconds=1)
    stacks = [stack for stack in done.stacks if "global::i_loop_rec_shared" in stack]
    assert {stack[-3:-1] for stack in stacks} == {("messages:answer/0", "messages:take/0")}


@newest_runtimes()
def test_in_a_container_with_all_threads_stopped(runtime, processes):
    """There, the ids that a runtime keeps of its threads are not those that pmp sees."""
    outer = runtime.start(processes, "churn", *FLAGS.get(runtime.language, ()),
                          prefix=["unshare", "--map-root-user", "--pid", "--mount-proc", "--fork"],
                          with_children=True)
    [pid] = children(outer.pid)
    done = record_ticks(200, 2, "-p", pid, "-F", 299, "--state", "running", "--show", "thread",
                        "--stop-all", NO_PERF)
    check_churn(done, least_whole=0.97, least_kinds=3, least_samples=100)
    assert_unharmed(outer)


@each_runtime("python", "java", "erlang", "node", "sbcl")
def test_code_that_is_freed_is_not_taken_for_what_follows(runtime, processes):
    flags = dict(node=["--expose-gc"]).get(runtime.language, ())
    done = record_running(runtime, processes, "reuse", flags=flags, seconds=3)
    seen = set()
    for stack in done.stacks:
        calls = re.findall(r"\b(via|outer|inner)(\d+)\b", " ".join(map(short_name, stack)))
        numbers = {int(number) for kind, number in calls if kind != "via"}
        assert len(numbers) <= 1 and len({int(number) % 3 for _, number in calls}) <= 1, stack
        seen |= numbers if [kind for kind, _ in calls[:2]] == ["via", "outer"] else set()
    assert len(seen) > 20
