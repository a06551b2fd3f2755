"""Which processes and threads are sampled: children, execs, several at once, and very many."""
import os
import resource
import shutil
import signal

import pytest

from address_names import thread_entry
from harness import PMP, assert_unharmed, build, count_with, parse_folded, pmp, read_line, run
from recording import (CPUS, MODES, NOBODY, PublicFolder, Recording, needs_root, pinned,
                       preloading, record, wait_until_asleep)

pytestmark = pytest.mark.alone


def roots(done):
    return {stack[0] for stack in done.stacks}


def renamed(program, folder, name):
    return shutil.copy(build(program), folder / name)


def test_children_that_pmp_inherits_are_not_the_commands(processes):
    tracer = processes.start("sh", "-c", f"tail -f /dev/null >&2 & exec {PMP} -qt -- sleep 0.3",
                             ready=False)
    assert {stack[0] for stack in parse_folded(tracer.stdout.read().decode())} == {"sleep"}


def test_more_programs_than_descriptors(tmp_path):
    script = f"for i in $(seq 300); do cp {build('brief.c')} once; ./once 500; rm once; done"
    done = record("-F", 2000, "--", "sh", "-c", script, cwd=tmp_path,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert done.unreadable == 0 and count_with(done.stacks, "main", "work") > 0


def test_more_libraries_at_once_than_descriptors(processes, tmp_path):
    library = build("stacks/plugin.c", "-shared", "-fPIC")
    copies = [str(shutil.copy(library, tmp_path / f"{number}.so")) for number in range(150)]
    target = processes.start(build("steady.c"), 1, 0,
                             env={**os.environ, "LD_PRELOAD": ":".join(copies)})
    done = record("-p", target.pid, "-d", 0.3,
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    assert done.stats["lost"] == 0 and count_with(done.stacks, "busy") > 0
    assert "too many open files, so some programs lack" in done.stderr


@MODES
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_each_half_of_an_exec_has_its_own_names(tmp_path, flags, mode):
    second = shutil.copy(build("until_sampled.c", *flags), tmp_path / "second")
    # Without randomisation, only the process itself can show that it is another program.
    done = record("-F", 500, *mode, "--", "setarch", "-R", build("first_half.c", *flags), second)
    assert count_with(done.stacks, "main", "before_exec") == done.count(
        lambda stack: stack[0] == "first_half" and "before_exec" in stack) > 5
    assert count_with(done.stacks, "main", "work") == done.count(
        lambda stack: stack[0] == "second" and "work" in stack) > 5
    assert done.count(lambda stack: stack[0] == "second" and "spin_ns" in stack and
                      "work" not in stack) == 0


def assert_names_and_stacks_agree(folder, *args, **options):
    for name, other in (("ping", "pong"), ("pong", "ping")):
        shutil.copy(build("rally.c", f"-DWORK=in_{name}", f'-DOTHER="./{other}"'), folder / name)
    done = record(*args, cwd=folder, **options)
    pairs = {(stack[0], frame) for stack in done.stacks for frame in stack if frame[:4] == "in_p"}
    assert pairs == {("ping", "in_ping"), ("pong", "in_pong")}


@MODES
def test_names_and_stacks_agree_when_a_second_thread_execs(tmp_path, mode):
    assert_names_and_stacks_agree(tmp_path, "-F", 999, *mode, "--",
                                  "sh", "-c", "./ping 60 & ./pong 60; wait")


@pytest.mark.full
@MODES
def test_a_new_name_that_comes_before_its_program_takes_no_old_stack(tmp_path, mode):
    """--stop-all gets few stacks but those of the last of a rally, so each program ends one."""
    assert_names_and_stacks_agree(tmp_path, "-F", 4000, *mode, "--", "taskset", "-c", CPUS[-1],
                                  "sh", "-c", "./ping 600; ./pong 600",
                                  env=preloading("late_stat.c"), **pinned(CPUS[0]))


@MODES
def test_children_present_and_future(processes, tmp_path, mode):
    early = renamed("brief.c", tmp_path, "early")
    late = renamed("until_sampled.c", tmp_path, "late")
    parent = processes.start("sh", "-c", f"for i in 1 2 3; do {early} 30000000 & done; echo ready; "
                             f"read go; sh -c '{late}; :'; echo done; wait",
                             with_children=True)
    assert "early" not in record("-p", parent.pid, "-d", 0.1, "-t").stdout
    recording = Recording("-p", parent.pid, "--children", "--show", "pid", *mode).wait_for_ticks()
    parent.stdin.close()
    assert read_line(parent) == "done"
    names = sorted(root.split()[0] for root in roots(recording.finish(signal.SIGINT)))
    assert [name for name in names if name != "sh"] == ["early"] * 3 + ["late"]


@needs_root
def test_a_grandchild_whose_pid_is_below_its_parents(tmp_path):
    grandchild = renamed("steady.c", tmp_path, "grandchild")
    next_pid = "echo {} >/proc/sys/kernel/ns_last_pid".format
    script = (f"mkfifo input ready; {next_pid(500)}; "
              f"sh -c '({next_pid(100)}; {grandchild} 1 0 <>input >ready; :); :' & "
              f"read line <ready; {next_pid(900)}; "
              f"until {PMP} -p $! --children -t -d 0.1 | grep .; do :; done")
    assert "grandchild;" in run("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c",
                                script, cwd=tmp_path, timeout=60)


@pytest.mark.yama
def test_orphans_are_followed_as_an_ordinary_user():
    with PublicFolder() as folder:
        orphan = folder.add(build("until_sampled.c"), "orphan")
        # cat lasts as long as the orphan keeps the pipe open.
        done = record("--", "sh", "-c", f"({orphan} &) | cat", program=folder.pmp, **NOBODY)
        assert done.count(lambda stack: stack[0] == "orphan" and "work" in stack) > 5
        brief = folder.add(build("brief.c"))
        done = record("--no-children", "-t", "--", "sh", "-c", f"({brief} 300000 &) | cat",
                      program=folder.pmp, **NOBODY)
        assert roots(done) == {"sh"}


def test_several_pids_and_a_thread_id(processes, tmp_path):
    one, two = (processes.start(renamed("named.c", tmp_path, name), "extra") for name in "AB")
    assert roots(record("-p", f"{one.pid},{two.pid}", "-d", 0.1)) == {"A", "B"}
    done = record("-p", f"{one.pid} {two.pid}", "-p", one.pid, "-d", 0.1, "--show", "none")
    assert roots(done) == {"_start", thread_entry()}
    tid = max(map(int, set(os.listdir(f"/proc/{one.pid}/task")) - {str(one.pid)}))
    done = record("-p", tid, "-d", 0.1)
    assert done.stats["threads"] == 2 and f"--tid {tid}" in done.stderr


@pytest.mark.yama
def test_a_process_name(processes, tmp_path):
    name = f"a-long-name-{os.getpid()}-x"
    shell = shutil.copy("/bin/sh", tmp_path / name)
    script = "exec 3<&0; (read line <&3) & (read line <&3) & echo ready; wait"
    assert f"no process is named '{name}'" in pmp("-p", name, status=1).stderr
    first = processes.start(shell, "-c", script, with_children=True)
    assert len(roots(record("-p", name, "-d", 0.1, "--show", "pid"))) == 3
    second = processes.start(shell, "-c", script, with_children=True)
    message = pmp("-p", name, status=1).stderr
    assert f" {first.pid} (" in message and f" {second.pid} (" in message


def test_a_long_name_finds_a_process_with_another_title(processes, tmp_path):
    name = f"a-long-name-{os.getpid()}-y"
    folder = tmp_path / (name[:-1] + "z")
    folder.mkdir()
    target = processes.start("title", "-c", "echo ready; read line",
                             executable=shutil.copy("/bin/sh", folder / name))
    (folder / name).unlink()
    [root] = roots(record("-p", name, "-d", 0.1, "--show", "pid"))
    assert root == f"{name[:15]} (pid {target.pid})"
    assert "no process is named" in pmp("-p", folder.name, status=1).stderr


@pytest.mark.full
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
