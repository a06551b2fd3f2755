"""pmp top, on a screen and as plain tables."""
import fcntl
import json
import os
import re
import signal
import subprocess
import time

import pytest

from harness import (PMP, assert_share, assert_unharmed, build, count_with, parse_folded, pmp,
                     thread_statuses, wait_until)
from languages import each_runtime
from recording import wait_until_asleep
from terminal import Terminal, alive_in_session

ROW = r"^ *([\d.]+)% +([\d.]+)% +([\d.]+)  "


@pytest.fixture
def target(processes):
    target = processes.start(build("steady.c"), 1, 5)
    wait_until_asleep(target, 6)
    return target


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as opened:
        yield opened


def start_top(terminal, target, options="", before=""):
    """The shell prints pmp's status when it ends, and whether it left the modes as they were."""
    terminal.enter("check() { echo status $?; [ $(stty -g) = $modes ] && echo modes kept; }; "
                   f"modes=$(stty -g); {before} {PMP} top -p {target.pid} {options}; check")
    terminal.expect(r"Running: \d+ samples")


def expect_restored(terminal):
    terminal.expect(r"^status 0\nmodes kept$")
    assert (terminal.ask("alternate_on"), terminal.ask("cursor_flag")) == ("0", "1")


def sections(table):
    """{title's first word: (samples, {function: (self, total, threads)})}"""
    found = {}
    for title, samples, rows in re.findall(r"^(\w+): (\d+) samples?.*\n((?:(?: |100).*\n)*)",
                                           table, re.M):
        found[title] = int(samples), {name: tuple(map(float, numbers)) for *numbers, name
                                      in re.findall(ROW + r"(\S+)", rows, re.M)}
    return found


def test_functions_their_callers_and_sorting(terminal, target):
    start_top(terminal, target)
    terminal.expect(r"Running.*\n SELF\* .*\n.* spin_ns  \(steady\)\n(.*\n)+Waiting")
    terminal.expect(r"^ 16\.7%   16\.7%     1\.00  in_condition  \(in futex\)$")

    terminal.press("Enter")
    terminal.expect(r"Callers, while running, of spin_ns\n.*\n.* seventy .*\n.* thirty ")
    terminal.press("Enter")
    terminal.expect(r"Callers, while running, of seventy\n.*\n.* busy .*\n\nCallees\n.*\n.*spin_ns")
    terminal.press("Left", "Left", "Tab", "Down")
    terminal.expect_cursor_on("in_epoll")
    terminal.press("Enter")
    terminal.expect(r"Callers, while waiting, of in_epoll\n.*\n.* idle$")

    terminal.press("Escape")
    terminal.expect("Waiting")
    terminal.press("s")
    terminal.expect(r"Waiting.*\n  SELF  TOTAL\* .*\n  0\.0%   83\.3%     5\.00")
    terminal.expect_cursor_on("in_epoll")
    terminal.press("-", "-", "-")
    terminal.expect(r"\A.*: last [01]\.\d s(.*\n)+looking back 1 s")
    terminal.press("?")
    terminal.expect("save these seconds")
    terminal.press("q")
    expect_restored(terminal)
    assert_unharmed(target)


def test_picking_one_of_the_threads_that_a_pattern_chose(terminal, target):
    start_top(terminal, target, "--thread idle")
    terminal.expect(r"5\.00 threads on average")
    terminal.press("t")
    terminal.expect("^Threads: ")
    terminal.press("Enter")
    terminal.expect(r"thread \d+ idle: (.*\n)+Waiting.* 1\.00 threads? on average")


def test_threads_and_picking_one(terminal, processes):
    # No thread is in epoll_wait, which fails after any SIGSTOP.
    target = processes.start(build("steady.c"), 1, 2)
    busy, = (tid for tid, status in thread_statuses(target.pid).items() if status["Name"] == "busy")
    start_top(terminal, target)
    terminal.press("t")
    cpu = terminal.expect(rf"^Threads: 1 running, 3 sleeping\n.*CPU\*.*\n *{busy}  busy +running "
                          r" *([\d.]+)%")[1]
    assert 0 < float(cpu) <= 105
    for function, call in (("in_pause", "pause"), ("in_condition", "futex")):
        terminal.expect(rf"idle +sleeping +0\.0% +[\d.]+%  {function}  \(in {call}\)$")

    terminal.press("s", "Home", "Enter")
    terminal.expect(rf"thread {target.pid} steady: .*\n\nRunning: 0 samples.*\n\nWaiting.*\n.*\n"
                    r"100\.0%  100\.0%     1\.00  wait_for_end_of_input  \(in read\)")
    terminal.press("a")
    terminal.expect(r"3\.00 threads on average")

    terminal.press("t")
    target.send_signal(signal.SIGSTOP)
    terminal.expect("^Threads: 0 running, 4 stopped")
    target.send_signal(signal.SIGCONT)
    terminal.expect("^Threads: 1 running, 3 sleeping")
    terminal.press("C-c")
    expect_restored(terminal)
    assert_unharmed(target)


