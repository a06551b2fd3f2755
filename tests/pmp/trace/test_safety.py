"""Whatever the target does and whatever happens to pmp, the target comes to no harm."""
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (CPU, PMP, assert_unharmed, build, children, count_with, is_in_call, read_line,
                     states, thread_statuses, wait_until)
from recording import (MODES, NO_LEAK_CHECK, NO_PERF, Recording, command_line, expect_clean_exit,
                       needs_root, record, takes_snapshots, wait_until_asleep)

pytestmark = pytest.mark.alone

SELF_CHECKING = ["signals", "waits", "reexec", "churn", "leader_exits", "uninterruptible"]
FORKS_OR_EXECS = ["reexec", "churn", "uninterruptible"]


@MODES
@pytest.mark.parametrize("name", SELF_CHECKING)
def test_self_checking_targets(processes, name, mode):
    target = processes.start(build(f"safety/{name}.c"), with_children=name in FORKS_OR_EXECS)
    done = record("-p", target.pid, "-d", 1.2, "-F", 1000, "--children", *mode)
    assert done.samples > 0 and done.stats["duration_s"] == 1.2
    assert "cannot profile" not in done.stderr
    assert_unharmed(target)
    expect_clean_exit(target)


@MODES
@pytest.mark.parametrize("name", ["waits", "churn"])
def test_frame_pointer_builds(processes, name, mode):
    target = processes.start(build(f"safety/{name}.c", "-O0"))
    # On a shared CPU, pmp can go for a second without finding one of these threads at work.
    way = "snapshots" if takes_snapshots(mode) else "stops"
    wait_until(lambda: record("-p", target.pid, "-d", 1, "-F", 1000, *mode).stats[way] > 0,
               "a running thread has been read")
    expect_clean_exit(target)


@MODES
def test_a_timeout_fires_in_a_thread_that_wakes_in_vain(processes, mode):
    target = processes.start(build("safety/woken_in_vain.c"))
    recording = Recording("-p", target.pid, "-F", 1000, *mode).wait_for_ticks()
    os.write(target.stdin.fileno(), b"\n")
    assert read_line(target, timeout=10) == "timed out"
    recording.finish(signal.SIGINT)
    assert_unharmed(target)


@MODES
@pytest.mark.parametrize("execs", [200, pytest.param(2000, marks=pytest.mark.full)])
def test_one_exec_after_another(mode, execs):
    # With one CPU, each exec waits for the busy thread's turns, and takes up to 30 ms.
    done = record("-F", 1000, *mode, "--", build("safety/reexec.c"), execs, timeout=300)
    assert count_with(done.stacks, "main") > 0
    assert "already traced" not in done.stderr


@MODES
def test_ending_pmp_at_any_moment(processes, mode):
    target = processes.start(build("steady.c"), 2, 5)
    chance = random.Random(1)
    for ending in [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL, None] * 10:
        command = command_line(PMP, "-p", target.pid, "-F", 5000, "--hide", ".", *mode)
        tracer = subprocess.Popen(command + ["-d", "20ms"] * (not ending), stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL)
        time.sleep(chance.uniform(0, 0.04))
        if ending:
            tracer.send_signal(ending)
        tracer.wait(timeout=20)
        tracer.stdout.close()
        assert_unharmed(target)


@MODES
def test_a_stopped_target_is_sampled_and_stays_stopped(processes, mode):
    target = processes.start(build("steady.c"), 1, 2)
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: states(target) == {"T"}, "it has stopped")
    done = record("-p", target.pid, "-d", 0.3, "-s", *mode)
    assert done.count(lambda stack: stack[-1] == "[stopped]") == done.samples == 4 * done.ticks
    assert count_with(done.stacks, "busy") == done.ticks
    wait_until(lambda: states(target) == {"T"}, "it is stopped still")
    target.send_signal(signal.SIGCONT)
    wait_until(lambda: not states(target) & set("Tt"), "it goes on")


