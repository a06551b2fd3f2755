"""pmp dump on healthy programs that look deadlocked. Each shows that it is not, by finishing."""
import signal
from pathlib import Path

import pytest

from hang_dumps import Dump, settle
from harness import CPU, build, call_number, children, thread_statuses, wait_until
from tracing_rights import needs_user_namespaces

WAIT4, FLOCK = call_number("wait4"), call_number("flock")


def start(processes, folder, scene, wrapper=(), forks=False):
    """The started process, and its pid followed by that of its child, if it is to have one."""
    target = processes.start(*wrapper, build("only_slow.c"), scene, cwd=folder,
                             with_children=forks)
    return target, [target.pid, *(wait_until(lambda: children(target.pid), "it forks")
                                  if forks else [])]


def finish(target):
    target.stdin.close()
    assert target.wait(20) == 0


def doubts(dump):
    return [thread["wait"]["doubt"] for process in dump.json["processes"]
            for thread in process["threads"] if thread["wait"] and thread["wait"]["doubt"]]


# scene: whether it forks, its threads in all, which of its processes has the waiter, the doubt
POSSIBLE = {
    "held_across_fork": (True, 3, 1, "other_thread"),
    "unlocked_by_thread": (False, 2, 0, "other_thread"),
    "taker_has_exited": (False, 2, 0, "other_thread"),
    "unlocked_by_process": (True, 2, 0, "other_process"),
}


@pytest.mark.parametrize("scene", POSSIBLE)
def test_a_mutex_that_somebody_else_will_unlock(processes, tmp_path, scene):
    forks, threads, waiter, doubt = POSSIBLE[scene]
    target, pids = start(processes, tmp_path, scene, forks=forks)
    settle(*pids, threads=threads)
    dump = Dump(pids[waiter])
    assert "Possibly stuck" in dump.verdict
    assert doubts(dump) == [doubt]
    finish(target)


def test_a_wait_that_a_timer_will_end(processes, tmp_path):
    target, pids = start(processes, tmp_path, "lock_with_timer")
    settle(*pids)
    assert doubts(Dump(target.pid)) == ["timer"]
    target.send_signal(signal.SIGUSR1)
    finish(target)


def test_a_wait_that_a_childs_exit_will_end(processes, tmp_path):
    target, pids = start(processes, tmp_path, "lock_until_sigchld", forks=True)
    settle(*pids, threads=2)
    assert doubts(Dump(target.pid)) == ["signal"]
    finish(target)


@pytest.mark.parametrize("scene, call", [("polls_lock", FLOCK), ("polls_child", WAIT4)])
@pytest.mark.skipif(CPU == "aarch64", reason="the kernel forgets a call that has returned")
def test_stopped_after_a_call_that_never_waits(processes, tmp_path, scene, call):
    target, pids = start(processes, tmp_path, scene, forks=call == WAIT4)
    for child in pids[1:]:
        settle(child)

    def stops_in_call():
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: thread_statuses(target.pid)[target.pid]["State"][0] == "T", "it stops")
        number, *arguments = Path(f"/proc/{target.pid}/syscall").read_text().split()
        # polls_lock first takes its lock with a call that lacks LOCK_NB.
        if number == str(call) and arguments[1] != "0x2":
            return True
        target.send_signal(signal.SIGCONT)
    wait_until(stops_in_call, "it stops as the call returns")
    wait = Dump(target.pid).threads[0]["wait"]
    assert (wait["timed"], wait["timeout_s"]) == (True, 0)
    target.send_signal(signal.SIGUSR1)
    target.send_signal(signal.SIGCONT)
    finish(target)


@pytest.mark.parametrize("scene, forks", [("descriptor_in_child", True),
                                          ("descriptor_in_thread", False)])
def test_a_file_lock_whose_descriptor_is_shared(processes, tmp_path, scene, forks):
    target, pids = start(processes, tmp_path, scene, forks=forks)
    settle(*pids, threads=2)
    holders = Dump(target.pid).threads[0]["wait"]["holders"]
    assert {holder["pid"] for holder in holders} == set(pids)
    finish(target)


def test_a_lock_that_is_being_upgraded_is_not_in_its_own_way(processes, tmp_path):
    target, pids = start(processes, tmp_path, "upgraded_lock", forks=True)
    settle(*pids, threads=2)
    wait = Dump(target.pid).threads[0]["wait"]
    assert (wait["kind"], wait["holders"]) == ("file_lock", [])
    finish(target)


def test_an_id_in_shared_memory_names_only_a_process_that_maps_it(processes, tmp_path):
    target, pids = start(processes, tmp_path, "reused_id", forks=True)
    settle(*pids, threads=3)
    wait = Dump(pids[1]).threads[0]["wait"]
    assert (wait["kind"], wait["holders"]) == ("mutex", [])
    finish(target)


@needs_user_namespaces
def test_holder_and_waiter_have_one_id_in_two_namespaces(processes, tmp_path):
    started = []
    for scene in "hold_in_file", "take_in_file":
        target, (_, pid) = start(processes, tmp_path, scene, forks=True,
                                 wrapper=["unshare", "--map-root-user", "--pid", "--fork"])
        settle(pid)
        started.append((target, pid))
    (_, holder), (_, waiter) = started
    assert Dump(waiter).threads[0]["wait"]["holders"] == [{"pid": holder, "tid": holder}]
    for target, _ in started:
        finish(target)


def test_a_child_that_runs_in_its_parents_memory(processes, tmp_path):
    target, (parent, child) = start(processes, tmp_path, "vfork_child", forks=True)
    settle(parent, child, threads=3, in_d_state=1)
    holder, = thread_statuses(parent).keys() - {parent}
    assert Dump(child).threads[0]["wait"]["holders"] == [{"pid": parent, "tid": holder}]
    Dump(parent)
    finish(target)
