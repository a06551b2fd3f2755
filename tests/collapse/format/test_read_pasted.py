"""Text as it arrives: through a log, a mail or a shell, and in each tool's own spellings."""
import re
import textwrap

import pytest

from example_profiles import COREDUMP, EU_STACK, GDB, GOROUTINES, JSTACK, TEXTS, collapse

PREFIXES = {
    "journal": "May 04 10:00:01 db-2 take-dumps[88]: ",
    "syslog": "May  4 10:00:01 db-2 app: ",
    "iso journal": "2031-05-04T10:00:01.250+02:00 db-2 app[88]: ",
    "unix journal": "1935648001.250000 db-2 app[88]: ",
    "monotonic journal": "[  912.250000] db-2 app[88]: ",
    "docker logs -t": "2031-05-04T10:00:01.250000000Z ",
    "kubernetes node": "2031-05-04T10:00:01.250000000Z stderr F ",
    "kubectl": "[pod/shop-6d/app] ",
    "compose": "shop-1  | ",
    "bracketed time": "[2031-05-04 10:00:01,250] ",
    "mail": "> ",
    "mail, twice": "> > ",
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_prefix_on_every_line_makes_no_difference(name):
    text, expected = TEXTS[name]
    for kind, prefix in PREFIXES.items():
        done = collapse("".join(prefix + line for line in text.splitlines(True)))
        assert (done.stacks, done.stderr) == (expected, ""), kind


def test_a_message_that_syslog_has_packed_into_one_line():
    packed = "May  4 10:00:01 db-2 systemd-coredump[88]: " + COREDUMP.replace("\n", "#012") + "\n"
    assert collapse(packed).stacks == TEXTS["systemd-coredump"][1]


@pytest.mark.parametrize("name", ["gdb", "systemd-coredump", "jstack", "go"])
def test_a_dump_at_the_end_of_a_long_log(name):
    text, expected = TEXTS[name]
    log = ("served /cart;session=a with status 200\n" + "a visitor has left the shop\n" * 3) * 10000
    done = collapse(log + text)
    assert done.stacks == expected and "skipped 40000 lines" in done.stderr


LONG_GDB = """\
Thread 1 (Thread 0x7f10a0000740 (LWP 20) "shop"):
#0  0x00007f10a01fc1df in __futex_wait (word=0x55d0c0, expected=2) at ../sysdeps/futex.h:146
#1  0x00007f10a0300a10 in Till::add(int, char const*) () from /usr/lib/shop/libtill.so.2
#2  0x000055d0c0001189 in std::vector<Item, std::allocator<Item> >::at (this=0x1) at vector.h:9
#3  0x000055d0c0001200 in main () at shop.cc:12
"""


@pytest.mark.parametrize("quote", ["", "> "])
def test_gdb_wrapped_by_a_mail_program_at_any_width(quote):
    show = ("--show", "tid,line,module")
    expected = collapse(LONG_GDB, *show).stacks
    assert [len(stack.split(";")) for stack in expected] == [5]
    for width in range(40, 90, 3):
        lines = [part for line in LONG_GDB.splitlines() for part in textwrap.wrap(
            line, width, break_long_words=False, break_on_hyphens=False)]
        done = collapse("".join(f"{quote}{line}\n" for line in lines), *show)
        assert (done.stacks, done.stderr) == (expected, ""), width


@pytest.mark.parametrize("stray", [
    "Sun May  4 10:00:01 CEST 2031", "Sun, 04 May 2031 10:00:01 +0200", "10:00:01 up 3",
    "me@db:~$ pmp -p 812 -d 30", "$ pmp -p 812 -d 30", "[root@db tmp]# pmp -p 812",
    "+ pmp -p 812 -d 30"])
def test_a_date_or_a_prompt_is_no_stack(stray):
    done = collapse(f"{stray}\nmain;add 20\nmain;total 7\n")
    assert done.stacks == {"main;add": 20, "main;total": 7} and "skipped 1 line" in done.stderr


def test_words_and_a_number_are_told_of_or_skipped():
    done = collapse("main;add 20\nVM Thread 7\n")
    assert done.stacks == {"main;add": 20, "VM Thread": 7}
    assert "line 2: 'VM Thread' was read as a stack of one frame" in done.stderr
    assert collapse("Report\nSamples: 20\nmain;add 20\n").stacks == {"main;add": 20}


def test_stacks_of_one_frame_stay_whatever_their_names():
    assert collapse("VM Thread 7\nadd 20\n").stacks == {"VM Thread": 7, "add": 20}


@pytest.mark.parametrize("name, line, marked", [
    ("gdb", "#1  <signal handler called>\n", "[libc.so.6]"),
    ("systemd-coredump", "#1  0x0000550000000002 _ZN2ns4takeEi (app + 0x12a0)\n", "[libc.so.6]"),
    ("go", "\t/src/shop/queue.go:40\n", "main.take"),
])
def test_a_missing_line_costs_its_stack_a_mark(name, line, marked):
    text, whole = TEXTS[name]
    assert line in text
    done = collapse(text.replace(line, ""))
    assert done.stacks == {"[truncated];" + marked if stack.endswith(marked) else stack: 1
                           for stack in whole}
    assert "marked 1 stack [truncated] where lines are missing" in done.stderr


def test_two_stacks_are_not_joined_across_missing_lines():
    first, second = EU_STACK.split("TID 21:\n")
    done = collapse(first + second.replace("#0", "#3").replace("#1", "#4"))
    assert done.stacks == {"[truncated];main;poll": 1}


def test_the_frame_at_which_gdb_stops_is_no_sample():
    stop = "#0  0x00007f01 in poll () from /lib/libc.so.6\n"
    for text in (stop + GDB, GDB + stop, stop + GDB + stop):
        assert collapse(text).stacks == TEXTS["gdb"][1]
    assert collapse(stop * 2).stacks == {"poll": 2}


@pytest.mark.parametrize("frame, name", [
    ("0x7f02 in ?? () from /lib/libtill.so.2", "[libtill.so.2]"),
    ("0x7f02 in  () at /lib/libtill.so.2", "[libtill.so.2]"),
    ("0x7f02 in None () at /lib/libtill.so.2", "[libtill.so.2]"),
    ("0x7f02 in ?? from /lib/libtill.so.2", "[libtill.so.2]"),
    ("0x7f02 in  ()", "[unknown]"),
    ("0x7f02 in add () at /lib/libtill.so.2", "add"),
    ("0x7f02 in add from /lib/libtill.so.2", "add"),
    ("0x7f02 in add at till.c:3:1", "add"),
    ("0x7f02 in _ZN4Till3addEi () from /lib/libtill.so.2", "Till::add"),
    ("0x7f02 in Till::name[abi:cxx11]() const ()", "Till::name"),
    ("0x7f02 in operator new(unsigned long) () from /lib/libstdc++.so.6", "operator new"),
    ("0x7f02 in Till::operator()(int) const ()", "Till::operator()"),
    ("Till::operator< (this=0x1, other=...) at till.h:3", "Till::operator<"),
    ("0x7f02 in Log& operator<< <int>(Log&, int) ()", "operator<< <int>"),
])
def test_gdbs_and_pt_pmps_spellings(frame, name):
    done = collapse(f"Thread 1 (LWP 20):\n#0  {frame}\n#1  0x5501 in main () at shop.c:12\n")
    assert (done.stacks, done.stderr) == ({f"main;{name}": 1}, "")


@pytest.mark.parametrize("frame, name", [
    ("??() - /lib/libtill.so.2", "[libtill.so.2]"),
    ("- /lib/libtill.so.2", "[libtill.so.2]"),
    ("- 1 _ZN4Till3addEi - /lib/libtill.so.2", "Till::add"),
    ("Till::operator-(Till const&) const - /lib/libtill.so.2", "Till::operator-"),
])
def test_eu_stacks_spellings(frame, name):
    done = collapse(f"TID 20:\n#0  0x00007f02 {frame}\n#1  0x00005501 main - /bin/shop\n")
    assert (done.stacks, done.stderr) == ({f"main;{name}": 1}, "")


@pytest.mark.parametrize("symbol, name", [
    ("_ZN4Till3addEi", "Till::add"),
    ("_ZN4shop4Till3add17h00112233445566ffE", "shop::Till::add"),
    ("_$LT$shop..Till$u20$as$u20$core..ops..Drop$GT$::drop::h00112233445566ff",
     "<shop::Till as core::ops::Drop>::drop"),
    ("_Zebra", "_Zebra"),
])
def test_mangled_names_in_perfs_text(symbol, name):
    assert collapse(f"shop 20 1.0: 1 cycles:\n\t10 {symbol}+0x4 (/bin/shop)\n").stacks == {name: 1}


def test_mangled_names_in_folded_text():
    assert collapse("main;_ZN4Till3addEi 2\nmain;Till::add 1\n").stacks == {"main;Till::add": 3}


@pytest.mark.parametrize("fields", ["21 U 1.0: 5", "21 [001] K 1.0: 5", "20/21 U          5"])
def test_perfs_misc_field(fields):
    done = collapse(f"pool 1 {fields} cycles:\n\t10 add (/bin/shop)\n\n", "--show", "tid")
    assert done.stacks == {"pool 1 (tid 21);add": 5}


def test_a_hybrid_cpu_has_one_event():
    text = "".join(f"shop 20 1.{i}: 10 cpu_{core}/cycles/u:\n\t10 on_{core} (/bin/shop)\n\n"
                   for i, core in enumerate(["atom", "core", "core"]))
    done = collapse(text)
    assert (done.stacks, done.stderr) == ({"on_atom": 10, "on_core": 20}, "")
    assert collapse(text, "--from", "perf:cpu_core/cycles/u").stacks == {"on_core": 20}


@pytest.mark.parametrize("text", [GDB, EU_STACK, COREDUMP, JSTACK, GOROUTINES],
                         ids=["gdb", "eu-stack", "systemd-coredump", "jstack", "go"])
def test_tabs_that_became_spaces(text):
    assert collapse(re.sub("\t", "    ", text)).stacks == collapse(text).stacks


@pytest.mark.parametrize("start, piece, end, stack", [
    ("add", " ", "5\n", "add"),
    ("_Z3addv", ".cold", " 1\n", "add"),
    ("_Z3addv", ".part.1", " 1\n", "add"),
    ("TID 20:\n#0  0x00007f02 add", "[abi:x]", "()\n", "add"),
])
def test_a_long_line_takes_no_quadratic_time(start, piece, end, stack):
    # That would be hours, and so far beyond the time that any run is given.
    assert list(collapse(start + piece * 3_000_000 + end).stacks) == [stack]


def test_a_frame_that_never_ends_takes_in_few_lines():
    done = collapse("TID 20:\n#0  0x00007f02 add(\n" + "a\n" * 1000)
    assert "skipped 744 lines" in done.stderr


@pytest.mark.parametrize("stacks", [
    ["shop`shop+0x12", "libc.so.6`poll"],
    ["@[till]"],
    ["heap_v2/1;main"],
    ["$ sh;main", "VM Thread"],
    ["+ add;main", "main;total"],
    ["web | one;add", "web | one;total", "main;add"],
    ["add", "total", "job 1.0: step:", "main;add"],
], ids=lambda stacks: stacks[0])
def test_folded_names_that_look_like_other_text(stacks):
    done = collapse("".join(f"{stack} 3\n" for stack in stacks))
    assert done.stacks == dict.fromkeys(stacks, 3)


@pytest.mark.parametrize("stack", ["> worker;main", "10:00:01 job;main", "job 10:00:01"])
def test_from_folded_reads_a_line_as_it_stands(stack):
    assert collapse(f"{stack} 3\n", "--from", "folded").stacks == {stack: 3}


@pytest.mark.parametrize("mark", ["...", "[...]", "<snip>", "\u2026", "... 12 more"])
@pytest.mark.parametrize("text, line, leaf", [
    (GDB, r"#1 .* main .*\n", "poll"),
    (EU_STACK, r"#1 .* main.*\n", "poll"),
    (COREDUMP, r"#1 .* main .*\n", "poll"),
    (JSTACK, r"(?=\tat shop.Main)", "shop.Till.add"),
    (GOROUTINES, r"(?=main.main\()", "main.(*Till).add"),
], ids=["gdb", "eu-stack", "systemd-coredump", "jstack", "go"])
def test_lines_that_someone_left_out_cost_a_mark(text, line, leaf, mark):
    assert f"[truncated];{leaf}" in collapse(re.sub(line, mark + "\n", text, count=1)).stacks


def test_threads_that_someone_left_out_cost_no_mark():
    assert collapse(JSTACK.replace('"pool 1"', '[...]\n\n"pool 1"')).stacks == TEXTS["jstack"][1]


@pytest.mark.parametrize("name", ["gdb", "eu-stack", "systemd-coredump", "jstack", "go"])
def test_a_blank_line_after_every_line(name):
    text, expected = TEXTS[name]
    assert collapse(text.replace("\n", "\n\n")).stacks == expected


@pytest.mark.parametrize("frame, name", [
    ("Result<main::{lambda()#1}>::type\nTill::run<int>(int)", "Till::run<int>"),
    ("Till::add()\nconst::{lambda()#1}::run() const", "Till::add() const::{lambda()#1}::run"),
])
def test_eu_stacks_lambdas_wrapped_by_a_mail_program(frame, name):
    done = collapse(f"TID 20:\n#0  0x00007f02 {frame} - /bin/shop\n#1  0x00005501 main\n")
    assert (done.stacks, done.stderr) == ({f"main;{name}": 1}, "")
