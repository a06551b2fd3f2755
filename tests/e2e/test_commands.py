"""Started commands, their children, several processes, and long recordings."""
import fcntl
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (PMP, assert_unharmed, build, count_with, parse_folded, pmp, read_line, run,
                     wait_until)
from recording import (MODES, NOBODY, PublicFolder, Recording, needs_root, record,
                       wait_until_asleep)


def roots(done):
    return {stack[0] for stack in done.stacks}


def renamed(program, folder, name):
    return shutil.copy(build(program), folder / name)


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -TERM $$", 143)])
def test_the_status_is_the_commands(script, status):
    pmp("--", "sh", "-c", script, status=status)
    pmp("--", "sh", "-c", script, status=status,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))


def test_a_command_that_cannot_start(tmp_path):
    earlier = tmp_path / "out.folded"
    earlier.write_text("earlier 1\n")
    assert "No such file" in pmp("-o", earlier, "--", "/nonexistent", status=127).stderr
    assert "Permission denied" in pmp("record", "-o", earlier, earlier, status=126).stderr
    assert earlier.read_text() == "earlier 1\n"


def test_the_command_inherits_what_it_would_without_pmp(tmp_path):
    def prepare():
        signal.signal(signal.SIGUSR2, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, 1000))

    for command in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"],
                    ["cat", "-", "/proc/self/limits", "/proc/self/timerslack_ns"]):
        options = dict(preexec_fn=prepare, input="typed\n")
        alone = run(*command, **options)
        assert pmp("-o", tmp_path / "out", "--", *command, **options).stdout == alone


def test_the_commands_output_keeps_out_of_the_profile():
    done = record("--", "sh", "-c", f"echo hello; {build('brief.c')} 100000")
    assert done.stderr.startswith("hello\n") and count_with(done.stacks, "main", "work") > 0


def test_a_command_of_five_milliseconds():
    for _ in range(10):
        done = record("--", build("brief.c"), 5000)
        assert done.samples > 0 or "0 samples: " in done.stderr


def test_at_the_deadline_the_profile_ends_and_the_command_goes_on(processes):
    tracer = processes.start(PMP, "-d", 0.2, "--", "sh", "-c", "read line; exit 7", ready=False,
                             stderr=subprocess.DEVNULL)
    assert count_with(parse_folded(tracer.stdout.read().decode()), "read") > 0
    assert tracer.poll() is None
    tracer.stdin.close()
    assert tracer.wait(timeout=10) == 7


def test_a_signal_to_pmp_alone_leaves_the_command_running(processes, tmp_path):
    tracer = processes.start(PMP, "-o", tmp_path / "out", "--", "sh", "-c", "echo $$; exec cat",
                             stderr=subprocess.PIPE)
    tracer.terminate()
    assert tracer.wait(timeout=10) == 0 and (tmp_path / "out").exists()
    tracer.stdin.write(b"alive\n")
    tracer.stdin.close()
    assert read_line(tracer) == "alive"
    assert f"(pid {tracer.greeting}) is left running" in tracer.stderr.read().decode()


def test_a_hangup_reaches_the_command(tmp_path):
    pid, terminal = pty.fork()
    if pid == 0:
        script = f"trap 'touch {tmp_path}/hung-up; exit' HUP; echo ready; sleep 20 & wait"
        os.execv(PMP, [PMP, "-qo", "/dev/null", "--", "sh", "-c", script])
    assert os.read(terminal, 5) == b"ready"
    os.close(terminal)
    wait_until((tmp_path / "hung-up").exists, "the command is hung up on", timeout=10)
    os.waitpid(pid, 0)


def test_a_second_signal_ends_a_write_that_blocks(processes):
    target = processes.start(build("named.c"))
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    tracer = processes.start(PMP, "-p", target.pid, "-d", 0.1, ready=False, stdout=writer)
    call = Path(f"/proc/{tracer.pid}/syscall")
    wait_until(lambda: call.read_text().startswith("1 "), "it blocks in write")
    tracer.terminate()
    with pytest.raises(subprocess.TimeoutExpired):
        tracer.wait(timeout=0.7)
    tracer.terminate()
    assert tracer.wait(timeout=10) == -signal.SIGTERM
    os.close(reader)
    os.close(writer)


