"""pmp report, lookup and diff."""
import collections
import os
import pty
import random
import re
import subprocess
import termios

import pytest

from example_profiles import PERF, report, selves_and_totals
from harness import PMP, build, pmp
from recording import wait_until_asleep

RECURSIVE = "main;walk;walk;walk;leaf 5\nmain;walk 2\nmain;other;leaf 3\n"


def rows(text):
    """The lines of the tables, without ids and with single spaces."""
    return [" ".join(re.sub(r"\b[0-9a-f]{8}\b", "", line).split()) for line in text.split("\n")]


@pytest.mark.parametrize("seed", range(3))
def test_totals_callers_and_trees_equal_a_plain_count(seed):
    rng = random.Random(seed)
    samples = [tuple(rng.choices("abcdef", k=rng.randint(1, 7))) for _ in range(300)]
    text = "".join(";".join(stack) + " 1\n" for stack in samples)
    found = report(input=text)
    assert found["samples"] == 300 and found["states"] is None
    assert selves_and_totals(found["functions"]) == {
        name: (sum(s[-1] == name for s in samples), sum(name in s for s in samples))
        for name in "abcdef"}

    found = report("a", command="lookup", input=text)
    calls = collections.Counter(call for s in samples for call in set(zip(s, s[1:])))
    assert {c["name"]: c["samples"] for c in found["callers"]} == {
        caller: count for (caller, callee), count in calls.items() if callee == "a"}
    assert {c["name"]: c["samples"] for c in found["callees"]} == {
        callee: count for (caller, callee), count in calls.items() if caller == "a"}
    assert {tuple(s["frames"][::-1]): s["samples"] for s in found["stacks"]} == collections.Counter(
        s for s in samples if "a" in s)
    counts = [stack["samples"] for stack in found["stacks"]]
    assert counts == sorted(counts, reverse=True) and sum(counts) == found["matched"]

    for option, step in (("--tree", 1), ("--invert", -1)):
        path, totals = [], {}
        for row in report(option, input=text)["tree"]:
            path[row["depth"]:] = [row["name"]]
            totals[tuple(path)] = row["total"]
        assert totals == collections.Counter(
            s[::step][:n + 1] for s in samples for n in range(len(s)))


def test_the_tables():
    assert rows(pmp("report", "-n", "2", input=RECURSIVE).stdout) == [
        "10 samples", "",
        "self total id function, by self", "8 80.0% 8 80.0% leaf", "2 20.0% 7 70.0% walk", "",
        "self total id function, by total", "0 0.0% 10 100.0% main", "8 80.0% 8 80.0% leaf",
        "... and 2 more; -n 0 shows all", ""]
    many = "".join(f"f{i} {i + 1}\n" for i in range(40))
    assert pmp("report", input=many).stdout.count("... and 15 more") == 2
    assert len(report(input=many)["functions"]) == 40
    assert pmp("report", input="").stdout == "0 samples\n"


def test_the_trees():
    assert rows(pmp("report", "--invert", "-n", "5", input=RECURSIVE).stdout)[3:] == [
        "8 80.0% leaf", "5 50.0% walk", "5 50.0% walk", "5 50.0% walk", "5 50.0% main",
        "... and lighter branches; -n 0 shows all", ""]
    lines = pmp("report", "--tree", input="a;b;c 600\na;d;e 399\na;tiny 1\n").stdout.split("\n")
    start = lines[2].index("function")
    assert [line[start:] for line in lines[3:8]] == ["a", "|- b", "|  c", "`- d", "   e"]
    assert "lighter branches" in lines[8]


@pytest.mark.parametrize("machinery", [
    "poll", "__GI___libc_read", "libc.so.6+0x8a1c0;libc.so.6+0x85f16", "libc.so.6`anything",
    "pthread_cond_wait;__futex_abstimed_wait_common64;[futex];do_futex_[k]",
    "std::mutex::lock;__gthread_mutex_lock;___pthread_mutex_lock;__GI___lll_lock_wait",
    "inline_mysql_cond_wait;pthread_cond_wait (wait.c:5)", "time.Sleep;runtime.gopark",
    "<std::sync::mpsc::Receiver<T>>::recv;std::sys::futex::futex_wait;syscall",
    "lock_PyThread_acquire_lock;acquire_timed;PyThread_acquire_lock_timed;__new_sem_wait_slow64",
])
def test_a_wait_is_charged_to_its_caller(machinery):
    text = f"main;read.request;{machinery};[sleeping] 9\nmain;work;write;[running] 1\n"
    states = report(input=text)["states"]
    assert selves_and_totals(states["waiting"]["functions"]) == {
        "read.request": (9, 9), "main": (0, 9)}
    assert states["running"]["functions"][0]["name"] == "write"
    first = machinery.split(";")[0]
    assert f"9 100.0% 9 100.0% read.request (in {first})" in rows(pmp("report", input=text).stdout)


def test_a_wait_with_no_caller_keeps_its_leaf():
    states = report(input="[truncated];poll;[sleeping] 1\n")["states"]
    assert states["waiting"]["functions"][0]["name"] == "poll"


