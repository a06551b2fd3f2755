"""The flame graph picture, and what can be checked of the page without a browser."""
import json
import re
from xml.etree import ElementTree

import pytest

from harness import pmp
from timelines import Timeline

SVG = "{http://www.w3.org/2000/svg}"


def boxes_of(svg):
    found = []
    for group in ElementTree.fromstring(svg).iter(SVG + "g"):
        title, rect = group.findtext(SVG + "title"), group.find(SVG + "rect").attrib
        name, weight = re.match(r"(.*) \(([\d.]+) \w+, [\d.]+%\)", title).groups()
        red, _, blue = bytes.fromhex(rect["fill"][1:])
        found.append({"name": name, "weight": float(weight), "title": title, "tint": red - blue,
                      "label": group.findtext(SVG + "text"),
                      **{key: float(rect[key]) for key in ("x", "y", "width")}})
    return found


def picture(folded, *options):
    svg = pmp("collapse", "-f", "svg", *options, input=folded).stdout
    return {box["name"]: box for box in boxes_of(svg)}


def test_boxes_stand_on_their_callers_and_are_as_wide_as_their_share():
    boxes = picture("main;b 10\nmain;b2 25\nmain;b;c 40\nmain 25\n")
    assert {name: box["weight"] for name, box in boxes.items()} == {
        "all": 100, "main": 100, "b": 50, "b2": 25, "c": 40}
    whole = boxes["all"]["width"] + 1
    for box in boxes.values():
        assert box["width"] + 1 == pytest.approx(whole * box["weight"] / 100)
    assert boxes["c"]["x"] == boxes["b"]["x"] == boxes["main"]["x"]
    assert boxes["b2"]["x"] == pytest.approx(boxes["b"]["x"] + whole / 2)
    assert boxes["all"]["y"] > boxes["main"]["y"] > boxes["b"]["y"] == boxes["b2"]["y"]
    assert boxes["b"]["title"] == "b (50 samples, 50.00%)"


def test_names_stay_text_and_are_cut_between_characters():
    names = ["</text><script>alert(1)</script>", "a &amp b ]]>", "é🔥<" * 200]
    boxes = picture("".join(f"{name} 5\n" for name in names))
    assert set(boxes) == {"all", *names}
    label = boxes[names[2]]["label"]
    head, tail = label.split("…")
    assert 20 < len(label) < 70 and names[2].startswith(head) and names[2].endswith(tail)


def test_a_box_of_namesakes_names_neither_module(tmp_path):
    timeline = Timeline().thread("t", 1, (5, "running", [("init", "a.so", "a.c", 1)]),
                                 (5, "running", [("init", "b.so", "b.c", 1)]))
    svg = pmp("collapse", "-f", "svg", timeline.save(tmp_path / "namesakes.json")).stdout
    assert boxes_of(svg)[1]["title"] == "init (10 samples, 100.00%)\n100% running"


def test_boxes_too_thin_to_see_are_left_out_but_counted():
    boxes = picture("main;wide 1000000\n" + "".join(f"main;f{i} 1\n" for i in range(5000)))
    assert set(boxes) == {"all", "main", "wide"} and boxes["main"]["weight"] == 1005000


def test_a_very_deep_stack_and_an_empty_profile():
    svg = pmp("collapse", "-f", "svg", input="f;" * 20_000 + "g 1\n").stdout
    assert len(boxes_of(svg)) == 20_002
    assert picture("main 1\n", "--focus", "absent") == {}


def test_running_is_warm_and_waiting_is_cool(tmp_path):
    timeline = Timeline().thread("t", 1, (30, "running", ["main", ("work", "app", "work.c", 3)]),
                                 (10, "sleeping", ["main", "rest"]), (5, "running", []))
    svg = pmp("collapse", "-f", "svg", timeline.save(tmp_path / "states.json")).stdout
    boxes = {box["name"]: box for box in boxes_of(svg)}
    assert boxes["work"]["tint"] > 50 and boxes["rest"]["tint"] < -50
    assert boxes["work"]["title"].split("\n")[1:] == ["100% running", "app", "work.c"]
    assert "75% running" in boxes["main"]["title"] and boxes["[no stack]"]["weight"] == 5


def test_a_comparison_colours_both_sides(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    before.write_text("grew 100\ngone 500\nsame 400\n")
    after.write_text("grew 1000\nsame 820\nnew 180\n")
    boxes = boxes_of(pmp("diff", before, after, "-f", "svg").stdout)
    trends = [(box["name"], box["weight"], round(box["tint"] / 160)) for box in boxes]
    assert trends == [("all", 2000, 0), ("grew", 1000, 1), ("same", 820, 0), ("new", 180, 1),
                      ("all", 1000, 0), ("gone", 500, -1), ("same", 400, 0), ("grew", 100, 1)]
    assert boxes[2]["title"].endswith("40.00% before, 41.00% after: within sampling error")


def test_a_comparison_names_a_program_that_has_moved(tmp_path):
    for side in "old", "new":
        (tmp_path / side).write_text(f"app 1 cycles:\n\t10 work (/{side}/app)\n\n")
    boxes = boxes_of(pmp("diff", tmp_path / "old", tmp_path / "new", "-f", "svg").stdout)
    assert [box["title"].split("\n")[-1] for box in boxes if box["name"] == "work"] == ["app"] * 2


def test_a_long_command_keeps_its_program_in_the_title(tmp_path):
    command = "perl -MData::Dumper " + "/srv/nightly-import.pl " * 9
    profile = Timeline(command).thread("t", 1, (5, "running", ["main"])).save(tmp_path / "p.json")
    assert ">perl -MData::Dumper /srv" in pmp("collapse", profile, "-f", "svg").stdout


@pytest.mark.parametrize("form", ["html", "svg"])
def test_a_comparison_can_leave_out_command_lines(tmp_path, form):
    timeline = Timeline("db --password=hunter2").thread("t", 1, (5, "running", ["main"]))
    arguments = "diff", *[timeline.save(tmp_path / "p.json")] * 2, "-f", form
    assert "hunter2" in pmp(*arguments).stdout
    assert "hunter2" not in pmp(*arguments, "--no-commands").stdout


@pytest.mark.parametrize("command", ["collapse", "diff"])
def test_a_name_cannot_end_the_pages_data(tmp_path, command):
    name = "</script><!--<script>"
    timeline = Timeline(name).thread(name, 1, (1, "running", [name]), process=name)
    profile = timeline.thread("b", 2, (2, "sleeping", ["f"], "poll")).save(tmp_path / "p.json")
    html = pmp(command, *[profile] * (1 + (command == "diff")), "-f", "html").stdout
    assert html.count("</script") == html.count("<script") == 2 and "<!--" not in html
    data = json.loads(re.search(r'id="data">(.*?)</script>', html)[1])
    assert data["info"]["command"] == name and name in data["strings"]
    assert not re.search(r'(src|href)="(?!data:)', html)
