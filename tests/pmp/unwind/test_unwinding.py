"""Unusual stacks, running and blocked, with and without unwind tables."""
import re

import pytest

from harness import CPU, EPOLL_WAIT, PMP, assert_unharmed, build, count_with, run
from recording import MODES, record, wait_until_asleep, wait_until_spinning

ACTIVITIES = pytest.mark.parametrize("activity", ["run", "block"])
NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables")
BUILDS = {
    "plain": ("gcc",),
    "frame-pointers": ("gcc", "-fno-omit-frame-pointer"),
    "no-tables": ("gcc", "-fno-omit-frame-pointer", *NO_TABLES),
    "musl": ("musl-gcc",),
}
CHAINS = {
    "in_handler": ("main", "in_handler", "interrupted", "*", "handler", "leaf"),
    "on_alternate_stack": ("main", "on_alternate_stack", "in_handler", "interrupted", "*",
                           "handler", "leaf"),
    "wide": ("main", "wide", "megabyte", "megabyte", "megabyte", "leaf"),
    "variable": ("main", "variable", "leaf"),
    "pushes_arguments": ("main", "pushes_arguments", "takes_eight", "leaf"),
    "ends_in_a_call": ("main", "ends_in_a_call", "never_returns", "leaf"),
}


def start(processes, program, shape, activity):
    target = processes.start(program, shape, activity)
    if activity == "block":
        wait_until_asleep(target, 1)
    else:
        wait_until_spinning(target)
    return target


def sample(processes, program, shape, activity, *options):
    target = start(processes, program, shape, activity)
    done = record("-p", target.pid, "-d", 0.1, "-F", 300, *options)
    assert_unharmed(target)
    return done


def assert_chain(done, chain):
    """Every stack is whole and holds the chain, in which * stands for one frame."""
    pattern = re.compile(";" + ";".join("[^;]+" if f == "*" else f for f in chain) + "(;|$)")
    right = done.count(lambda s: s[0] != "[truncated]" and pattern.search(";".join(s)))
    assert right == done.samples > 0, done.stdout + done.stderr


@ACTIVITIES
@pytest.mark.parametrize("variant", BUILDS)
@pytest.mark.parametrize("shape", CHAINS)
def test_shapes(processes, shape, variant, activity):
    compiler, *flags = BUILDS[variant]
    program = build("stacks/shapes.c", *flags, compiler=compiler)
    done = sample(processes, program, shape, activity)
    assert_chain(done, CHAINS[shape])
    if activity == "block":
        assert done.stats["stops"] <= (shape == "variable")


@pytest.mark.parametrize("shape", CHAINS)
def test_shapes_under_stop_all(processes, shape):
    done = sample(processes, build("stacks/shapes.c"), shape, "run", "--stop-all")
    assert_chain(done, CHAINS[shape])


def test_a_timed_wait_is_marked_rather_than_disturbed(processes):
    done = sample(processes, build("stacks/shapes.c"), "variable_timed", "block", "--hide", "^_")
    assert done.stats["stops"] == 0 < done.samples
    # An inner frame may happen to have saved the register.
    assert set(done.stacks) <= {("[truncated]", "variable", "leaf", EPOLL_WAIT),
                                ("main", "variable_timed", "variable", "leaf", EPOLL_WAIT)}


@ACTIVITIES
def test_deep_recursion(processes, activity):
    program = build("stacks/shapes.c")
    done = sample(processes, program, "deep", activity)
    assert all(stack[0] == "[truncated]" and len(stack) == 1025 for stack in done.stacks)
    assert done.samples == done.ticks
    target = start(processes, program, "deep", activity)
    done = record("-p", target.pid, "-d", 0.5, "--max-depth", 20000)
    assert_chain(done, ("main", "deep", *["recurse"] * 10000, "leaf"))


@ACTIVITIES
def test_a_coroutine_starts_at_its_own_entry(processes, activity):
    done = sample(processes, build("stacks/shapes.c"), "coroutine", activity)
    assert {stack[1:3] for stack in done.stacks} == {("coroutine_body", "leaf")}
    assert done.stats["truncated"] == 0


