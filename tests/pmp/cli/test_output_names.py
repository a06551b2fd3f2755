"""No name for an output costs the user data, or gives a file that is not what its name says."""
import gzip
import json
import subprocess

import pytest

from harness import PMP, ROOT, pmp

SAVED = ROOT / "tests/compat/0.1.0/profiles"
FOLDED = "main;work 3\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refusal_to_record(folder, *options):
    said = pmp(*options, "--", "touch", "started", status=2).stderr
    assert not (folder / "started").exists()
    return said


@pytest.mark.parametrize("option", ["-o", "--stats"])
@pytest.mark.parametrize("exists", [False, True])
def test_one_file_cannot_be_two_outputs(tmp_path, option, exists):
    first = tmp_path / "a.json"
    (tmp_path / "link.json").symlink_to("a.json")
    (tmp_path / "here").symlink_to(".")
    names = ["a.json", "./a.json", first, "link.json", "here/a.json"]
    if exists:
        first.write_text("earlier")
        (tmp_path / "hard.json").hardlink_to(first)
        names.append("hard.json")
    for name in names:
        assert "are the same file" in refusal_to_record(tmp_path, "-o", "a.json", option, name)
    assert first.read_text() == "earlier" if exists else not first.exists()


@pytest.mark.parametrize("options", ["--stats out", "-o out -o -", "-o /dev/stdout --stats -"])
def test_redirected_standard_output_is_a_file_too(options):
    with open("out", "w") as out:
        done = subprocess.run([PMP, *options.split(), "--", "true"], stdout=out,
                              stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "are the same file" in done.stderr


def test_outputs_that_do_not_collide(tmp_path):
    (tmp_path / "other").mkdir()
    pmp("-o", "a.json", "-o", "other/a.json", "--", "true")
    pmp("-o", "/dev/null", "-o", "/dev/null", "--stats", "/dev/null", "--", "true")
    assert pmp("collapse", "-o", "-", "-o", "/dev/stdout", input=FOLDED).stdout == 2 * FOLDED


def test_a_suffix_may_be_in_any_case(tmp_path):
    pmp("collapse", "-o", "a.HTML", "-o", "b.Json.GZ", "-o", "c.SpeedScope.JSON", input=FOLDED)
    assert (tmp_path / "a.HTML").read_text().lower().startswith("<!doctype html")
    assert "threads" in json.loads(gzip.decompress((tmp_path / "b.Json.GZ").read_bytes()))
    assert "profiles" in json.loads((tmp_path / "c.SpeedScope.JSON").read_text())


@pytest.mark.parametrize("name", ["a.json.zst", "a.folded.XZ", "a.bz2", "a.lz4", "a.zip", "a.Z"])
def test_a_compression_that_pmp_lacks_is_refused(tmp_path, name):
    for options in (["-o", name], ["-f", "folded", "-o", name], ["--stats", name]):
        assert "end the name with .gz" in refusal_to_record(tmp_path, *options)
    pmp("collapse", "-o", name, input=FOLDED, status=2)
    assert not (tmp_path / name).exists()


def test_stats_are_compressed_if_their_name_says_so(tmp_path):
    pmp("--stats", "stats.json.gz", "--", "true")
    assert "ticks" in json.loads(gzip.decompress((tmp_path / "stats.json.gz").read_bytes()))


@pytest.mark.parametrize("command", [
    "collapse a.json --state running -o a.json",
    "collapse --state running -o ./a.json",
    "collapse a.json -f folded -o a.json",
    "collapse a.json plain.txt -o a.json",
    "collapse foreign.json -o foreign.json",
    "collapse states.txt -o states.txt",
    "collapse gdb.txt -o gdb.txt",
    "view a.json --state running -o a.json",
    "diff plain.txt states.txt -o states.txt",
])
def test_an_input_is_not_replaced_by_less(tmp_path, command):
    saved = (SAVED / "shop.json").read_text()
    files = {"a.json": saved, "plain.txt": FOLDED, "states.txt": "main;[running] 1\n",
             "foreign.json": json.dumps({**json.loads(saved), "pmp": None}),
             "gdb.txt": "Thread 1 (LWP 7):\n#0  0x0000000000401000 in main () at a.c:1\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with open("a.json") as stdin:
        assert "is also an input" in pmp(*command.split(), stdin=stdin, status=2).stderr
    assert {name: (tmp_path / name).read_text() for name in files} == files


@pytest.mark.parametrize("name", ["shop.folded", "shop.json", "shop.json.gz", "shop.pb.gz",
                                  "shop.speedscope.json"])
def test_a_file_can_be_added_to(tmp_path, name):
    def samples():
        return json.loads(pmp("report", "--json", name).stdout)["samples"]
    (tmp_path / name).write_bytes((SAVED / name).read_bytes())
    before = samples()
    pmp("collapse", name, SAVED / name, "-o", name)
    assert samples() == 2 * before
