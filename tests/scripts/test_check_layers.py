"""Each rule of scripts/check-layers, on a small tree that breaks it and on one that does not."""
import subprocess

import pytest

from harness import ROOT, run


@pytest.fixture
def faults(tmp_path):
    """What the checker says of a tree of {path: text}. Only its .c files are compiled."""
    def check(files, built=True):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        for name in files:
            if built and name.endswith(".c"):
                made = (tmp_path / "obj" / name).with_suffix(".o")
                made.parent.mkdir(parents=True, exist_ok=True)
                run("gcc", "-c", "-o", made, tmp_path / name)
        done = subprocess.run([ROOT / "scripts/check-layers", "--root", tmp_path, tmp_path / "obj"],
                              capture_output=True, text=True)
        assert done.returncode == (1 if done.stderr else 0)
        return done.stderr.splitlines()
    return check


def function(name, *callees):
    prototypes = "".join(f"void {callee}(void);" for callee in callees)
    return f"{prototypes} void {name}(void) {{ {''.join(f'{callee}();' for callee in callees)} }}"


@pytest.mark.parametrize("path, text", [
    ("pmp/cli/a.h", '#include "pmp/top/b.h"\n#include "collapse/base/c.h"\n#include "pmp/cli/d.h"'),
    ("pmp/proc/a.h", '// #include "pmp/cli/b.h"\n/*\n#include <sys/user.h>\n*/'),
    ("pmp/arch/a.h", '#include "pmp/arch/x86_64/b.h"\n#include <sys/ptrace.h>'),
    ("pmp/arch/x86_64/a.h", '#include "pmp/arch/b.h"\n#include <sys/user.h>\nrax = SYS_open;'),
    ("pmp/unwind/a.h", "#include <libunwind-ptrace.h>"),
    ("pmp/symbol/a.h", "#include <libdwarf.h>\n#include <gelf.h>"),
    ("pmp/trace/a.h", "#include <sys/ptrace.h>\nPTRACE_SEIZE; CAP_SYS_PTRACE; PTRACE_GETREGSET;"),
    ("pmp/hang/a.h", '// rax holds SYS_futex\nstrip(script, "rip, on x86_64", \'"\', response);'),
    ("pmp/symbol/a.h", "#ifdef SYS_close_range\nsyscall(\n    SYS_close_range, 3);\n#endif"),
])
def test_what_is_allowed(faults, path, text):
    assert faults({path: text}) == []


@pytest.mark.parametrize("path, text, complaint", [
    ("pmp/object/a.h", '#include "pmp/symbol/b.h"', "pmp/symbol is a higher folder"),
    ("pmp/top/a.h", "  #  include <pmp/cli/b.h>", "pmp/cli is a higher folder"),
    ("pmp/arch/x86_64/a.h", '#include "pmp/proc/b.h"', "pmp/proc is a higher folder"),
    ("collapse/format/a.h", '#include "pmp/arch/b.h"', "pmp/arch is a higher folder"),
    ("collapse/viewer/a.h", '#include "collapse/format/b.h"', "collapse/format is a higher folder"),
    ("pmp/unwind/a.h", '#include "pmp/arch/x86_64/b.h"', "is private to pmp/arch"),
    ("pmp/sample/a.h", "#include <libunwind.h>", "only pmp/unwind may use libunwind"),
    ("pmp/unwind/a.h", "#include <dwarf.h>", "only pmp/symbol may use libdwarf"),
    ("pmp/sample/a.h", "#include <sys/ptrace.h>", "only pmp/trace and pmp/arch may use ptrace"),
    ("collapse/base/a.h", "#include <gelf.h>", "only pmp may use libelf"),
    ("pmp/trace/a.h", "#include <sys/user.h>", "sys/user.h is specific to x86-64"),
    ("collapse/base/a.h", "#ifdef __x86_64__", "__x86_64__ is specific"),
    ("pmp/trace/a.h", "struct user_regs_struct user;", "user_regs_struct is specific"),
    ("pmp/trace/a.h", "ptrace(PTRACE_GETREGS, tid);", "PTRACE_GETREGS is specific"),
    ("pmp/trace/a.h", "ptrace(PTRACE_POKEUSER, tid);", "PTRACE_POKEUSER is specific"),
    ("pmp/trace/a.h", "return user->orig_rax;", "orig_rax is specific"),
    ("pmp/unwind/a.h", "context.gregs[REG_RIP]", "REG_RIP is specific"),
    ("pmp/unwind/a.h", "user.r12", "r12 is specific"),
    ("pmp/hang/a.h", "user.fs_base", "fs_base is specific"),
    ("pmp/hang/a.h", 'asm("mov %%rsp, %0" : "=r"(sp));', "%rsp is specific"),
    ("pmp/hang/a.h", "case SYS_futex:", "SYS_futex is the number of a target's call"),
    ("pmp/hang/a.h", "number == __NR_open", "__NR_open is the number of a target's call"),
    ("pmp/hang/a.h", "#ifdef SYS_open", "SYS_open is the number of a target's call"),
    ("pmp/hang/a.h", "is_syscall(SYS_read)", "SYS_read is the number of a target's call"),
    ("pmp/hang/a.h", "syscall(SYS_read, 0) == SYS_read", "SYS_read is the number of a target's"),
])
def test_what_is_refused_and_where(faults, path, text, complaint):
    fault, = faults({path: f'/* two\nlines */ char *url = "file://";\n{text}'})
    assert fault.startswith(f"{path}:3: ") and complaint in fault


