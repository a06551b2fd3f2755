"""One call chain, however it was built, gives the same frames, both running and blocked."""
import re

import pytest

from address_names import build_go, build_rust, record
from harness import PROTECTED, build, is_in_call, run, wait_until
from recording import wait_until_spinning

C_CHAIN = ("main", "chain_outer", "chain_middle", "chain_inlined", "chain_leaf")
C_START = "_start;__libc_start_main;__libc_start_call_main"
READ = r"(;read|;__libc_read|;sccp|;(__)?(internal_)?syscall_cancel\w*)+"
GO_START = r"runtime\.goexit;runtime\.main"


def check(processes, program, chain, start, running, blocked):
    """At least 99% of samples are `start`, `chain` and a leaf, in which nothing else may appear.

    `start`, `running` and `blocked` are patterns. Other samples must be marked, and still true.
    """
    for mode, leaf in [("run", running), ("block", blocked)]:
        # Go's scheduler would break into the loop, and its own stacks are not the subject here.
        target = processes.start(program, mode, env={"GODEBUG": "asyncpreemptoff=1"})
        if mode == "block":
            wait_until(lambda: is_in_call(target.pid, "read"), "the target reads")
        else:
            wait_until_spinning(target)
        stacks, _ = record(target, "--tid", target.pid, duration="0.25")
        target.kill()
        whole = ";".join([start, *map(re.escape, chain)]) + leaf
        right = {stack for stack in stacks if re.fullmatch(whole, ";".join(stack))}
        assert sum(stacks[stack] for stack in right) >= 0.99 * sum(stacks.values()) > 0, stacks
        for stack in stacks.keys() - right:
            assert stack[0] == "[truncated]" and any(
                good[len(good) - len(stack) + 1:] == stack[1:] for good in right), stack


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"),
    pytest.param("gcc", "-O2", marks=pytest.mark.arm64),
    ("gcc", "-static"),
    ("clang", "-fuse-ld=lld"),
    full("gcc", "-fno-omit-frame-pointer"),
    full("gcc", "-O0 -fomit-frame-pointer"),
    full("gcc", "-flto"),
    full("gcc", "-no-pie"),
    full("gcc", "-static-pie"),
    full("gcc", "-fuse-ld=gold"),
    full("gcc", "-fuse-ld=mold"),
    full("gcc", "-fuse-ld=lld -static"),
    full("gcc", "-fno-asynchronous-unwind-tables"),
    full("gcc", "-D_FORTIFY_SOURCE=2 -fno-plt " + PROTECTED),
    full("gcc", "-fomit-frame-pointer " + PROTECTED),
    full("clang", "-fomit-frame-pointer " + PROTECTED),
    full("clang", "-fno-omit-frame-pointer " + PROTECTED),
    full("clang", "-O0"),
    full("clang", "-O2"),
    full("clang", "-fno-omit-frame-pointer"),
    full("clang", "-flto -fuse-ld=lld"),
    full("clang", "-fuse-ld=mold -no-pie"),
])
def test_c(processes, compiler, flags):
    program = build("chain.c", *flags.split(), compiler=compiler)
    check(processes, program, C_CHAIN, C_START, ";chain_spin", READ)


@pytest.mark.parametrize("flags", ["-O2", "-static", full("-O0"), full("-O0 -static")])
def test_musl(processes, flags):
    program = build("chain.c", *flags.split(), compiler="musl-gcc")
    # musl's shared library names only what it exports, and its start-up code has no unwind data.
    unnamed = r"(libc\.so|ld-musl-\w+\.so\.1)\+0x\w+"
    check(processes, program, C_CHAIN, f"(_start;)?(libc_start_main_stage2|{unnamed})",
          ";chain_spin", f"(;{unnamed}|{READ})+")


@pytest.mark.full
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_a_shared_library(processes, tmp_path, linker):
    library = build("chain.c", "-shared", "-fPIC", f"-fuse-ld={linker}")
    run("gcc", library, "-o", tmp_path / "program")
    check(processes, tmp_path / "program", C_CHAIN, C_START, ";chain_spin", READ)


@pytest.mark.parametrize("compiler", ["g++", full("clang++")])
def test_cxx(processes, compiler):
    chain = ("main", "chain::outer", "chain::middle", "chain::Link<bool>::inlined",
             "(anonymous namespace)::leaf")
    check(processes, build("chain_cxx.cc", compiler=compiler), chain, C_START,
          re.escape(";(anonymous namespace)::Hidden::spin"), READ)


@pytest.mark.full
@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0", "-Cforce-frame-pointers")],
                         ids=["default", "v0"])
def test_rust(processes, tmp_path, flags):
    inlined = "<chain::Link>::inlined" if flags else "chain::Link::inlined"
    chain = ("chain::main", "chain::outer", "chain::middle", inlined, "chain::leaf")
    library = r"(;(?=[^;]*\b(std|core|alloc)::)[^;]*)*"
    check(processes, build_rust(tmp_path, *flags), chain, f"{C_START};main{library}",
          f"(;chain::count{library})?", library + READ)


@pytest.mark.full
@pytest.mark.parametrize("flags, link_flags",
                         [((), ""), ((), "-s -w"), (("-buildmode=pie",), "-s")],
                         ids=["default", "stripped", "stripped-pie"])
def test_go(processes, tmp_path, flags, link_flags):
    program = build_go(tmp_path, "chain.go", *flags, link_flags=link_flags)
    chain = ("main.main", "main.outer", "main.middle", "main.inlined", "main.leaf")
    check(processes, program, chain, GO_START, "", r"(;[\w/]*(syscall|linux)\.\w+)+")


@pytest.mark.full
def test_go_calling_c(processes, tmp_path):
    through_cgo = (r";main\._Cfunc_chain_middle;runtime\.cgocall;runtime\.asmcgocall"
                   r"(;_cgo_\w+_Cfunc_chain_middle)?")
    # Go's stack is another than C's, so the walk may end between the two if it says so.
    start = rf"({GO_START};main\.main;main\.outer{through_cgo}|\[truncated\];runtime\.asmcgocall)"
    check(processes, build_go(tmp_path, "chain_cgo.go"), ("chain_middle", "chain_leaf"), start, "",
          READ)
