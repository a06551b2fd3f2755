"""What the page calls functions, processes and itself."""
import pytest

from harness import pmp
from pages import folded, show
from recording import record
from timelines import Timeline

pytestmark = pytest.mark.full

PAIR = "std::pair<std::__cxx11::basic_string<char, std::char_traits<char> > const, long>"
TREE = f"std::_Rb_tree<{PAIR}, std::_Select1st<{PAIR} >, std::allocator<{PAIR} > >"
CALLER, LEAF = f"{TREE}::_M_emplace_hint_unique<{PAIR} const&>", f"{TREE}::lower_bound"
NARROW = dict(viewport=dict(width=1024, height=700))


def own_names_in_sight(page, selector):
    return page.evaluate(f"""[...document.querySelectorAll('{selector} .own')].filter((own) =>
        own.scrollWidth <= own.clientWidth &&
        own.getBoundingClientRect().right <= own.parentNode.getBoundingClientRect().right + 1
        ).map((own) => own.textContent)""")


def test_a_functions_own_name_always_shows(page, tmp_path):
    stack = [(name, "shop", "tree.h", 7) for name in ("main", CALLER, LEAF)]
    timeline = Timeline().thread("t", 1, (30, "running", stack), (70, "sleeping", stack[:1]))
    show(page, timeline.save(tmp_path / "map.json"), **NARROW)
    assert page.boxes()[2:] == ["…_Rb_tree<…>::_M_emplace_hint_unique<…>",
                                "std::_Rb_tree<…>::lower_bound"]
    page.hover_box("std::_Rb_tree<…>::lower_bound")
    assert page.text("#tooltip h2").endswith("::lower_bound")
    page.hover("#tracks-0 canvas", 0.1)
    assert page.texts("#tooltip .name")[0] == "std::_Rb_tree<…>::lower_bound  tree.h:7"
    page.click_box("std::_Rb_tree<…>::lower_bound")
    assert page.texts("#chips button") == ["zoom: …_Rb_tree<…>::lower_bound"]

    page.press("t")
    assert own_names_in_sight(page, "#functions") == ["lower_bound", "_M_emplace_hint_unique"]
    assert set(page.functions()) == {"main", CALLER, LEAF}
    page.click("#functions .own:text-is('lower_bound')")
    assert own_names_in_sight(page, "#neighbours") == ["_M_emplace_hint_unique"]
    assert page.text("#neighbours h2").endswith("::lower_bound")
    assert page.text("#neighbours p.name") == LEAF


def test_the_table_has_no_empty_column(page, server):
    show(page, server, fragment="#tab=table&time=0s..1s")
    assert page.texts("#columns button") == ["Self ▾", "Total", "Function"]


def test_a_column_that_has_no_room_has_no_heading(page, server):
    show(page, server, fragment="#tab=table", **NARROW)
    assert not page.visible("#columns .module") and not page.visible("#functions .module >> nth=0")


def test_a_compile_is_named_after_its_file(page, tmp_path):
    """Two files have one name, and one run of the compiler has none of the others' options."""
    script = f"""cd {tmp_path}; mkdir src tool
        for file in src/parser.c src/main.c tool/main.c lone.c; do
            mkfifo $file
            sleep 1 > $file &
            case $file in */*) gcc -I. -O2 -MMD -S $file ;; *) gcc -fsyntax-only $file ;; esac &
        done; wait"""
    record("-o", tmp_path / "build.html", "--", "sh", "-c", script)
    page.open((tmp_path / "build.html").as_uri())
    page.click("#tracks [role=option]:has-text('cc1'):has-text('×4') .fold")
    names = {track.split()[1] for track in page.tracks() if track.startswith("cc1 ")}
    assert names == {"×4", "parser.c", "src/main.c", "tool/main.c", "lone.c"}


def test_a_function_is_in_the_module_of_the_chosen_samples(page, tmp_path):
    timeline = Timeline()
    for pid, (program, samples) in enumerate([("make", 20), ("cc1", 30)], 1):
        timeline.thread(program, pid, (samples, "running", [("main", program, f"{program}.c", 1)]),
                        process=program, pid=pid)
    show(page, timeline.save(tmp_path / "build.json"))
    assert page.functions()["main"]["Module"] == page.text("#neighbours h2 + p") == "cc1, make"
    page.click("#tracks-1 .lane-name")
    assert page.functions()["main"]["Module"] == "cc1"
    assert page.text("#neighbours h2 + p") == "cc1 · cc1.c"


def test_the_panel_gives_the_line_of_a_wait(page, tmp_path):
    read = ("read", "libc.so.6", "read.c", 26)
    timeline = Timeline().thread(
        "t", 1, (30, "sleeping", [("serve", "app", "serve.c", 41), read], "read"),
        (10, "sleeping", [("serve", "app", "serve.c", 58), read], "read"),
        (60, "running", [("serve", "app", "serve.c", 50)]))
    show(page, timeline.save(tmp_path / "waits.json"), fragment="#state=waiting&tab=table")
    assert page.text("#neighbours h2") == "serve"
    rows = page.texts("#neighbours section:has-text('Where it waits') .function")
    assert [row.split() for row in rows] == [["30", "75.0%", "serve.c:41"],
                                             ["10", "25.0%", "serve.c:58"]]


def test_the_title_and_the_export_are_named_after_their_files(page, tmp_path):
    html = tmp_path / "my run (2) & é+.html"
    pmp("collapse", folded(tmp_path, "main 1\n", "nightly"), "-o", html)
    page.open(html.as_uri())
    assert page.text("#command") == "nightly.folded"
    assert page.export_name() == "my run (2) & é+.folded"
    pmp("collapse", "-o", html, input="main 1\n")
    page.open(html.as_uri())
    assert page.text("#command") == "my run (2) & é+"
