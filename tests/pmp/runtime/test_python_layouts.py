"""The table of CPython's layouts is what its script makes of each version's headers."""
import re

from harness import ROOT, run
from languages import each_runtime, rows

TABLE = ROOT / "pmp/runtime/python/layouts.inc"


def rows_of(table):
    return re.split(r"\n(?=\{)", table.read_text().strip())[1:]


@each_runtime("python")
def test_the_row_is_made_again(runtime, tmp_path):
    made = tmp_path / "layouts.inc"
    made.touch()
    run(ROOT / "scripts/add-python", "--table", made, runtime.tool("python3"))
    [row] = rows_of(made)
    assert row in rows_of(TABLE)


def test_each_row_has_a_runtime_that_tests_it():
    versions = {"python-3." + row[1:].replace(", true", "t,").split(",")[0]
                for row in rows_of(TABLE)}
    assert versions and versions <= {name for name, *_ in rows()}
