"""The parts of running, cpu and queued, in saved profiles."""
import json
import re

import pytest

from example_profiles import report
from harness import pmp
from timelines import Timeline, crowded_machine

ALL = {"cpu": 42, "unknown": 3, "queued": 75}


@pytest.fixture
def crowded(tmp_path):
    return crowded_machine(tmp_path / "crowded.json")


def parts(*arguments, **options):
    running = report(*arguments, **options)["states"]["running"]
    found = {name: part["samples"] for name, part in running["parts"].items()}
    assert sum(found.values()) == running["samples"]
    return found


def test_a_queued_sleeper_is_not_the_hottest_function(crowded):
    text = pmp("report", crowded, "-n", 1).stdout
    assert "\nRunning: 120 samples (60.0%)\n" in text
    title_and_top = r"^(.*): (\d+) samples.*\n\n.*by self\n.* [0-9a-f]{8}  (\w+)"
    assert re.findall(title_and_top, text, re.M) == [
        ("On a CPU", "42", "parse"), ("On a CPU or queued, not known which", "3", "hash"),
        ("Queued for a CPU", "75", "heartbeat"), ("Waiting", "80", "heartbeat")]
    states = report(crowded)["states"]
    assert list(states) == ["running", "waiting"] and parts(crowded) == ALL
    assert states["running"]["functions"][0]["name"] == "clock_nanosleep"


def test_choosing_a_part_says_what_was_unknown(crowded):
    for state, samples, warns in (("cpu", 42, True), ("queued,sleeping", 155, True),
                                  ("running", 120, False), ("cpu,running", 120, False)):
        done = pmp("report", crowded, "--json", "--state", state)
        assert json.loads(done.stdout)["samples"] == samples
        assert ("not known to be cpu or queued (3)" in done.stderr) == warns


@pytest.mark.parametrize("name", ["copy.json", "copy.pb.gz"])
def test_these_formats_keep_the_parts(crowded, tmp_path, name):
    pmp("collapse", crowded, "-o", tmp_path / name)
    assert parts(tmp_path / name) == ALL
    assert report(tmp_path / name, "--state", "running")["samples"] == 120


def test_the_firefox_profilers_own_tables_keep_them(crowded):
    document = json.loads(pmp("collapse", crowded, "-f", "firefox").stdout)
    assert document.pop("pmp")["version"] == 1
    running = document["meta"]["categories"][1]
    assert (running["name"], running["subcategories"]) == ("Running", ["Other", "cpu", "queued"])
    assert parts(input=json.dumps(document)) == ALL


@pytest.mark.parametrize("form", ["folded", "speedscope"])
def test_labels_keep_only_what_was_queued(crowded, tmp_path, form):
    path = tmp_path / f"copy.{form}"
    pmp("collapse", crowded, "--show", "wait,state", "-o", path)
    assert parts(path) == {"unknown": 45, "queued": 75}
    assert "also an input" in pmp("collapse", path, "-s", "-o", path, status=2).stderr


def test_the_labels(crowded):
    for labels, lines in {
        "state": ["work;parse;[running] 50"],
        "wait": ["work;parse 30", "work;parse;[queued] 20"],
        "state,wait": ["work;parse;[queued];[running] 20", "work;parse;[running] 30"],
    }.items():
        text = pmp("collapse", crowded, "--focus", "parse", "--show", labels).stdout
        assert text.splitlines() == lines
        assert pmp("collapse", "--show", labels, input=text).stdout == text
    done = pmp("collapse", "--state", "running", input="a;[queued] 2\nb 3\nc;[queued];[disk] 1\n")
    assert done.stdout == "a 2\n" and "whose state is not known (3)" in done.stderr


def test_merging_with_profiles_that_have_no_parts(crowded, tmp_path):
    old = Timeline().thread("main", 1, (7, "running", ["main"])).save(tmp_path / "old.json")
    assert "parts" not in report(old)["states"]["running"]
    assert parts(old, crowded) == parts(crowded, old) == {**ALL, "unknown": 10}
    assert "old.json" in pmp("report", crowded, old, "--state=cpu", status=1).stderr
    assert "--show wait" in pmp("report", crowded, "-", "--show=wait", status=1,
                                input="main;[running] 5\n").stderr
    assert report(crowded, "-", "--state", "cpu", input="poll;[sleeping] 5\n")["samples"] == 42
    for before, has_parts in (crowded, "true"), (old, "false"):
        assert f'"hasParts":{has_parts}' in pmp("diff", before, crowded, "-f", "html").stdout


def test_the_picture_gives_queued_time_a_colour(crowded):
    picture = pmp("collapse", crowded, "-f", "svg").stdout
    key = re.search(r'fill="#(\w+)"/><text[^>]*>mostly queued', picture)[1]
    fills = dict(re.findall(r'<title>(\w+) [^<]*</title><rect[^>]*fill="#(\w+)"', picture))
    assert {name for name, fill in fills.items()
            if all(abs(a - b) < 30 for a, b in zip(bytes.fromhex(fill), bytes.fromhex(key)))} == {
        "heartbeat", "clock_nanosleep"}
    assert "100% running\n60% on a CPU\n40% queued for a CPU" in picture
