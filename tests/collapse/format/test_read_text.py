"""The text formats: folded, gdb and pstack, eu-stack and perf script."""
import gzip
import re

import pytest

from example_profiles import EU_STACK, GDB, PERF, TEXTS, collapse, refusal
from harness import build, pmp, run, thread_statuses, wait_until

FOLDED = TEXTS["folded"][0]
FORMS = {
    "clean": str,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "indented": lambda text: re.sub(r"(?m)^(?=.)", "    ", text),
    "comments": lambda text: "# interval: 100\n\n" + text + "# duration 5\n",
    "no final newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
    "two gzip members": lambda text: b"".join(gzip.compress(part.encode())
                                              for part in (text[:9], text[9:])),
}


@pytest.mark.parametrize("name", TEXTS)
def test_files_as_people_have_them_equal_clean_ones(name):
    text, expected = TEXTS[name]
    for form, change in FORMS.items():
        done = collapse(change(text))
        assert (done.stacks, done.stderr) == (expected, ""), form


@pytest.mark.parametrize("name", TEXTS)
def test_stray_lines_are_counted_and_repeats_add_up(name):
    text, expected = TEXTS[name]
    done = collapse(f"me@db:~$ ./take-dumps\n{text}Fri Jan 1 12:00:01 UTC, next\n{text}me@db:~$ ")
    assert done.stacks == {stack: 2 * count for stack, count in expected.items()}
    assert f"skipped 3 lines that are not {name} text (the first is line 1)" in done.stderr


@pytest.mark.parametrize("text, expected", [
    ("a;b\t2\na ; b   3.0\na;;b; 1e1\n", {"a;b": 15}),
    ("a 18446744073709551615\nb 1\n", {"a": 2**64 - 1, "b": 1}),
    ("a;b 1.5\na;b 1.5\nc 0\n", {"a;b": 3}),
    ("a;worker 1 5\nb;c 2\n", {"a;worker_1": 5, "b;c": 2}),
    ("a;b 1\n\ufeffa;b 1\n 4\n", {"a;b": 2, "[no stack]": 4}),
    ("a;b 1\n4\n", {"a;b": 1}),
    (b"a\x1b[31m;\xff 1\n", {"a [31m;\ufffd": 1}),
    ("a\u00a0b;c 1\n", {"a\u00a0b;c": 1}),
    ("{closure};[x] 1", {"{closure};[x]": 1}),
    ("", {}),
])
def test_folded_counts_and_names(text, expected):
    assert collapse(text).stacks == expected


def test_fractions_are_rounded_so_as_to_keep_the_total():
    done = collapse("".join(f"main;f{i} 0.25\n" for i in range(100)) + "main;f5x 7\n")
    assert sum(done.stacks.values()) == 32 and done.stacks["main;f5x"] == 7
    assert "rounded" in done.stderr


def test_lines_are_sorted_by_their_bytes():
    stacks = ["a", "a b", "a;b", "a;b;c", "a;b2", "a:b", "a<b", "a\u00e9;b", "ab;c"]
    done = collapse("".join(f"{stack} 1\n" for stack in reversed(stacks)))
    assert list(done.stacks) == sorted(stacks, key=str.encode)


def test_a_final_state_frame_is_a_state():
    text = "a;b;[running] 2\na;b;[disk] 3\n"
    assert collapse(text).stacks == {"a;b": 5}
    assert collapse(text, "--state", "disk", "-s").stacks == {"a;b;[disk]": 3}


def test_two_counts():
    done = collapse("a;b 1 5\na;c 2 0\n")
    assert done.stacks == {"a;b": 5} and "--from folded" in done.stderr
    assert collapse("a;b 1 5\n", "--from", "folded").stacks == {"a;b_1": 5}


def test_inclusive_counts():
    text = "a 10\na;b 7\na;b;c 7\na;d 1\n"
    assert "--from folded-inclusive" in collapse(text).stderr
    assert collapse(text.replace("a 10", "a 2")).stderr == ""
    assert collapse(text, "--from", "folded-inclusive").stacks == {"a": 2, "a;b;c": 7, "a;d": 1}
    assert "line 1: the count 7 is below the 8" in refusal(text.replace("10", "7"), "--from",
                                                           "folded-inclusive")