@MODES
@pytest.mark.parametrize("flags", [(), ("-fuse-ld=lld",), ("-fuse-ld=mold",), ("-static",)])
@pytest.mark.parametrize("shape", ["vdso", "plt"])
def test_the_vdso_and_plt_stubs(processes, shape, flags, mode):
    target = start(processes, build("stacks/shapes.c", *flags), shape, "run")
    # A thread that waits in a page fault shows no frame pointer, which the vdso's tables need.
    done = record("-p", target.pid, "-d", 0.2, "-F", 2000, "--state", "running", "--show", "module",
                  *mode)
    assert_chain(done, ("shapes`main", f"shapes`{shape}"))
    if shape == "vdso":
        assert done.count(lambda stack: stack[-1].startswith("[vdso]")) > done.samples / 4


def without_search_table(program, copy):
    """Marks the table in .eh_frame_hdr as omitted."""
    offset = int(re.search(r"GNU_EH_FRAME +(0x\w+)", run("readelf", "-lW", program))[1], 16)
    data = bytearray(program.read_bytes())
    data[offset + 2:offset + 4] = b"\xff\xff"
    copy.write_bytes(data)
    copy.chmod(0o755)


@ACTIVITIES
@pytest.mark.parametrize("tables", ["no-header", "no-search-table", "debug-frame",
                                    "compressed", "side-file", "clang"])
def test_where_the_tables_are(processes, tmp_path, tables, activity):
    # Code that never returns, in a frame with no frame pointer, can be unwound only by its table.
    program = tmp_path / "shapes"
    if tables == "no-header":
        program = build("stacks/shapes.c", "-Wl,--no-eh-frame-hdr")
    elif tables == "no-search-table":
        without_search_table(build("stacks/shapes.c"), program)
    elif tables == "side-file":
        whole = build("stacks/shapes.c", "-fno-asynchronous-unwind-tables")
        run("objcopy", "--only-keep-debug", whole, tmp_path / "shapes.debug")
        run("objcopy", "-S", f"--add-gnu-debuglink={tmp_path}/shapes.debug", whole, program)
    else:
        program = build("stacks/shapes.c", "-fno-asynchronous-unwind-tables",
                        *["-gz"] * (tables == "compressed"),
                        compiler="clang" if tables == "clang" else "gcc")
    assert_chain(sample(processes, program, "ends_in_a_call", activity), CHAINS["ends_in_a_call"])


@ACTIVITIES
def test_no_tables_and_no_frame_pointers(processes, activity):
    program = build("stacks/shapes.c", *NO_TABLES)
    # Functions that return show their own frame size.
    assert_chain(sample(processes, program, "wide", activity), CHAINS["wide"])
    done = sample(processes, program, "ends_in_a_call", activity)
    if CPU == "aarch64":
        # There a prologue shows where the return address is saved.
        assert_chain(done, CHAINS["ends_in_a_call"])
    else:
        assert {stack[:3] for stack in done.stacks} == {("[truncated]", "never_returns", "leaf")}


@pytest.mark.timing
def test_opens_do_not_grow_with_samples(processes, tmp_path):
    target = start(processes, build("stacks/shapes.c"), "many_mappings", "run")

    def opens(duration):
        run("strace", "-f", "--seccomp-bpf", "-e", "trace=open,openat", "-o", tmp_path / "log", PMP,
            "-p", target.pid, "-d", duration, "-F", 500)
        # strace names a call twice if another process makes one meanwhile.
        return len(re.findall(r"open(at)?\(", (tmp_path / "log").read_text()))
    assert opens(1) <= opens(0.2) + 2


def test_stripped_code_merges_at_its_function(processes, tmp_path):
    program = build("stacks/shapes.c")
    run("strip", program, "-o", tmp_path / "bare")
    starts = {name: int(addr, 16) for addr, name in re.findall(r"(\w+) [tT] (\w+)\n",
                                                               run("nm", program))}
    done = sample(processes, tmp_path / "bare", "variable", "run")
    chain = [f"bare+{starts[name]:#x}" for name in CHAINS["variable"]]
    assert count_with(done.stacks, *chain) == done.samples > 0
