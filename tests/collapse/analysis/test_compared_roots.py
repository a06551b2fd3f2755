"""Whether the stacks of a comparison start with their processes."""
import json

import pytest

from harness import pmp
from page_driver import Browser
from timelines import Timeline


def run_of(tmp_path, *programs):
    timeline = Timeline()
    for pid, program in enumerate(programs, 1):
        stack = ["main", "wait" if program == "sh" else "work"]
        timeline.thread(program, pid, (100, "running", stack), process=program, pid=pid)
    return timeline.save(tmp_path / f"{'-'.join(programs)}.json")


def text_of(profile, *options):
    pmp("collapse", profile, "-o", profile.with_suffix(".folded"), *options)
    return profile.with_suffix(".folded")


def lines(*arguments):
    return pmp("diff", *arguments, "-f", "folded").stdout.splitlines()


def test_a_program_under_a_new_name_is_the_same_program(tmp_path):
    old, new = run_of(tmp_path, "sh", "old"), run_of(tmp_path, "sh", "new")
    assert lines(old, new) == ["main;wait 100 100", "main;work 100 100"]
    assert "old;main;work 100 0" in lines(old, new, "--show", "process")


def test_processes_stay_apart_if_one_side_has_them_all(tmp_path):
    assert lines(run_of(tmp_path, "cc"), run_of(tmp_path, "sh", "cc")) == [
        "cc;main;work 100 100", "sh;main;wait 0 100"]


@pytest.mark.parametrize("options", [[], ["--show", "none"]])
def test_a_recording_equals_its_own_folded_text(tmp_path, options):
    profile = run_of(tmp_path, "sh", "cc")
    text = text_of(profile, *options)
    for sides in (profile, text), (text, profile):
        assert [line.split()[1:] for line in lines(*sides)] == [["100", "100"]] * 2
        table = json.loads(pmp("diff", "--json", *sides).stdout)["functions"]
        assert {row["total"]["change"] for row in table} == {0}


def test_so_it_does_if_folded_text_spells_its_processes_otherwise(tmp_path):
    profile = run_of(tmp_path, "worker 1", "worker 2")
    assert lines(profile, text_of(profile)) == [f"worker_{n};main;work 100 100" for n in (1, 2)]


@pytest.mark.full
def test_the_page_shows_no_change_where_there_is_none(tmp_path):
    old = run_of(tmp_path, "sh", "old")
    with Browser() as page:
        for other in run_of(tmp_path, "sh", "new"), text_of(old):
            pmp("diff", old, other, "-o", tmp_path / "diff.html")
            page.open((tmp_path / "diff.html").as_uri())
            assert "work" in page.boxes()
            assert {tuple(page.colour_of_box(name)) for name in page.boxes()} == {(221, 223, 227)}
