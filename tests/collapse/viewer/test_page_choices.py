"""That every part of the page follows a choice: the footer, the focus and the browser's history."""
import shlex

import pytest

from page_driver import amount
from pages import assert_same_as_report, folded, show
from timelines import MS, Timeline

pytestmark = pytest.mark.full

MATCH_COLOUR = [0xb7, 0x9c, 0xff]


@pytest.fixture
def build_with_execs(tmp_path):
    """make forks twelve times, and each child then runs the compiler."""
    timeline = Timeline().thread("make", 1, (200, "sleeping", ["main", "reap"], "wait4"),
                                 process="make", pid=1)
    for pid in range(10, 22):
        timeline.thread("make", pid, (1, "running", ["main", "spawn"]), process="make", pid=pid,
                        start_ns=pid * 50 * MS)
        timeline.thread("g++ it's", pid, (pid, "running", ["main", "lex"]), process="g++ it's",
                        pid=pid, start_ns=(pid * 50 + 10) * MS)
    return timeline.save(tmp_path / "build.json")


def test_the_footers_options_give_the_same_samples_or_say_that_none_can(page, build_with_execs):
    show(page, build_with_execs)
    page.click("#tracks-0 .lane-name")
    assert page.text("#flags") == r"--thread '^g\+\+ it'\''s$'"
    assert_same_as_report(page, build_with_execs, *shlex.split(page.text("#flags")))
    page.click("#tracks-0 .fold")
    page.click("#tracks-1 .lane-name")
    assert page.text("#flags") == "no options choose just these threads"
    page.press("Escape", "s")
    assert page.text("#flags") == "--show syscall,kernel"
    assert "[wait4]" in assert_same_as_report(page, build_with_execs, "--show", "syscall,kernel")


def test_the_chip_and_the_panel_name_what_is_shown(page, server):
    show(page, server)
    page.click_box("parse")
    page.press("w")
    assert page.boxes() == ["all", "work", "flush"]
    assert page.texts("#chips button") == ["zoom: work"]

    page.press("a", "t")
    page.click("#functions .name:text-is('parse')")
    page.press("w")
    assert page.text("#neighbours h2") == "join"
    assert page.text("#functions [aria-selected=true] .name") == "join"
    page.press("a", "/")
    page.type("flu", 0)
    page.press("Enter")
    assert page.text("#neighbours h2") == "flush"
    page.click("#neighbours .name:text-is('work')")
    assert page.text("#functions [aria-selected=true] .name") == "work"
    assert page.value("#search") == "" and page.focused() == "functions"


@pytest.mark.parametrize("fragment, row", [("#", 2), ("#invert=1", 1)])
def test_boxes_that_hide_a_match_are_marked(page, tmp_path, fragment, row):
    """The thin ones take the last tenth of the width, and their second half hide the match."""
    thin = "".join(f"main;f{i};{'needle' if i >= 2500 else 'hay'};g{i} 1\n" for i in range(5000))
    show(page, folded(tmp_path, "main;wide 45000\n" + thin), fragment=fragment)
    page.fill("#search", "needle")
    assert page.text("#matched").startswith("5.0% matched")
    marked = [page.colour_at(x, row) == MATCH_COLOUR for x in (0.5, 0.92, 0.97)]
    assert marked == [False, False, True]


def test_each_action_is_one_step_back(page, server):
    show(page, server)
    page.press("r", "/")
    page.type("par", 350)
    page.press("Enter", "i", "/")
    page.type("s", 0)
    page.press("Enter")
    page.drag("#cpu", 0.6, 0.8)
    seen = []
    for _ in range(5):
        page.back()
        seen.append(page.url().partition("#")[2])
    assert seen == ["state=running&invert=1&search=pars", "state=running&invert=1&search=par",
                    "state=running&search=par", "state=running", ""]


def test_the_keys_outlast_an_empty_choice(page, server):
    show(page, server, fragment="#time=0s..1s")
    page.press("w")
    assert page.focused() == "nothing"
    page.press("a", "ArrowDown")
    assert page.text("#tooltip h2") == "main"
    page.click("#chips button")
    assert page.focused() == "flame-scroller"


def test_typing_a_slice(page, server):
    show(page, server)
    for wrong in ("1s-2s", "-1s..2s"):
        page.fill("#time", wrong)
        page.press("Enter")
        assert "as in 2s..3s" in page.text("#time-error") and page.focused() == "time"
        page.press("Escape")
        assert page.value("#time") == "" and not page.visible("#time-error")
    page.fill("#time", "1s..2s")
    page.press("Enter", "r")
    assert page.text("#flags") == "--time 1s..2s --state running"
    assert amount(page.text("#chosen")) == 70


def test_blanks_around_a_search_do_not_count(page, server):
    show(page, server)
    for search, answer in (" parse ", "20.0% matched (60 samples)"), (" ", ""):
        page.fill("#search", search)
        assert page.text("#matched") == answer