def test_children_that_pmp_inherits_are_not_the_commands(processes):
    tracer = processes.start("sh", "-c", f"tail -f /dev/null >&2 & exec {PMP} -qt -- sleep 0.3",
                             ready=False)
    assert {stack[0] for stack in parse_folded(tracer.stdout.read().decode())} == {"sleep"}


def test_more_programs_than_descriptors(tmp_path):
    script = f"for i in $(seq 300); do cp {build('brief.c')} once; ./once 500; rm once; done"
    done = record("-F", 2000, "--", "sh", "-c", script, cwd=tmp_path,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert done.stats["lost"] == 0 and count_with(done.stacks, "main", "work") > 0
    assert "too many open files, so some programs lack" in done.stderr


@MODES
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_each_half_of_an_exec_has_its_own_names(tmp_path, flags, mode):
    second = shutil.copy(build("brief.c", *flags), tmp_path / "second")
    # Without randomisation, only the process itself can show that it is another program.
    done = record("-F", 500, *mode, "--", "setarch", "-R", build("first_half.c", *flags), second,
                  200000)
    assert count_with(done.stacks, "main", "before_exec") == done.count(
        lambda stack: stack[0] == "first_half" and "before_exec" in stack) > 5
    assert count_with(done.stacks, "main", "work") == done.count(
        lambda stack: stack[0] == "second" and "work" in stack) > 5
    assert done.count(lambda stack: stack[0] == "second" and "spin_ns" in stack and
                      "work" not in stack) == 0


@MODES
def test_children_present_and_future(processes, tmp_path, mode):
    early, late = (renamed("brief.c", tmp_path, name) for name in ("early", "late"))
    parent = processes.start("sh", "-c", f"for i in 1 2 3; do {early} 30000000 & done; echo ready; "
                             f"read go; sh -c '{late} 300000; :'; echo done; wait")
    assert "early" not in record("-p", parent.pid, "-d", 0.1, "-t").stdout
    recording = Recording("-p", parent.pid, "--children", "--show", "pid", *mode).wait_for_ticks()
    parent.stdin.close()
    assert read_line(parent) == "done"
    names = sorted(root.split()[0] for root in roots(recording.finish(signal.SIGINT)))
    assert [name for name in names if name != "sh"] == ["early"] * 3 + ["late"]


def test_orphans_are_followed_as_an_ordinary_user():
    with PublicFolder() as folder:
        orphan = folder.add(build("brief.c"), "orphan")
        command = ["--", "sh", "-c", f"({orphan} 300000 &); sleep 0.4"]
        done = record(*command, program=folder.pmp, **NOBODY)
        assert done.count(lambda stack: stack[0] == "orphan" and "work" in stack) > 5
        done = record("--no-children", "-t", *command, program=folder.pmp, **NOBODY)
        assert roots(done) <= {"sh", "sleep"}


@needs_root
def test_a_setuid_command_keeps_its_privilege():
    with PublicFolder() as folder:
        folder.add("/usr/bin/id").chmod(0o4755)
        for _ in range(10):
            done = record("-F", 10000, "--", folder.path / "id", "-u", program=folder.pmp, **NOBODY)
            assert done.stderr.startswith("0\n")


def test_several_pids_and_a_thread_id(processes, tmp_path):
    one, two = (processes.start(renamed("named.c", tmp_path, name), "extra") for name in "AB")
    assert roots(record("-p", f"{one.pid},{two.pid}", "-d", 0.1)) == {"A", "B"}
    assert roots(record("-p", f"{one.pid} {two.pid}", "-p", one.pid, "-d", 0.1,
                        "--show", "none")) == {"_start", "clone3"}
    tid = max(map(int, set(os.listdir(f"/proc/{one.pid}/task")) - {str(one.pid)}))
    done = record("-p", tid, "-d", 0.1)
    assert done.stats["threads"] == 2 and f"--tid {tid}" in done.stderr


def test_a_process_name(processes, tmp_path):
    name = f"a-long-name-{os.getpid()}-x"
    shell = shutil.copy("/bin/sh", tmp_path / name)
    script = "exec 3<&0; (read line <&3) & (read line <&3) & echo ready; wait"
    assert f"no process is named '{name}'" in pmp("-p", name, status=1).stderr
    first = processes.start(shell, "-c", script)
    assert len(roots(record("-p", name, "-d", 0.1, "--show", "pid"))) == 3
    second = processes.start(shell, "-c", script)
    message = pmp("-p", name, status=1).stderr
    assert f" {first.pid} (" in message and f" {second.pid} (" in message


def test_periods_add_up_to_the_whole(processes, tmp_path):
    target = processes.start(build("steady.c"), 1, 2)
    wait_until_asleep(target, 3)
    done = record("-p", target.pid, "-d", 2.5, "-F", 100, "--every", 1, "-o",
                  tmp_path / "%t.folded", "-o", tmp_path / "%t.json")
    assert done.ticks + done.stats["missed_ticks"] == 250 and done.samples == 4 * done.ticks
    files = sorted(tmp_path.glob("*.folded"))
    starts = [time.mktime(time.strptime(file.stem, "%Y%m%dT%H%M%SZ")) for file in files]
    assert [start - starts[0] for start in starts] == [0, 1, 2]
    periods = [parse_folded(file.read_text()) for file in files]
    assert sum(sum(period.values()) for period in periods) == done.samples
    for period, due in zip(periods, (100, 100, 50)):
        assert due - done.stats["missed_ticks"] <= count_with(period, "in_pause") <= due
    assert pmp("collapse", *tmp_path.glob("*.json")).stdout == pmp("collapse", *files).stdout


def test_sigusr1_writes_the_profile_so_far(processes, tmp_path):
    target = processes.start(build("steady.c"), 1, 2)
    wait_until_asleep(target, 3)
    out = tmp_path / "out.folded"
    recording = Recording("-p", target.pid, "-o", out).wait_for_ticks()
    recording.process.send_signal(signal.SIGUSR1)
    wait_until(out.exists, "the file is written")
    so_far = parse_folded(out.read_text())
    time.sleep(0.1)
    done = recording.finish(signal.SIGINT)
    whole = parse_folded(out.read_text())
    assert 0 < sum(so_far.values()) < sum(whole.values()) == done.samples == 4 * done.ticks
    assert all(whole[stack] >= count for stack, count in so_far.items())

    recording = Recording("-p", target.pid, "-q").wait_for_ticks()
    recording.process.send_signal(signal.SIGUSR1)
    assert "samples from 4 threads" in recording.process.stderr.readline()
    recording.finish(signal.SIGINT)


@pytest.mark.timing
@pytest.mark.parametrize("hard", [False, True], ids=["soft", "hard"])
def test_ten_thousand_threads_with_few_descriptors(processes, hard):
    def limit():
        ceiling = 1024 if hard else resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, ceiling))
    target = processes.start(build("steady.c"), 1, 10000)
    wait_until_asleep(target, 10001)
    done = record("-p", target.pid, "-d", 2, preexec_fn=limit)
    assert done.samples == 10002 * done.ticks > 0 and done.stats["truncated"] == 0
    assert_unharmed(target)


@needs_root
@pytest.mark.parametrize("name", ["out.folded", "out.json"])
def test_a_full_disk_keeps_the_earlier_file_and_the_recording(processes, tmp_path, name):
    target = processes.start(build("steady.c"), 1, 2)
    (tmp_path / "small").mkdir()
    script = (f"mount -t tmpfs -o size=4k none small && echo earlier 1 > small/{name} && "
              f"{PMP} -p {target.pid} -d 0.2 --stats stats -o small/{name}; echo $?; "
              "cat small/* small/.[!.]*")
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=tmp_path, text=True,
                          capture_output=True, env={**os.environ, "TMPDIR": str(tmp_path)})
    (saved,) = tmp_path.glob("pmp-*")
    assert done.stdout == "1\nearlier 1\n"
    assert "No space left" in done.stderr and f"saved in {saved}" in done.stderr
    assert sum(parse_folded(pmp("collapse", saved).stdout).values()) == json.loads(
        (tmp_path / "stats").read_text())["samples"] > 0