def test_a_relative_include_is_followed(faults):
    assert faults({"pmp/proc/a.h": '#include "../cli/b.h"', "pmp/cli/b.h": ""}) == [
        "pmp/proc/a.h:1: includes pmp/cli/b.h, but pmp/cli is a higher folder"]


@pytest.mark.parametrize("folder", ["pmp/extras", "pmp/runtime/inner", "collapse"])
def test_a_folder_needs_a_place_in_the_order(faults, folder):
    fault, = faults({f"{folder}/a.h": ""})
    assert fault.startswith(f"{folder}: this folder has no place")


def test_calls_that_meet_again_are_no_circle(faults):
    assert faults({"pmp/cli/a.c": function("a", "b", "c"), "pmp/cli/b.c": function("b", "d"),
                   "pmp/cli/c.c": function("c", "d"), "pmp/proc/d.c": function("d", "d")}) == []


def test_each_circle_is_printed_with_its_symbols(faults):
    assert faults({
        "pmp/hang/a.c": function("a", "b1", "b2"),
        "pmp/hang/b.c": function("b1", "c") + function("b2"),
        "pmp/hang/c.c": function("c", "a"),
        "pmp/hang/outside.c": function("outside", "a"),
        "pmp/top/table.c": "void row(void); void (*table[])(void) = {row};",
        "pmp/top/row.c": "extern void (*table[])(void); void row(void) { table[0](); }",
    }) == [
        "pmp/top/row.c: a circle of calls:",
        "    pmp/top/row.c uses table of pmp/top/table.c",
        "    pmp/top/table.c uses row of pmp/top/row.c",
        "pmp/hang/a.c: a circle of calls:",
        "    pmp/hang/a.c uses b1, b2 of pmp/hang/b.c",
        "    pmp/hang/b.c uses c of pmp/hang/c.c",
        "    pmp/hang/c.c uses a of pmp/hang/a.c",
    ]


def test_static_functions_of_one_name_are_apart(faults):
    assert faults({"pmp/top/a.c": "static void own(void) {}" + function("a", "b"),
                   "pmp/top/b.c": function("b", "own")}) == []


def test_a_call_upward_needs_no_include_to_be_seen(faults):
    assert faults({"pmp/proc/a.c": function("a", "b"), "pmp/cli/b.c": function("b")}) == [
        "pmp/proc/a.c: uses b of pmp/cli/b.c, but pmp/cli is a higher folder"]


@pytest.mark.parametrize("symbol, library", [
    ("ptrace", "ptrace"), ("dwarf_child", "libdwarf"), ("_UPT_create", "libunwind")])
def test_a_library_needs_no_include_to_be_seen(faults, symbol, library):
    fault, = faults({"pmp/sample/a.c": function("a", symbol)})
    assert fault.startswith(f"pmp/sample/a.c: uses {symbol}, but") and fault.endswith(library)


def test_it_does_not_pass_what_it_could_not_read(faults):
    assert "holds no source files" in faults({})[0]
    assert "cannot read the symbols of pmp/cli/a.c" in faults({"pmp/cli/a.c": ""}, built=False)[0]
