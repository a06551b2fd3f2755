"""pmp watch, and --exec."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PMP, assert_unharmed, build, pmp, read_line, wait_until
from recording import record
from stalling import Stalling, await_sampling, let_ticks_pass, start_pmp, stalls_in


@pytest.fixture
def watch(processes, tmp_path):
    def start(target, *args, ticks=20):
        return await_sampling(start_pmp(processes, "watch", "-p", target.pid, *args, rate=19,
                                        cwd=tmp_path), ticks)
    return start


def next_event(watching):
    return json.loads(read_line(watching))


def test_a_stall_is_told_saved_and_handed_over(processes, tmp_path, watch):
    target = Stalling(processes, "mutex")
    watching = watch(target, "--exec", 'printf "%s|%s\\n" "$PMP_FILE" "$PMP_EVENT" >>log; echo hi')
    target.stall()
    line = read_line(watching)
    assert watching.finish() == "" and watching.errors.count("hi\n") == 2
    sentence, page = line.split("   ")
    assert re.fullmatch(r"\d\d:\d\d:\d\d  \d\.\d s  8 worker threads waited for mutex table_lock, "
                        r"held by stalls in .*checkpoint > flush_to_disk", sentence)
    assert re.fullmatch(rf"pmp-stalls-{target.pid}-\d{{8}}T{line[:8].replace(':', '')}Z.html", page)
    saved = page.replace(".html", ".json")
    assert sorted((tmp_path / "log").read_text().splitlines()) == [f"{page}|{sentence}",
                                                                   f"{saved}|{sentence}"]
    assert [stall["sentence"] for stall in stalls_in(tmp_path / saved)] == [sentence.split("  ")[2]]
    assert_unharmed(target.process)


def test_a_watch_without_events_says_what_else_to_try(tmp_path):
    done = pmp("watch", "--", "sleep", 0.2, cwd=tmp_path)
    assert re.search(r"0 events in \d+ s; .*--over.*--when", done.stderr)


def test_a_stall_that_lasts_is_told_meanwhile(processes, watch):
    target = Stalling(processes, "computing", 999_000)
    watching = watch(target, "--json", "-o", "%t.folded")
    target.begin()
    event = next_event(watching)
    assert event["ongoing"] and event["duration_s"] >= 5 and "rebuild_index" in event["frames"]
    assert watching.finish(after_ticks=25) == ""


def test_only_its_own_oldest_files_are_deleted(processes, tmp_path, watch):
    watching = watch(Stalling(processes, "blocked"), "--json", "--keep", 2, "-o", "%t.json",
                     ticks=5)
    (tmp_path / "20200101T000000Z.json").write_text("an earlier run's")
    paths = []
    for count in range(5):
        watching.send_signal(signal.SIGUSR1)
        event = next_event(watching)
        paths += event["files"]
        assert event["kind"] == "request" and (tmp_path / paths[-1]).exists()
        if count == 0:
            (tmp_path / paths[0]).write_text("the user's")
    watching.finish()
    assert set(os.listdir(tmp_path)) == {"20200101T000000Z.json", paths[0], *paths[-2:]}


def test_a_file_is_kept_until_its_command_is_done(processes, tmp_path, watch):
    hook = 'until [ -e go ]; do sleep 0.05; done; cp "$PMP_FILE" "$PMP_FILE.copy"'
    watching = watch(Stalling(processes, "blocked"), "--json", "--keep", 1, "-o", "%t.json",
                     "--exec", hook, ticks=5)
    try:
        for _ in range(11):
            watching.send_signal(signal.SIGUSR1)
            [newest] = next_event(watching)["files"]
    finally:
        (tmp_path / "go").touch()
    wait_until(lambda: list(tmp_path.glob("*.json")) == [tmp_path / newest], "the others are gone")
    watching.finish()
    assert len(list(tmp_path.glob("*.copy"))) == 11 and "--exec" not in watching.errors


def test_a_reader_that_stops_reading_holds_nothing_up(processes, tmp_path):
    target = Stalling(processes, "blocked")
    os.mkfifo(tmp_path / "lines")
    with open(os.open(tmp_path / "lines", os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as fifo:
        while fifo.write(bytes(4096)):
            continue
        watching = processes.start("sh", "-c", 'exec "$@" >lines', "sh", PMP, "watch", "-p",
                                   target.pid, "-o", "%t.json", "--exec", "echo >>handed",
                                   ready=False, stderr=subprocess.PIPE, cwd=tmp_path)
        watching.rate = 19
        await_sampling(watching, 5)
        (tmp_path / "handed").touch()
        for count in 1, 2:
            watching.send_signal(signal.SIGUSR1)
            wait_until(lambda: (tmp_path / "handed").read_text() == "\n" * count, "--exec has run")
        watching.terminate()
        assert b"standard output was not read, and has lost 2 lines" in watching.communicate(
            timeout=60)[1]
    assert watching.returncode == 1


def test_it_ends_when_its_reader_has_gone(processes, watch):
    watching = watch(Stalling(processes, "blocked"), ticks=5)
    watching.stdout.close()
    watching.send_signal(signal.SIGUSR1)
    assert watching.wait(timeout=60) == 1
    assert b"cannot write standard output: Broken pipe" in watching.stderr.read()


def test_its_own_helpers_are_not_the_commands_children(processes, tmp_path):
    watching = await_sampling(start_pmp(processes, "watch", "--json", "-o", "%t.json", "--", "cat",
                                        rate=19, cwd=tmp_path), 10)
    for _ in range(2):
        watching.send_signal(signal.SIGUSR1)
        [path] = next_event(watching)["files"]
        let_ticks_pass(watching, 5)
    found = json.loads(pmp("report", "--processes", "--json", tmp_path / path).stdout)["processes"]
    assert [process["command"] for process in found] == ["cat"]


def test_a_health_check_is_an_event_each_time_that_it_goes_wrong(processes, tmp_path, watch):
    (tmp_path / "check").write_text("exit 3")
    watching = watch(Stalling(processes, "blocked"), "--json", "--over", 2, "--when",
                     "echo >>checks; . ./check", ticks=1)

    def check_with(script):
        (tmp_path / "new").write_text(script)
        (tmp_path / "new").rename(tmp_path / "check")
    assert next_event(watching)["sentence"] == "the health check exited with status 3"
    wait_until(lambda: len((tmp_path / "checks").read_text()) >= 2, "it has failed again")
    check_with("echo >well")
    wait_until((tmp_path / "well").exists, "it goes well")
    check_with("echo $$ >pid; exec sleep 999")
    event = next_event(watching)
    assert event["sentence"] == "the health check has not answered" and event["duration_s"] >= 2
    assert watching.finish() == ""
    assert not Path(f"/proc/{int((tmp_path / 'pid').read_text())}").exists()


def test_a_death_by_a_signal_is_an_event_and_an_exit_is_none(processes, tmp_path, watch):
    for is_killed in False, True:
        target = Stalling(processes, "blocked")
        watching = watch(target, "--json", ticks=5)
        target.process.kill() if is_killed else target.process.stdin.close()
        lines = watching.finish(by=None).splitlines()
        assert len(lines) == is_killed
    event = json.loads(lines[0])
    assert event["sentence"] == f"stalls (pid {target.pid}) died of signal 9 (Killed)"
    assert "event_loop" in pmp("collapse", tmp_path / event["files"][1]).stdout


def test_a_started_command_keeps_its_status(tmp_path):
    done = pmp("watch", "--", "sh", "-c", "sleep 0.3; kill -ABRT $$", status=134, cwd=tmp_path)
    assert "died of signal 6 (Aborted)" in done.stdout


def test_a_failed_write_costs_only_that_event(processes, tmp_path, watch):
    (tmp_path / "out").mkdir()
    watching = watch(Stalling(processes, "blocked"), "--json", "-o", "out/%t.json", ticks=5)
    for change, count in ((Path.rmdir, 0), (Path.mkdir, 1)):
        change(tmp_path / "out")
        watching.send_signal(signal.SIGUSR1)
        assert len(next_event(watching)["files"]) == count
    watching.finish(status=1)
    assert "No such file" in watching.errors


def test_each_period_is_handed_over_as_text_and_is_not_sampled(tmp_path):
    hook = ('grep -E "^Sig(Blk|Ign)" /proc/self/status >signals; '
            'timeout 0.3 tail -f /dev/null & wait; cp "$PMP_FILE" "$PMP_FILE.copy"; exit 4')
    done = record("--every", 1, "-o", "$(touch owned) `touch owned`;%t.folded", "--exec", hook,
                  "--show", "process", "--", "sleep", 1.6, cwd=tmp_path, restore_signals=True)
    copies = list(tmp_path.glob("*.copy"))
    assert len(copies) == done.stderr.count("--exec exited with status 4") >= 2
    assert not (tmp_path / "owned").exists()
    assert {line.split(";")[0] for copy in copies
            for line in copy.read_text().splitlines()} == {"sleep"}
    blocked, ignored = (int(line.split()[1], 16)
                        for line in (tmp_path / "signals").read_text().splitlines())
    assert not blocked and not ignored & 1 << signal.SIGPIPE - 1


@pytest.mark.parametrize("args, words", [
    (["watch", "-o", "x.json"], "needs %t"), (["watch", "-o", "-"], "needs %t"),
    (["watch", "--keep", 0], "whole number"), (["watch", "--over", 0], "from 1ms"),
    (["watch", "--every", 5], "not an option"), (["--exec", "true"], "needs -o"),
    (["--when", "true"], "not an option")])
def test_bad_usage(tmp_path, args, words):
    assert words in pmp(*args, "--", build("brief.c"), status=2, cwd=tmp_path).stderr