def test_a_recording_of_an_idle_server(processes, tmp_path):
    target = processes.start(build("steady.c"), 0, 5)
    wait_until_asleep(target, 6)
    pmp("-p", target.pid, "-d", "0.3", "-o", tmp_path / "idle.json")
    groups = {g["name"]: g for g in report(tmp_path / "idle.json", "-t")["groups"]}
    waiting = groups["idle"]["states"]["waiting"]["functions"]
    assert {f["name"] for f in waiting if f["self"]} == {
        "in_pause", "in_condition", "in_epoll", "in_sleep", "in_poll"}


def test_a_table_for_each_thread():
    lines = rows(pmp("report", "--show", "tid", input=PERF).stdout)
    assert [line for line in lines if line.startswith("==")] == [
        "== dd (tid 20): 750000 nanoseconds (75.0%)",
        "== pool 1 (tid 21): 250000 nanoseconds (25.0%)"]
    assert "750000 100.0% 750000 100.0% step" in lines
    assert "--show thread needs threads" in pmp("report", "-t", input=RECURSIVE, status=1).stderr


def test_lookup_takes_a_name_an_id_or_a_pattern():
    text = "main;walk 1\nmain;walker 2\nmain;Less::operator()<int> 4\nmain;x[1 8\n"
    ids = {f["name"]: f["id"] for f in report("--focus", "walk", input=text)["functions"]}
    for query, matched in (("walk", 1), (ids["walker"], 2), ("^wal", 3), ("operator()<", 4),
                           ("x[", 8)):
        assert report(query, command="lookup", input=text)["matched"] == matched, query
    assert "did you mean walker?" in pmp("lookup", "WALKER", input=text, status=1).stderr
    assert "not a regular expression" in pmp("lookup", "(", input="a 1", status=1).stderr
    pmp("lookup", status=2)


def test_lookup_for_people():
    assert rows(pmp("lookup", "other", input=RECURSIVE).stdout) == [
        "3 of 10 samples (30.0%)", "", "self total id function", "0 0.0% 3 30.0% other", "",
        "Callers", "3 100.0% main", "", "Callees", "3 100.0% leaf", "",
        "1 stack, innermost frame first", "", "3 100.0% leaf", "> other", "main", ""]


@pytest.fixture
def pair(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    before.write_text("m;grew 100\nm;noisy 500\nm;gone 200\nm;same 200\n")
    after.write_text("m;grew 500\nm;noisy 1020\nm;new 80\nm;same 400\n")
    return before, after


def test_diff_compares_shares_and_marks_noise(pair):
    assert rows(pmp("diff", *pair).stdout)[4:9] == [
        "-20.0 200 20.0% 0 0.0% gone", "+15.0 100 10.0% 500 25.0% grew",
        "+4.0 0 0.0% 80 4.0% new", "+1.0 ~ 500 50.0% 1020 51.0% noisy", ""]
    found = {f["name"]: f for f in report(*pair, command="diff")["functions"]}
    assert found["noisy"]["self"] == dict(before=500, after=1020, change=1, within_error=True)
    assert found["m"]["total"]["change"] == 0


def test_diff_calls_about_one_in_twenty_of_equal_shares_a_change(pair):
    rng = random.Random(1)
    for path in pair:
        counts = collections.Counter(rng.choices(range(400), k=100000))
        path.write_text("".join(f"f{name} {count}\n" for name, count in counts.items()))
    functions = report(*pair, command="diff")["functions"]
    assert 5 <= sum(not f["self"]["within_error"] for f in functions) <= 35


def test_diff_as_two_counts(pair):
    assert pmp("diff", *pair, "-f", "folded").stdout == (
        "m;gone 200 0\nm;grew 100 500\nm;new 0 80\nm;noisy 500 1020\nm;same 200 400\n")


def test_diff_refusals(pair):
    pmp("diff", pair[0], status=2)
    pmp("diff", "-", "-", status=2)
    pmp("diff", *pair, "-f", "speedscope", status=2)
    assert "in nanoseconds" in pmp("diff", pair[0], "-", input=PERF, status=1).stderr
    pair[0].write_text(PERF)
    found = report(pair[0], "-", command="diff", input=PERF)
    assert found["functions"][0]["self"]["within_error"] is None


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour_and_lines_that_fit(no_color):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, 70))
    name = "ns::" + "\u00e9" * 100 + "::end"
    subprocess.run([PMP, "report"], input=f"{name} 1\n".encode(), stdout=slave, check=True,
                   env=dict(os.environ, TERM="xterm", NO_COLOR=no_color))
    os.close(slave)
    shown = b""
    with pytest.raises(OSError), open(master, "rb", buffering=0) as terminal:
        while True:
            shown += terminal.read(4096)
    plain = re.sub(r"\x1b\[\d+m", "", shown.decode())
    assert (plain == shown.decode()) == bool(no_color)
    assert max(map(len, plain.split("\r\n"))) == 70 and re.search(" é+[.]{3}::end", plain)


def test_samples_without_frames_get_no_empty_table():
    text = pmp("report", "-", "--from", "jstack",
               input='"VM Thread" os_prio=0 tid=0x1 nid=0x2 runnable\n').stdout
    assert "1 sample" in text and "function, by" not in text
