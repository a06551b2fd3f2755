"""At every instruction, a stack is the true one or a marked inner part of it."""
import itertools

import pytest

from harness import BUILD, PROTECTED, build, run

NO_TABLES = ("-g0", "-fno-asynchronous-unwind-tables")
BUILDS = [(compiler, "-static", level, pointers, *tables) for compiler, level, pointers, tables in
          itertools.product(["gcc", "clang", "musl-gcc"], ["-O0", "-O2"],
                            ["-fomit-frame-pointer", "-fno-omit-frame-pointer"], [(), NO_TABLES])]


def step_through(compiler, *flags, generates_code):
    program = build("stacks/stepped.c", *flags, compiler=compiler)
    stepper = BUILD / "unit/support/stepper"
    *wrong, last = run(stepper, program, *["jit"] * generates_code).splitlines()
    totals = dict(zip(last.split()[::2], map(int, last.split()[1::2])))
    assert not wrong and not totals["wrong"]
    # musl's stacks start at the function that calls main, which its entry point has jumped to.
    assert totals["omitted"] <= (compiler == "musl-gcc")
    return totals["whole"] / (totals["whole"] + totals["marked"])


@pytest.mark.parametrize("how", BUILDS, ids=" ".join)
def test_with_generated_code(how):
    assert step_through(*how, generates_code=True) > 0.8


def test_generated_code_that_points_the_frame_pointer_at_stale_words():
    step_through("clang", "-static", "-Os", "-fstack-protector-all", *NO_TABLES,
                 generates_code=True)


@pytest.mark.parametrize("compiler, tables", [
    ("gcc", ()), pytest.param("gcc", NO_TABLES, marks=pytest.mark.arm64), ("clang", ()),
    ("clang", NO_TABLES)], ids=str)
def test_with_branch_protection(compiler, tables):
    assert step_through(compiler, "-static", PROTECTED, *tables, generates_code=True) > 0.8


def test_with_tables_nearly_all_are_whole_from_the_loader_on():
    assert step_through("gcc", generates_code=False) > 0.999