@MODES
def test_someone_else_stops_and_continues_it(processes, mode):
    target = processes.start(build("safety/signals.c"))
    recording = Recording("-p", target.pid, "-d", 1, "-F", 1000, "-s", *mode)
    while recording.process.poll() is None:
        for number in (signal.SIGSTOP, signal.SIGCONT):
            target.send_signal(number)
            time.sleep(0.005)
    done = recording.finish()
    assert count_with(done.stacks, "[stopped]") > 0 and done.stats["duration_s"] == 1
    wait_until(lambda: not states(target) & set("Tt"), "it goes on")
    expect_clean_exit(target)


@MODES
def test_ctrl_z_lets_go_of_the_target(processes, mode):
    target = processes.start(build("steady.c"), 3, 2)
    # The kernel discards a job-control stop in a group that has no parent in its session.
    recording = Recording("-p", target.pid, "-F", 2000, *mode, process_group=0)
    for _ in range(10):
        recording.wait_for_ticks().process.send_signal(signal.SIGTSTP)
        wait_until(lambda: states(recording.process) == {"T"}, "pmp is suspended")
        assert_unharmed(target)
        time.sleep(0.02)
        recording.process.send_signal(signal.SIGCONT)
    done = recording.finish(signal.SIGINT)
    assert done.stats["missed_ticks"] >= 10 * 38
    assert done.samples + done.stats["lost"] == 6 * done.ticks


@pytest.mark.yama
@MODES
def test_the_parent_gets_the_status_of_a_target_that_exits_at_once(processes, mode):
    script = f"read go; for i in $(seq 20); do {build('brief.c')} ${{i}}000 || exit; done; exit 42"
    for _ in range(3):
        parent = processes.start("sh", "-c", script, ready=False, with_children=True)
        recording = Recording("-p", parent.pid, "--children", "-F", 5000, *mode).wait_for_ticks()
        parent.stdin.close()
        assert parent.wait(timeout=10) == 42
        assert count_with(recording.finish().stacks, "main", "work") > 0


@MODES
def test_a_thread_in_d_state(processes, mode):
    target = processes.start(build("safety/uninterruptible.c"), 0)
    wait_until(lambda: is_in_call(target.pid, "vfork") and children(target.pid), "it waits")
    done = record("-p", target.pid, "-d", 0.3, "-s", *mode, timeout=10)
    # arm64's vfork keeps its return address in a register, and such a thread cannot be stopped.
    callers = ("main", "wait_for_child") if CPU == "x86_64" else ("[truncated]",)
    assert count_with(done.stacks, *callers, "vfork", "[disk]") == done.ticks > 0
    assert_unharmed(target)
    expect_clean_exit(target)


@needs_root
@MODES
@pytest.mark.parametrize("version", [1, 2])
def test_a_frozen_cgroup(processes, version, mode):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [m[1] for m in mounts if (m[2] == "cgroup2" if version == 2 else "freezer" in m[3])]
    if not roots:
        pytest.skip(f"no version {version} freezer is mounted")
    control, frozen, thawed = [("freezer.state", "FROZEN", "THAWED"),
                               ("cgroup.freeze", "1", "0")][version - 1]
    group = Path(roots[0]) / f"pmp-test-{os.getpid()}"
    # Under version 1 a frozen thread cannot be stopped, and some kernels' vdso aligns its stack.
    # A thread that was frozen in there would have no callers.
    target = processes.start(build("steady.c", "-DWITHOUT_CLOCK"), 1, 2)
    group.mkdir()
    try:
        (group / "cgroup.procs").write_text(str(target.pid))
        recording = Recording("-p", target.pid, "-d", 1, "-F", 1000, *mode).wait_for_ticks()
        for state in [frozen, thawed] * 10 + [frozen]:
            (group / control).write_text(state)
            time.sleep(0.01)
        done = recording.finish(timeout=10)
        assert count_with(done.stacks, "busy") >= 0.9 * done.ticks > 0
        (group / control).write_text(thawed)
        assert_unharmed(target)
        expect_clean_exit(target)
    finally:
        (group / control).write_text(thawed)
        target.kill()
        target.wait()
        group.rmdir()


