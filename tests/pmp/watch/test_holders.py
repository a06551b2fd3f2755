"""What recordings keep of waits, holders and command lines, and the labels that show it."""
import json
import shutil

import pytest

from hang_dumps import settle
from harness import build, children, count_with, parse_folded, pmp
from recording import needs_root, record
from stalling import Stalling, record_stall, stalls_in

CONVOY = ("[mutex table_lock]", "[held by]")


def held(stacks, *chain):
    """{the holder's stack: count} after a chain that ends in [held by]."""
    return {stack[stack.index("[held by]") + 1:]: count for stack, count in stacks.items()
            if count_with({stack: 1}, *chain)}


def test_labels_are_the_same_while_recording_and_afterwards(processes, tmp_path):
    target, saved, live = Stalling(processes, "busy-holder"), tmp_path / "a.json", tmp_path / "b"
    options = ["--show", "wait,holder", "--thread", "worker", "--state", "sleeping"]
    record_stall(processes, target.pid, saved, target.stall)
    record_stall(processes, target.pid, live, target.stall, *options)
    for text in pmp("collapse", saved, *options).stdout, live.read_text():
        stacks = parse_folded(text)
        holders = held(stacks, *CONVOY)
        assert count_with(holders, "checkpoint", "rebuild_index") > 0.9 * sum(holders.values())
        # Only workers are shown. One that wakes while it is read has its stack cut.
        assert count_with(stacks, "[sleep]")
        assert count_with(stacks, "serve") > 0.95 * sum(stacks.values())
        assert all("serve" in stack or stack[0] == "[truncated]" for stack in stacks)

    plain = parse_folded(pmp("collapse", saved).stdout)
    labelled = parse_folded(pmp("collapse", saved, "--show", "holder").stdout)
    assert sum(plain.values()) == sum(labelled.values()) and not count_with(labelled, "[sleep]")
    table = json.loads(pmp("report", "--json", saved).stdout)["holders"]
    assert table["samples"] == count_with(labelled, *CONVOY)
    totals = {row["name"]: row["total"] for row in table["functions"]}
    assert totals["checkpoint"] == count_with(held(labelled, *CONVOY), "checkpoint")
    assert "(holding mutex table_lock)" in pmp("report", saved).stdout


def test_a_lock_is_named_after_its_program_is_gone(processes, tmp_path):
    program = shutil.copy(build("stalls.c"), tmp_path)
    done = record("--show", "wait", "--", "sh", "-c",
                  f"echo | {program} mutex 300; rm {program}; sleep 0.2")
    assert count_with(done.stacks, "[mutex table_lock]")


def test_a_child_a_pipe_and_a_join_have_holders(processes):
    done = record("--show", "process,holder", "--", "sh", "-c", "sleep 0.7 | cat; sleep 0.3; true")
    for waiter, wait in (("cat", "[pipe]"), ("sh", "[child]")):
        own = {stack: count for stack, count in done.stacks.items() if stack[0] == waiter}
        assert count_with(held(own, wait, "[held by]"), "clock_nanosleep")
    target = processes.start(build("locks.c"), "cycle", "join")
    settle(target.pid, threads=3)
    assert held(record("-p", target.pid, "-d", 0.3, "--show", "holder").stacks,
                "[join]", "[held by]")


@needs_root
def test_a_holder_in_a_pid_namespace(processes, tmp_path):
    outer = processes.start("unshare", "--pid", "--fork", build("stalls.c"), "mutex", 800)
    pid, = children(outer.pid)
    record_stall(processes, pid, tmp_path / "run.json", Stalling(None, None, process=outer).stall)
    assert [stall["holder"]["tid"] for stall in stalls_in(tmp_path / "run.json")] == [pid]


RETITLE = '$0 = "db: idle in transaction <secret>"; select undef, undef, undef, 0.3'


@pytest.fixture
def script(tmp_path):
    (tmp_path / "make").write_text(
        f"perl -e 'select undef, undef, undef, 0.3; {RETITLE}'\n"
        "sh -c 'sleep 0.2; exec perl -e \"1 while (times)[0] < 0.4\" slow.c'; true\n")
    return ["--", "sh", tmp_path / "make"]


def test_command_lines_follow_an_exec_and_a_title(tmp_path, script):
    path = tmp_path / "run.json"
    record("-o", path, *script)
    rows = json.loads(pmp("report", "--processes", "--json", path).stdout)["processes"]

    def row(start):
        return max((row for row in rows if (row["command"] or "").startswith(start)),
                   key=lambda row: row["wall_s"])
    make, before, after = row(f"sh {tmp_path}"), row("perl -e select"), row("db: idle in")
    shell, slow = row("sh -c sleep"), row("perl -e 1 while")
    assert before["pid"] == after["pid"] and shell["pid"] == slow["pid"]
    assert before["ppid"] == slow["ppid"] == make["pid"] and slow["name"] == "perl"
    assert before["start_s"] < after["start_s"] < shell["start_s"] < slow["start_s"]
    assert 0.3 < slow["cpu_s"] <= slow["wall_s"] + 0.03 and after["cpu_s"] < 0.1
    assert pmp("report", "--processes", path).stdout.split("\n")[1].endswith("slow.c")
    roots = {stack[0] for stack in parse_folded(pmp("collapse", path, "--show", "command").stdout)}
    assert {after["command"], slow["command"]} <= roots

    pmp("collapse", path, "--no-commands", "-o", tmp_path / "clean.json")
    assert "<secret>" not in (tmp_path / "clean.json").read_text().replace("\\u003c", "<")


def test_no_commands_keeps_them_out_of_every_file(tmp_path):
    paths = [tmp_path / f"run.{suffix}" for suffix in ("json", "html", "svg", "speedscope.json")]
    pmp("--no-commands", "--show", "command", *(f"-o{path}" for path in paths), "--",
        "sh", "-c", "sleep 0.2; true", "--password=hunter2")
    assert all("hunter2" not in path.read_text() for path in paths)
