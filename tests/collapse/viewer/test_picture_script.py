"""Zooming and searching in the picture."""
import pytest

from harness import pmp
from pages import HOSTILE, folded

pytestmark = pytest.mark.full

BOXES = """[...document.querySelectorAll('g')].filter((box) => box.getBoundingClientRect().width)
    .map((box) => [box.querySelector('text')?.textContent ?? '',
                   ...['x', 'width'].map((key) => +box.querySelector('rect').getAttribute(key))])"""
LONG_NAMES = [
    "std::map<int, long, std::less<int> >::lower_bound", "a::operator<< <std::traits<char> >",
    "<a::Queue as core::iter::Iterator>::next", "server::worker::run::{{closure}}",
    "org.example.shop.Basket.<init>", "example.org/shop/store.(*Basket).Add", "a<b->c>::d::e",
    "gen_server:handle_msg/6", "py::parse (json/decoder.py:12) x", "libjemalloc.so.2+0x39c30",
    "./build.sh --fast src/parser.c", "ééééé::🔥🔥🔥<🔥🔥🔥🔥>", "never<closed::function",
    "a_scope::a_function<éé>::with_a_member<🔥🔥>",
    "::a:::b`c`1.2:", "libc.so.6`__libc_start_call_main", "a))>::bcdefghijk::{lambda(int)#1}"]


def show(page, profile, **settings):
    pmp("collapse", profile, "-o", profile.with_suffix(".svg"))
    page.open(profile.with_suffix(".svg").as_uri(), settings)


def click(page, name):
    page.click(f"g:has(text:text-is('{name}')) rect")


def test_a_click_zooms(page, tmp_path):
    show(page, folded(tmp_path, "main;wide 970\nmain;thin;first 20\nmain;thin;second 10\n"))
    whole = page.evaluate(BOXES)
    assert "second" not in [label for label, *_ in whole] and not page.visible("#reset")
    click(page, "thin")
    assert page.evaluate(BOXES) == [["all", 12, 1175], ["main", 12, 1175], ["thin", 12, 1175],
                                    ["first", 12, 783], ["second", 796, 391]]
    page.click("#reset")
    assert page.evaluate(BOXES) == whole
    click(page, "wide")
    page.press("Escape")
    assert page.evaluate(BOXES) == whole


def test_a_tall_picture_opens_at_its_root(page, tmp_path):
    root = "document.querySelector('g').getBoundingClientRect()"
    show(page, folded(tmp_path, "main;wide 99\nmain" + ";deep" * 300 + " 1\n"))
    assert page.evaluate(f"{root}.top > innerHeight / 2 && {root}.bottom <= innerHeight")


def test_the_script_shortens_names_as_the_picture_does(page, tmp_path):
    for samples in range(20, 260, 40):
        columns = [f"c{i};{';'.join(LONG_NAMES)};x {samples + 7 * i}\n" for i in range(4)]
        show(page, folded(tmp_path, "".join(columns) + f"rest {1134 - 4 * samples}\n"))
        drawn = page.evaluate(BOXES)
        click(page, "all")
        assert page.evaluate(BOXES) == drawn


def test_a_search_counts_each_sample_once(page, tmp_path):
    show(page, folded(tmp_path, "main;Sort;sort;cmp 30\nmain;[futex] 10\nmain;f(x) 60\n"))
    page.press("Control+f")
    page.type("sort", 0)
    assert page.text("#matched") == "30.0% matched"
    assert page.evaluate("[...document.querySelectorAll('.match text')].map((t) => t.textContent)"
                         ) == ["Sort", "sort"]
    for search, answer in [("/^(cmp|f.x.)$/", "90.0% matched"), ("main", "100% matched"),
                           ("/(/", "Not a regular expression"), ("samples", "No match")]:
        page.fill("#search", search)
        assert page.text("#matched") == answer


def test_a_search_says_that_it_cannot_see_boxes_that_are_left_out(page, tmp_path):
    thin = "".join(f"f{i};find 1\n" for i in range(20_000))
    show(page, folded(tmp_path, "find 20000\n" + thin))
    page.fill("#search", "find")
    assert page.text("#matched") == "At least 50.0% matched"


def test_each_side_of_a_comparison_has_its_own_zoom_and_share(page, tmp_path):
    pmp("diff", folded(tmp_path, "a 10\ngone 90\n", "old"), folded(tmp_path, "a 3\nb 1\n", "new"),
        "-o", tmp_path / "diff.svg")
    page.open((tmp_path / "diff.svg").as_uri())
    page.fill("#search", "a")
    assert page.text("#matched") == "75.0% after, 10.0% before matched"
    click(page, "gone")
    assert [label for label, *_ in page.evaluate(BOXES)] == ["all", "a", "b", "all", "gone"]


def test_names_are_inert_and_fit_their_boxes(page, tmp_path):
    show(page, folded(tmp_path, "".join(f"main;{name.replace(';', '')} 5\n" for name in HOSTILE)))
    for _ in "as drawn", "as the script draws it":
        assert page.evaluate("document.querySelectorAll('g').length") == 2 + len(HOSTILE)
        assert page.evaluate("document.querySelectorAll('script, img, parsererror').length") == 1
        assert page.evaluate("""[...document.querySelectorAll('g text')].every(text =>
            text.getBBox().width < text.previousSibling.getBBox().width)""")
        click(page, "main")


def test_pasted_into_a_page_it_leaves_that_page_alone(page, tmp_path):
    svg = pmp("collapse", folded(tmp_path, "main;work 70\nmain;rest 30\n"), "-f", "svg").stdout
    (tmp_path / "host.html").write_text(
        f"<!doctype html><svg></svg><div id=host class=gone><input id=own></div>{svg}")
    page.open((tmp_path / "host.html").as_uri())
    assert page.evaluate("getComputedStyle(document.querySelector('#host')).display") == "block"
    page.click("#own")
    page.type("a/b", 0)
    assert page.value("#own") == "a/b"
    click(page, "work")
    assert [label for label, *_ in page.evaluate(BOXES)] == ["all", "main", "work"]


def test_as_an_image_it_shows_the_same_boxes(page, tmp_path):
    show(page, folded(tmp_path, "main;work 70\nmain;rest 30\n"))
    (tmp_path / "image.html").write_text("<body class=ready style=margin:0><img src=profile.svg>")
    boxes = dict(x=0, y=34, width=1200, height=90)
    with_script = page.pixels(boxes)
    page.open((tmp_path / "image.html").as_uri())
    # Firefox does not tell of requests for files.
    request = f"request: {(tmp_path / 'profile.svg').as_uri()}"
    assert page.incidents() == [request] * (page.name == "chromium")
    assert page.pixels(boxes) == with_script