def test_idle_event_loops_are_not_woken(processes):
    target = processes.start(build("steady.c", "-fno-omit-frame-pointer"), 0, 200)
    wait_until_asleep(target, 201)

    def switches():
        return {tid: s["voluntary_ctxt_switches"] for tid, s in thread_statuses(target.pid).items()}
    before = switches()
    done = record("-p", target.pid, "-d", 0.5)
    assert done.samples == 201 * done.ticks and done.stats["truncated"] == 0
    assert switches() == before


@pytest.mark.full
@pytest.mark.timing
@MODES
def test_a_rate_that_cannot_be_met_spares_the_worker(processes, mode):
    target = processes.start(build("steady.c"), 1, 1000)
    wait_until_asleep(target, 1001)
    (busy,) = (tid for tid, s in thread_statuses(target.pid).items() if s["Name"] == "busy")
    schedstat = Path(f"/proc/{target.pid}/task/{busy}/schedstat")
    recording = Recording("-p", target.pid, "-F", 10000, "-d", 2, "-o", "/dev/null", *mode)
    start, before = time.monotonic_ns(), sum(map(int, schedstat.read_text().split()[:2]))
    time.sleep(2)
    runnable = sum(map(int, schedstat.read_text().split()[:2])) - before
    assert runnable / (time.monotonic_ns() - start) > 0.7
    done = recording.finish(timeout=10)
    assert done.ticks + done.stats["missed_ticks"] == 20000
    assert done.stats["rate_hz"] == done.ticks / 2 and done.samples == 1002 * done.ticks


def test_descriptors_do_not_grow_under_churn(processes):
    target = processes.start(build("safety/churn.c"), with_children=True)
    recording = Recording("-p", target.pid, "--children", "-F", 1000).wait_for_ticks(20)

    def has_seen_many():
        time.sleep(0.3)
        return recording.threads_so_far() > 200
    wait_until(has_seen_many, "200 threads have come and gone", timeout=120)
    assert len(os.listdir(f"/proc/{recording.process.pid}/fd")) < 60
    done = recording.finish(signal.SIGINT)
    assert done.stats["threads"] > 200 and done.unreadable <= 3


@MODES
@pytest.mark.parametrize("tracer", ["strace", "gdb"])
def test_a_target_that_is_already_traced(processes, tracer, mode):
    target = processes.start(build("steady.c"), 1, 2)
    command = {"strace": ["strace", "-f", "-o", "/dev/null"],
               "gdb": ["gdb", "-q", "-nx", "-batch", "-ex", "shell echo attached",
                       "-ex", "continue"]}
    sleeps = {tid: status["voluntary_ctxt_switches"]
              for tid, status in thread_statuses(target.pid).items()}
    other = processes.start(*command[tracer], "-p", target.pid, ready=False,
                            stderr=subprocess.DEVNULL)
    while tracer == "gdb" and read_line(other) != "attached":
        pass
    wait_until(lambda: all(s["TracerPid"] != "0" and s["State"][0] in "RS" and
                           s["voluntary_ctxt_switches"] != sleeps[tid]
                           for tid, s in thread_statuses(target.pid).items()),
               "it has stopped for its tracer, and goes on")
    wait_until_asleep(target, 3)
    done = record("-p", target.pid, "-d", 0.3, *mode)
    assert count_with(done.stacks, "idle", "in_condition") == done.ticks > 0
    if takes_snapshots(mode):
        assert count_with(done.stacks, "busy") == done.ticks and done.samples == 4 * done.ticks
        return
    assert done.samples == 3 * done.ticks and done.stats["lost"] == done.ticks
    assert f"already traced by {tracer} (pid {other.pid})" in done.stderr


