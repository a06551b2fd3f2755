"""Under gVisor, which reports a ptrace stop as a death, and whose /proc shows little."""
import json
import subprocess

import pytest

from harness import PMP, TARGETS, assert_share, build, count_with, parse_folded
from recording import NO_LEAK_CHECK, needs_root

pytestmark = [pytest.mark.full, pytest.mark.alone, needs_root]


def in_sandbox(tmp_path, script):
    """The sandbox sees this machine's files, and changes none. Returns the script's stdout."""
    done = subprocess.run(["runsc", "--root", tmp_path, "--network=none", "--ignore-cgroups", "do",
                           "sh", "-c", script], capture_output=True, text=True, timeout=120,
                          stdin=subprocess.DEVNULL, env=NO_LEAK_CHECK)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_started_command_runs_and_gives_its_status(tmp_path):
    script = f"{PMP} -- sh -c '{build('brief.c')} 1000000; exit 7'; [ $? = 7 ]"
    assert count_with(parse_folded(in_sandbox(tmp_path, script)), "main", "work") > 0


def test_a_running_process_is_let_go_after_each_stop(tmp_path):
    script = f"{build('in_step.c')} 100000 >/dev/null & {PMP} -p $! -d 2 && kill $!"
    stacks = parse_folded(in_sandbox(tmp_path, script))
    assert count_with(stacks, "main", "thirty") > 0 and count_with(stacks, "main", "seventy") > 0


def when_ready(program, *words):
    """The start of a script, after which $! has greeted. Closing descriptor 3 ends its input."""
    command = " ".join(map(str, [build(program), *words]))
    return (f"cd /tmp; mkfifo in out; {command} <in >out & exec 3>in 4<out; read line <&4; ")


def test_stacks_go_through_the_vdso(tmp_path):
    script = when_ready("reads_clock.c") + f"{PMP} -p $! -d 1"
    stacks = parse_folded(in_sandbox(tmp_path, script))
    assert count_with(stacks, "main", "read_clock") == sum(stacks.values())
    assert any("vdso" in stack[-1] for stack in stacks)


@pytest.mark.systems
def test_no_wait_is_ended_or_drawn_out(tmp_path):
    script = when_ready("safety/waits.c") + f"{PMP} -p $! -d 2 -F 19; exec 3>&-; wait $!"
    assert count_with(parse_folded(in_sandbox(tmp_path, script)), "wait_once", "epoll_wait")


@pytest.mark.systems
def test_timeouts_fire_on_time_and_their_waits_keep_their_stacks(tmp_path):
    script = f"sleep 4 | {PMP} -t -o /tmp/out -- {build('safety/timed_loops.c')}; cat /tmp/out"
    _, *lines = in_sandbox(tmp_path, script).splitlines(keepends=True)
    fired = {name: int(count) for name, count in map(str.split, lines[:3])}
    # Of 40, 40 and 20.
    assert fired["idle"] >= 26 and fired["shared"] >= 6 and fired["changing"] >= 12

    stacks = parse_folded("".join(lines[3:]))
    idle, changing = ({stack: count for stack, count in stacks.items() if stack[0] == name}
                      for name in ("idle", "changing"))
    assert count_with(idle, "time_out", "epoll_wait") > 0.9 * sum(idle.values())
    assert_share(count_with(changing, "doze"), sum(changing.values()), 0.5, slack=0.1)


@pytest.mark.systems
@pytest.mark.parametrize("company", ["alone", "beside-a-thread"])
def test_a_loop_of_short_waits_keeps_its_stack(tmp_path, company):
    script = (when_ready("safety/timed_loops.c", company) +
              f"{PMP} -p $! --tid $! -d 3 -F 9 --stats /tmp/stats >/dev/null; cat /tmp/stats")
    stats = json.loads(in_sandbox(tmp_path, script))
    assert stats["samples"] - stats["truncated"] > 0.6 * stats["ticks"]


@pytest.mark.systems
def test_a_short_timeout_is_not_called_blocked(tmp_path):
    script = when_ready("safety/timed_loops.c", "alone") + f"{PMP} dump -p $! -F 9 --json"
    [thread] = json.loads(in_sandbox(tmp_path, script))["processes"][0]["threads"]
    assert thread["progress"] != "blocked"


@pytest.mark.systems
def test_python_frames_do_not_stand_while_the_native_stack_does(tmp_path):
    script = (f"cd /tmp; mkfifo out; /usr/bin/python3 {TARGETS}/two_callers.py >out & "
              f"read line <out; {PMP} -p $! -d 3 -F 19")
    stacks = parse_folded(in_sandbox(tmp_path, script))
    first, second = (count_with(stacks, f"py::{name}") for name in ("first", "second"))
    assert_share(first, first + second, 0.5)


def dumps_of(tmp_path, scene, is_set, count):
    """`is_set` is a pattern that the text of a dump has once the scene is set."""
    script = (when_ready("locks.c", scene) +
              f"until {PMP} dump -p $! -d 0 | grep -q '{is_set}'; do :; done; "
              f"for i in $(seq {count}); do "
              f"{PMP} dump -p $! -d 0 --json | tr -d '\\n'; echo; done; "
              "! grep -h TracerPid /proc/$!/task/*/status | grep -v '[[:space:]]0$'")
    return [json.loads(line) for line in in_sandbox(tmp_path, script).splitlines()]


def test_a_deadlock_is_proven(tmp_path):
    [dump] = dumps_of(tmp_path, "cycle", "^Deadlock", 1)
    threads = {thread["name"]: thread for thread in dump["processes"][0]["threads"]}
    left, right = threads["left"], threads["right"]
    assert dump["deadlocks"] == [sorted([left["tid"], right["tid"]])]
    for waiter, holder in (left, right), (right, left):
        assert [found["tid"] for found in waiter["wait"]["holders"]] == [holder["tid"]]


@pytest.mark.systems
def test_contention_is_no_deadlock(tmp_path):
    assert not any(dump["deadlocks"] for dump in dumps_of(tmp_path, "contended", "mutex", 3))
