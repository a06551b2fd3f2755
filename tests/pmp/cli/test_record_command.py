"""What pmp record shows on a terminal, refuses, and does to its output files."""
import os
import pty
import re
import subprocess

import pytest

from address_names import thread_entry
from harness import PMP, build, count_with, parse_folded, pmp
from recording import pmp_with_a_tick


def test_a_terminal_gets_progress(steady, tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run([PMP, "-p", str(steady.pid), "-d", "0.4"], stdout=theirs, stderr=theirs,
                   env={**os.environ, "TERM": "xterm"}, check=True, start_new_session=True)
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):
        while True:
            shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert re.search(rb"\rpmp: 0 of 0.4 s, \d+ samples from 7 threads", shown)
    first_root = min("_start", thread_entry())
    assert b"add --open" in shown and f"\r\x1b[K{first_root};".encode() in shown


@pytest.mark.parametrize("args, status, cause", [
    (["--frobnicate"], 2, "unknown option --frobnicate"),
    (["-d"], 2, "-d needs a value"),
    (["-d", "soon"], 2, "'soon' is not a time"),
    (["-d", "-1"], 2, "'-1' is not a time"),
    (["-d", "0"], 2, "must be above 0"),
    (["-F", "0"], 2, "0.01 to 10000"),
    (["-F", "nan"], 2, "0.01 to 10000"),
    (["-i", "10"], 2, "needs a unit"),
    (["--state", "idle"], 2, "no state 'idle'"),
    (["--show", "colour"], 2, "no label 'colour'"),
    (["--thread", "("], 2, "not a regular expression"),
    (["--tid", "x"], 2, "not a whole number"),
    (["--max-depth", "0"], 2, "not a whole number from 1"),
    (["-f", "gif"], 2, "cannot write 'gif'"),
    (["--every", "1s"], 2, "%t"),
    (["--tree"], 2, "not an option of pmp record"),
    (["-p", "0"], 2, "not a process id"),
    (["-p", "4194999"], 1, "no such process: 4194999"),
    (["-o", "/nonexistent/out.folded"], 1, "/nonexistent/out.folded: No such file"),
    (["-o", "/"], 1, "Is a directory"),
    (["--stats", "/nonexistent/s"], 1, "/nonexistent/s: No such file"),
    (["sleep"], 2, "either -p PID or a command"),
])
def test_a_mistake_gets_one_line_and_costs_nothing(processes, tmp_path, args, status, cause):
    target = processes.start(build("named.c"))
    earlier = tmp_path / "out.folded"
    earlier.write_text("earlier 1\n")
    done = pmp("-p", target.pid, "-o", earlier, *args, status=status, timeout=5)
    assert done.stdout == "" and cause in done.stderr and done.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == [earlier] and earlier.read_text() == "earlier 1\n"


def test_a_name_that_gives_no_format_gets_folded_text_and_is_told_so(steady, tmp_path):
    picture = tmp_path / "run.png"
    done = pmp_with_a_tick("-p", steady.pid, "-d", 0.1, "-o", picture)
    assert f"wrote {picture} as folded text;" in done.stderr
    assert count_with(parse_folded(picture.read_text()), "main")


def test_output_keeps_links_modes_and_pipes(steady, tmp_path):
    real, link = tmp_path / "real.folded", tmp_path / "link.folded"
    real.write_text("earlier 1\n")
    real.chmod(0o640)
    link.symlink_to(real.name)
    done = pmp_with_a_tick("-p", steady.pid, "-d", 0.1, "-o", link, "-o", "/dev/stdout")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert real.read_text() == done.stdout and count_with(parse_folded(done.stdout), "main")
    assert f"wrote {link}; open it with" in done.stderr