@MODES
def test_hostile_stacks_and_tables(processes, mode):
    target = processes.start(build("safety/hostile.c"))
    done = record("-p", target.pid, "-d", 0.5, "-F", 500, *mode, timeout=20)
    assert done.samples + done.stats["lost"] == 7 * done.ticks
    for name in ("endless_expression", "overflowing_division", "no_progress", "wild_register"):
        assert count_with(done.stacks, name) > 0
    assert max(map(len, done.stacks)) < 20
    expect_clean_exit(target)


@needs_root
@MODES
def test_memory_that_blocks_its_reader(processes, mode):
    target = processes.start(build("safety/stuck_memory.c"))
    recording = Recording("-p", target.pid, "-d", 1.5, *mode, env=NO_LEAK_CHECK).wait_for_ticks()
    os.write(target.stdin.fileno(), b"\n")
    done = recording.finish(timeout=10)
    assert count_with(done.stacks, "busy") > 0
    assert ("stuck in the kernel" in done.stderr) == ("--stop-all" not in mode)
    assert done.ticks + done.stats["missed_ticks"] in (148, 149)
    assert_unharmed(target)


@needs_root
def test_a_stuck_pmp_does_not_keep_a_thread_stopped(processes):
    target = processes.start(build("safety/stuck_memory.c"), "spinning")
    recording = Recording("-p", target.pid, NO_PERF, env=NO_LEAK_CHECK).wait_for_ticks()
    os.write(target.stdin.fileno(), b"\n")
    done = recording.finish(timeout=15)
    assert "stuck in the kernel" in done.stderr and done.samples > 0
    assert_unharmed(target)


@needs_root
def test_a_reused_pid_is_not_followed(tmp_path):
    # In a pid namespace of its own, the next pid can be chosen. pmp is kept still meanwhile,
    # between two samples, so that it neither sees the pid free nor takes it for a child.
    script = f"""
        await() {{ until eval "$1"; do sleep 0.01; done; }}
        switches() {{ grep ^voluntary /proc/$first/status | cut -f2; }}
        hold_pmp() {{
            kill -CONT $pmp; sleep 0.01; kill -STOP $pmp
            await '! grep ^State /proc/$pmp/task/*/status | grep -qv stopped'
            grep -q '^TracerPid:.0' /proc/$first/status
        }}
        {build('chain.c')} run > ready & first=$!
        await '[ -s ready ]'
        before=$(switches)
        {PMP} -p $first --stops running -F 10 -t > out.folded 2> log & pmp=$!
        await '[ $(switches) -gt $((before + 1)) ]'
        await hold_pmp
        kill $first; wait $first
        echo $((first - 1)) > /proc/sys/kernel/ns_last_pid
        sleep 500 & [ $! = $first ] && kill -CONT $pmp && wait $pmp"""
    subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script], cwd=tmp_path,
                   check=True, timeout=20, env=NO_LEAK_CHECK)
    assert {line.split(";")[0] for line in (tmp_path / "out.folded").open()} == {"chain"}
    assert "has exited" in (tmp_path / "log").read_text()


def test_sampling_without_process_vm_readv(processes):
    target = processes.start(build("steady.c"), 1, 2)
    wait_until_asleep(target, 3)
    done = record("-p", target.pid, "-d", 0.2, prefix=[build("safety/restricted.c"), "no-vm-readv"])
    assert done.samples == 4 * done.ticks > 0 and done.stats["truncated"] == 0


def test_a_closed_pipe_costs_no_recording(processes, tmp_path):
    target = processes.start(build("steady.c"), 1, 0)
    reader, writer = os.pipe()
    tracer = processes.start(PMP, "-p", target.pid, "-d", 0.2, ready=False, stdout=writer,
                             stderr=subprocess.PIPE, env={**os.environ, "TMPDIR": str(tmp_path)})
    os.close(reader)
    os.close(writer)
    assert tracer.wait(timeout=20) == 1
    (saved,) = tmp_path.iterdir()
    message = tracer.stderr.read().decode()
    assert "Broken pipe" in message and f"saved in {saved}" in message
    assert ";busy;" in saved.read_text()
    assert_unharmed(target)