def test_pause_lets_go_and_saves_what_is_shown(terminal, target, tmp_path):
    start_top(terminal, target, "-o seen.json")
    terminal.press("p")
    ticks = int(terminal.expect(r"PAUSED .* (\d+) ticks")[1])
    assert_unharmed(target)
    shown = sum(map(int, terminal.expect(r"Running: (\d+)(?:.*\n)+Waiting: (\d+)").groups()))
    terminal.press("w")
    terminal.expect(rf"^saved {shown} samples of .* to seen\.json")

    terminal.press("p")
    wait_until(lambda: int(terminal.expect(r"(\d+) ticks")[1]) > ticks, "sampling goes on")
    terminal.press("q")
    expect_restored(terminal)
    terminal.expect("pmp: saved .* seen.json")
    assert json.loads(pmp("report", "--json", tmp_path / "seen.json").stdout)["samples"] == shown


def shows_first_cell_of_chosen_row(output):
    """A row starts with its share, so with a blank unless that is 100%."""
    _, cleared, since = output.rpartition("\x1b[H\x1b[J")
    text = re.sub(r"\x1b\[[\d;?]*[@-Z`-z]|[\x00-\x1f]", "", since)
    return cleared and re.search(r"[\[;]7m", since) and re.fullmatch("[ 1]+", text)


def test_the_screen_outlives_the_process_at_any_size(terminal, target, tmp_path):
    start_top(terminal, target)
    for columns, lines, pattern in ((30, 5, r"^Running.*\n SELF.*\n.*\n.*%"), (1, 1, None),
                                    (40, 2, r"\Asteady .*\n.*% .*spin_ns"),
                                    (120, 50, r"Waiting(.*\n){30,}q quit.*seconds\n\Z")):
        written = tmp_path / f"{columns}x{lines}"
        written.touch()
        terminal.tmux("pipe-pane", f"cat >> {written}")
        terminal.resize(columns, lines)
        terminal.press("Down", "PageDown", "PageUp", "Home")
        if pattern:
            terminal.expect(pattern)
        else:
            # tmux trims a blank from what it captures, so read what pmp wrote.
            wait_until(lambda: shows_first_cell_of_chosen_row(written.read_text()), "it is drawn")

    target.stdin.close()
    target.wait()
    terminal.expect(r"EXITED (.*\n)+.* seventy (.*\n)+the process has exited")
    terminal.press("t", "w")
    terminal.expect(r"^Threads: 0 running\n.*\n.* busy +exited")
    page = terminal.expect(rf"saved .* to (pmp-steady-{target.pid}-\d+T\d+Z\.html)")[1]
    assert (tmp_path / page).read_text().lower().startswith("<!doctype html")
    terminal.press("q")
    expect_restored(terminal)


def test_ctrl_z_frees_the_target_and_the_terminal(terminal, target):
    start_top(terminal, target, "-F 2000")
    pid = terminal.job()
    for by_way_of_background in (False, True):
        terminal.press("C-z")
        wait_until(lambda: terminal.ask("alternate_on") == "0", "the screen is given back")
        terminal.expect("Stopped")
        assert_unharmed(target)
        if by_way_of_background:
            terminal.enter("bg")
            wait_until(lambda: len(thread_statuses(pid)) > 1, "it samples again")
            terminal.enter("echo typed $((1 + 1))")
            terminal.expect("^typed 2")
            assert terminal.ask("alternate_on") == "0"
        terminal.enter("clear; fg; check")
        terminal.expect("Running: ")
        wait_until(lambda: terminal.ask("cursor_flag") == "0", "the cursor is hidden again")
    terminal.press("t")
    terminal.expect("^Threads: ")
    os.kill(pid, signal.SIGTERM)
    expect_restored(terminal)
    assert_unharmed(target)


def test_it_ends_with_its_terminal(tmp_path, target):
    with Terminal(tmp_path) as terminal:
        start_top(terminal, target, before="trap '' HUP; ASAN_OPTIONS=detect_leaks=0")
        pid, pane = terminal.job(), terminal.ask("pane_id")
        assert pid in alive_in_session(terminal.shell_pid)
        terminal.tmux("new-window", "-d", "cat")
        terminal.tmux("kill-pane", "-t", pane)
        wait_until(lambda: pid not in alive_in_session(terminal.shell_pid), "pmp has ended")
    assert_unharmed(target)


@pytest.mark.parametrize("before", ["TERM=not-in-any-database", "env -u TERM"])
def test_a_screen_without_terminfo_or_stdin(terminal, target, before):
    start_top(terminal, target, "</dev/null", before)
    terminal.press("t")
    terminal.expect("^Threads: ")
    terminal.press("F5", "Down")
    terminal.expect_cursor_on("sleeping")
    terminal.press("q")
    expect_restored(terminal)