@pytest.mark.parametrize("content, complaint", [
    ("a;b 1\na;c 1,000\n", "line 2: the count '1,000' is unclear"),
    ("a;b 1\na;c -2\n", "line 2: the count -2 is negative"),
    ("\n" * 300000 + "a;b -2\n", "line 300001: the count"),
    ("a;b 1e99\n", "line 1: the count 1e+99 is too large"),
    ("a;b 1\na;longer_na", "line 2: the file is cut short"),
    ("a;b 1\na;\0\0\0\0", "line 2: binary data"),
    ("Dear reader,\nthis is chapter 1\nof a book.\n", "line 1: this is not a profile"),
    (GDB[:GDB.index("argv")], "line 12: the file is cut short"),
    (GDB[:GDB.rindex("#0")], "line 10: the file is cut short after this heading"),
    ('```json\n{"meta": {}}\n```\n', "line 2: JSON starts here"),
    (EU_STACK + "#2  0x00", "line 8: the frame has no address"),
    (PERF[:PERF.index("(/bin/dd")], "line 7: the file is cut short"),
    (PERF[:PERF.index("[000]")], "line 5: the file is cut short"),
    (gzip.compress(FOLDED.encode() * 99)[:-12], "gzip data is cut short"),
    (gzip.compress(FOLDED.encode())[:-8] + bytes(8), "gzip data is damaged"),
    (FOLDED.encode("utf-16")[:-1], "UTF-16 text is cut short"),
    (b"PERFILE2\0\0", "read the output of `perf script`"),
    (gzip.compress(b"a" * (1 << 20)) * 70, "line 1: it is over the limit of 64 MiB"),
], ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "")
def test_damage_is_refused_with_its_place(content, complaint):
    assert complaint in refusal(content)


def test_a_failure_names_the_file_and_leaves_the_output_alone(tmp_path):
    good, bad, out = tmp_path / "good", tmp_path / "bad", tmp_path / "out.folded"
    good.write_text(FOLDED)
    bad.write_text("a;b -1\n")
    out.write_text("earlier")
    for second, complaint in ((bad, "line 1"), (tmp_path, "cannot read: Is a directory"),
                              (tmp_path / "none", "cannot open: No such file")):
        done = pmp("collapse", good, second, "-o", out, status=1)
        assert f"pmp: {second}: {complaint}" in done.stderr
    assert out.read_text() == "earlier"


def test_gdb_threads_lines_and_modules():
    assert collapse(GDB, "--tid", "20", "--show", "tid,line,module").stacks == {
        "app (tid 20);main (app.c:12);libc.so.6`poll": 1}
    assert [*collapse(GDB, "--thread", "pool", "--show", "line").stacks][0].count("queue.h:40") == 1
    assert "--state needs thread states" in refusal(GDB, "--state", "running")


@pytest.mark.parametrize("name", TEXTS)
def test_text_copied_from_a_terminal_or_a_page(name):
    text, expected = TEXTS[name]
    assert collapse(re.sub(r"(\w+)", "\x1b[1;33m\\1\x1b[m", text)).stacks == expected
    assert collapse(text.replace(" ", "\u00a0")).stacks == expected


def test_a_thread_that_could_not_be_unwound_still_counts():
    done = collapse(GDB + "Thread 3 (LWP 22):\nCannot access memory\n", "--tid", "22")
    assert done.stacks == {"[truncated]": 1}


def test_a_pasted_gdb_session():
    done = collapse("""\
Core was generated by `./app'.
#0  crash (p=0x0) at app.c:3
3\t    *p = 1;
(gdb) bt full
#0  crash (p=0x0) at app.c:3
        local = {a = 1, b = (2)}
--Type <RET> for more, q to quit, c to continue without paging--
#1  0x00005501 in a_long_name (
    first=1, second=2)
    at app.c:9
No locals.
Backtrace stopped: previous frame inner to this frame (corrupt stack?)
(gdb) up
#1  0x00005501 in a_long_name (first=1, second=2) at app.c:9
(gdb) quit
""", "--show", "line")
    assert done.stacks == {"[truncated];a_long_name (app.c:9);crash (app.c:3)": 1}


@pytest.mark.parametrize("text", [
    "#0  0x00007f01 in poll () from /lib/libc.so.6\n#1  0x00005501 in main ()\n",
    "process: /proc/20/mem\nthread: 0, lwp: 20, type: 0\n"
    "#0  0x00007f01 in poll!()+23 in /lib/libc.so.6\n"
    "#1  0x00005501 in main(argc=1)+40 in /app at app.c:12\n",
    "\n20: ./app\n0x7f01: poll + 0x2d (1, 2)\n0x5501: main + 0x10 (1, bfff) + 20\n",
])
def test_the_programs_called_pstack(text):
    assert collapse(text * 3).stacks == {"main;poll": 3}


def test_perf_threads_times_and_modules():
    assert collapse(PERF, "--show", "tid,module", "--time", "..1s").stacks == {
        "pool 1 (tid 21);[libc.so.6];app`ns::take": 250000}
    assert collapse(PERF, "--show", "module", "--time", "1s..").stacks == {"dd`main;step": 750000}


@pytest.mark.parametrize("header, label, count", [
    ("pool 1 21 cycles:", "pool 1 (tid 21)", 1),
    ("pool 1    21        500 cycles:", "pool 1 (tid 21)", 500),
    ("pool 20/21 [003] 500 cycles:", "pool (tid 21)", 500),
    ("tmux: server 21 9.5: sched:sched_switch: prev_comm=a ==> b", "tmux: server (tid 21)", 1),
    ("kworker/0:1 21 [000] 9.5:", "kworker/0:1 (tid 21)", 1),
    ("app 21", "app (tid 21)", 1),
])
def test_perf_headers(header, label, count):
    assert collapse(f"{header}\n\t10 f (/app)\n\n" * 2, "--show", "tid").stacks == {
        f"{label};f": 2 * count}


def test_perf_events_are_not_added_together():
    text = PERF + "dd 20 [000] 102.0: 9 faults:u:\n\t10 touch (/bin/dd)\n"
    assert "left out 1 sample of other events; --from perf:faults:u" in collapse(text).stderr
    assert collapse(text, "--from", "perf:faults").stacks == {"touch": 9}
    assert "no samples of the event 'x'" in refusal(text, "--from", "perf:x")


def test_a_title_is_no_perf_header():
    done = collapse("Run 1\n\n" + PERF)
    assert done.stacks == TEXTS["perf"][1] and "skipped 1 line" in done.stderr


def test_perf_jit_names():
    text = "java 5 cycles:\n\t10 Lcom/x/A;.run([BI)V->Lcom/x/B;.get()I (/tmp/perf-5.map)\n"
    assert collapse(text).stacks == {"com/x/A:.run;com/x/B:.get": 1}


AWKWARD = "worker;Caller<void (int), 2>::operator();(anonymous namespace)::rest"


def start_awkward(processes, *flags):
    target = processes.start(build("awkward_frames.cc", "-O0", *flags, compiler="g++"))
    wait_until(lambda: all(s["State"][0] == "S" for s in thread_statuses(target.pid).values()),
               "both threads wait")
    return target


@pytest.mark.full
@pytest.mark.parametrize("flags, commands", [
    ((), ["thread apply all bt"] * 2),
    ((), ["set width 40", "thread apply all bt full", "thread apply all bt"]),
    (("-g0",), ["thread apply all bt"] * 2),
])
def test_real_gdb(processes, flags, commands):
    target = start_awkward(processes, *flags)
    text = run("gdb", "-q", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p", target.pid,
               *(word for command in commands for word in ("-ex", command)))
    done = collapse(text, "-t")
    [(odd, count)] = [item for item in done.stacks.items() if item[0].startswith('odd "one"_1;')]
    # Versions of gdb differ in the space.
    assert AWKWARD in odd.replace("void(", "void (")
    assert count == 2 and sum(done.stacks.values()) == 4
    assert sum(stack.count(";") * n for stack, n in done.stacks.items()) == len(
        re.findall(r"(?m)^#\d", text))
    assert done.stderr == ""


@pytest.mark.full
@pytest.mark.parametrize("options", [[], ["-m"], ["-v"], ["-s", "-b", "-i"], ["-a", "-m"]])
def test_real_eu_stack(processes, options):
    target = start_awkward(processes)
    text = "".join(run("eu-stack", "-p", target.pid, *options) for _ in range(3))
    done = collapse(text)
    [odd] = [stack for stack in done.stacks if "worker" in stack]
    assert re.search(r"worker;(Caller<void \(int\), 2>::)?operator\(\);(\(anon.*\)::)?rest;", odd)
    assert sorted(done.stacks.values()) == [3, 3] and done.stderr == ""
    assert sum(collapse(text, "--tid", target.pid).stacks.values()) == 3