@pytest.mark.parametrize("locale, letter", [("C.UTF-8", "é"), ("C", r"\?")])
def test_names_stay_text_and_threads_retire(terminal, processes, locale, letter):
    start_top(terminal, processes.start(build("restless.c")), before=f"LC_ALL={locale}")
    terminal.press("t", "s", "s", "s")
    terminal.expect(rf"STATE\*(.*\n)+.* \[2J{letter}\d+ +sleeping .*short_lived(.*\n)+.* exited ")


def test_the_deadline_leaves_the_last_table_and_no_color_is_obeyed(terminal, target):
    colour = r"\x1b\[3[0-7]m"
    start_top(terminal, target)
    terminal.expect(colour, "-e")
    terminal.press("q")
    expect_restored(terminal)
    terminal.enter("clear")
    start_top(terminal, target, "-d 1.5 -n 2", "NO_COLOR=1")
    assert not re.search(colour, terminal.text("-e"))
    expect_restored(terminal)
    terminal.expect(r"last 1\.5 s.*\nRunning(.*\n){4}Waiting")


def test_plain_tables_each_second(target, tmp_path):
    saved = tmp_path / "last.folded"
    tables = pmp("top", "-p", target.pid, "-d", 2.5, "-n", 0, "-o", saved).stdout.split("\n\n")[:-1]
    assert 2 <= len(tables) <= 3 and "\x1b" not in "".join(tables)
    assert ": last 2.5 s" in tables[-1]
    found = sections(tables[-1] + "\n")
    samples, running = found["Running"]
    assert_share(running["seventy"][1] * samples / 100, samples, 0.7, slack=0.1)
    waits, waiting = found["Waiting"]
    assert {name for name, (own, _, _) in waiting.items() if own} == {
        "in_pause", "in_condition", "in_epoll", "in_sleep", "in_poll", "wait_for_end_of_input"}
    stacks = parse_folded(saved.read_text())
    assert sum(stacks.values()) == samples + waits
    assert running["thirty"][1] == pytest.approx(100 * count_with(stacks, "thirty") / samples,
                                                 abs=0.051)
    assert_unharmed(target)


def test_filters_apply(target):
    found = sections(pmp("top", "-p", target.pid, "-d", 0.3, "--thread", "idle", "--focus",
                         "in_poll|seventy").stdout)
    assert found["Running"][0] == 0
    assert found["Waiting"][1]["in_poll"][:2] == (100, 100)


def test_plain_tables_end_with_the_process_or_the_reader(processes, target):
    left = processes.start(PMP, "top", "-p", target.pid, stderr=subprocess.PIPE)
    left.stdout.close()
    assert (left.wait(30), left.stderr.read()) == (0, b"")
    top = processes.start(PMP, "top", "-p", target.pid, stderr=subprocess.PIPE)
    target.stdin.close()
    assert b"the process has exited" in top.communicate(timeout=30)[1]
    assert top.returncode == 0


def test_a_stalled_reader_does_not_stall_pmp(processes, target, tmp_path):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
    saved = tmp_path / "now.folded"
    top = processes.start(PMP, "top", "-p", target.pid, "-o", saved, stdout=writer, ready=False)
    wait_until(lambda: len(thread_statuses(top.pid)) > 1, "the sampler runs")

    def has_saved_samples():
        top.send_signal(signal.SIGUSR1)
        return saved.exists() and "seventy" in saved.read_text()
    wait_until(has_saved_samples, "pmp has saved a second that it could not print")
    top.terminate()
    assert top.wait(30) == 0
    os.close(reader)
    os.close(writer)
    assert_unharmed(target)


def test_mistakes_are_refused_before_sampling(target, tmp_path):
    assert "-p PID" in pmp("top", status=2).stderr
    assert "unexpected '12'" in pmp("top", 12, status=2).stderr
    assert "above 0" in pmp("top", "-p", target.pid, "-d", 0, status=2).stderr
    assert "only to files" in pmp("top", "-p", target.pid, "-o", "-", status=2).stderr
    assert "absent" in pmp("top", "-p", target.pid, "-o", tmp_path / "absent/x", status=1).stderr


@pytest.mark.full
@each_runtime("go-debian")
def test_a_hundred_thousand_tasks_outlast_missed_ticks(terminal, processes, runtime):
    start_top(terminal, runtime.start(processes, "tasks", arguments=[100_000]), "--tasks -F 99")
    terminal.expect(r" 100000  main.leak")
    terminal.press("t")
    terminal.expect(r"Tasks: 0 running, 1000\d\d sleeping")
    for _ in range(20):
        assert "exited" not in terminal.text()
        time.sleep(0.1)
    terminal.press("q")
    expect_restored(terminal)


@each_runtime("erlang-debian")
def test_tasks_take_the_place_of_threads(terminal, processes, runtime):
    target = runtime.start(processes, "tasks", arguments=["-extra", 1000, "busy"])
    start_top(terminal, target, "--tasks")
    terminal.expect(r"Waiting: .* tasks on average")
    terminal.press("t")
    terminal.expect(r"Tasks: 1 running, 10\d\d sleeping, 1 stopped.*\n.*\n +\d+  spinner +running ")
    terminal.press("q")
    expect_restored(terminal)
