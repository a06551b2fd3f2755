"""The interactive page, in each browser."""
import re

import pytest

from harness import build, parse_folded, pmp, wait_until
from languages import named
from page_driver import Browser, amount
from pages import HOSTILE, assert_same_as_report, column, folded, show
from servers import MariaDB
from timelines import MS, Timeline, crowded_machine

pytestmark = pytest.mark.full


def test_a_phase_or_a_thread_of_a_recording_has_the_numbers_of_report(page, tmp_path):
    profile, html = tmp_path / "run.json", tmp_path / "run.html"
    pmp("-F", 300, "-o", profile, "-o", html, "--", build("two_phases.c"))
    page.open(html.as_uri())
    assert_same_as_report(page, profile)

    page.drag("#cpu", 0.1, 0.3)
    table = assert_same_as_report(page, profile, "--time", page.value("#time"))
    assert "serial_phase" in table and "parallel_phase" not in table

    page.drag("#tracks-0 canvas", 0.85, 0.7)
    time = ["--time", page.value("#time")]
    table = assert_same_as_report(page, profile, *time)
    assert "parallel_phase" in table and "serial_phase" not in table

    page.click("#tracks .lane-name:has-text('green')")
    tid = re.search(r"green \(tid (\d+)\)", pmp("collapse", profile, "--show", "tid").stdout)[1]
    assert "main" not in assert_same_as_report(page, profile, *time, "--tid", tid)
    assert page.text("#flags") == f"--time {time[1]} --tid {tid}"

    page.click("#chips button >> nth=0")
    assert_same_as_report(page, profile, "--tid", tid)


@pytest.mark.parametrize("time", ["0.5s..1.2s", "..0.500000001s", "499999999ns..", "1.595..1605ms"])
def test_a_slice_cuts_runs_where_the_command_line_does(page, server, time):
    show(page, server)
    page.fill("#time", time)
    page.press("Enter")
    assert_same_as_report(page, server, "--time", time)


def test_a_slice_of_a_day_long_run_is_exact(page, tmp_path):
    interval = 10101011
    timeline = Timeline(interval_ns=interval).thread("idle", 1, (8_553_601, "sleeping", ["wait"]))
    profile = show(page, timeline.save(tmp_path / "day.json"))
    for sample in 1_234_567, 7_000_003, 8_553_599:
        for extra in 0, 1:
            page.fill("#time", f"..{sample * interval + extra}ns")
            page.press("Enter")
            assert amount(page.text("#chosen")) == sample + extra
    assert_same_as_report(page, profile, "--time", page.value("#time"))


def test_a_slice_can_be_adjusted_stretched_and_dropped(page, server):
    # Firefox's pointer is at whole pixels, so the quarters of the timeline must be too.
    show(page, server)
    spare = page.evaluate("document.querySelector('#cpu').clientWidth % 4")
    show(page, server, fragment="#time=0.5s..1s", viewport=dict(width=1300 - spare, height=800))
    page.drag("#cpu", 0.5, 0.75)
    assert page.value("#time") == "0.5s..1.5s"
    assert page.text("#cpu-note") == "mean 100%"
    page.press("z")
    page.drag("#cpu", 0.25, 0.5)
    assert page.value("#time") == "0.75s..1s"
    page.fill("#time", "soon")
    page.press("Enter")
    assert page.visible("#time[aria-invalid=true]") and amount(page.text("#chosen")) == 25
    page.click("#cpu")
    assert amount(page.text("#chosen")) == 300


def test_the_header_gives_the_accounts(page, server):
    show(page, server)
    assert page.text("#command") == "./server --fast"
    assert page.texts("#facts > *") == [
        "2 s", "300 samples", "2 threads", "200 ticks at 100.0 Hz", "3 missed", "2 lost",
        "7 samples filtered out", "10 samples truncated"]


def test_the_state_switch_and_system_calls(page, server):
    show(page, server)
    assert page.texts("#states small") == ["56.7%", "43.3%"]
    page.click("[value=running]")
    assert_same_as_report(page, server, "--state", "running")
    page.press("w")
    waiting = page.text("#flags").split()
    assert list(assert_same_as_report(page, server, *waiting))[:2] == ["join", "flush"]
    page.press("s")
    assert "[fsync]" in assert_same_as_report(page, server, *waiting, "--show", "syscall")
    page.drag("#cpu", 0.1, 0.2)
    assert page.text("#nothing") == "Of the 1 thread sampled here, none was waiting."


def test_cpu_and_queued_are_choices_where_the_profile_knows_them(page, tmp_path):
    profile = crowded_machine(tmp_path / "crowded.json")
    show(page, profile, fragment="#state=running&tab=table")
    assert page.texts("#states small") == ["60.0%", "21.0%", "37.5%", "40.0%"]
    assert page.texts("#legend span") == ["on a CPU", "on a CPU or queued", "queued", "sleeping"]
    assert page.texts("#functions .name")[:3] == ["parse", "hash", "clock_nanosleep"]
    for key, part, samples in ("o", "cpu", 42), ("q", "queued", 75):
        page.press(key)
        assert page.texts("#chosen b, #flags") == [f"{samples} samples", f"--state {part}"]
    assert page.export() == pmp("collapse", profile, "--state", "queued").stdout


def test_hovering_a_track_shows_the_stack_at_that_instant(page, server):
    show(page, server)
    page.hover("#tracks-0 canvas", 0.25)
    assert page.texts("#tooltip .name") == ["load  ", "main  "]
    page.hover("#tracks-0 canvas", 0.75)
    assert "sleeping in [futex]" in page.text("#tooltip")
    assert page.texts("#tooltip .name")[0] == "futex_wait  futex.h:57"
    page.hover("#tracks-1 canvas", 0.25)
    assert "no sample" in page.text("#tooltip")


def test_samples_without_a_length_can_be_hovered_over(page, tmp_path):
    script = tmp_path / "perf.txt"
    script.write_text("".join(f"app 7 {10 + i / 10:.6f}: cycles:\n\t 400 step{i} (/bin/app)\n\n"
                              for i in range(10)))
    show(page, script)
    page.hover("#tracks-0 canvas", 0.45)
    assert page.text("#tooltip .name").strip() == "step4"
    page.drag("#cpu", 0.25, 0.55)
    assert set(assert_same_as_report(page, script, "--time", page.value("#time"))) == {
        "step3", "step4", "step5"}


def test_flame_graph_tooltips_zoom_and_inversion(page, server):
    show(page, server)
    assert page.boxes()[:3] == ["all", "main", "work"]
    for _ in "plain", "inverted":
        page.hover_box("parse")
        details = dict(zip(page.texts("#tooltip dt"), page.texts("#tooltip dd")))
        assert details["Total"] == "60 samples, 20.0%" and details["Module"] == "server"
        assert details["Line"] == "json.c:212 75.0%\njson.c:300 25.0%"
        page.press("i")
    page.click_box("work")
    assert page.boxes() == ["all", "work", "parse", "flush"]
    page.click_box("all")
    page.press("i")
    assert page.boxes()[:5] == ["all", "load", "futex_wait", "parse", "flush"]
    page.click_box("load")
    assert page.boxes() == ["all", "load", "main", "[truncated]"]


def test_search_counts_each_sample_once(page, tmp_path):
    show(page, folded(tmp_path, "main;Sort;sort;cmp 30\nmain;[futex] 10\nmain;f(x) 60\n"))
    assert not page.visible("#timeline") and not page.visible("#states")
    for search, answer in [("sort", "30.0% matched (30 samples)"), ("[futex]", "10.0% matched"),
                           ("/^(cmp|f.x.)$/", "90.0% matched"), ("/(/", "Not a regular"),
                           ("absent", "No match"), ("f(", "60.0% matched")]:
        page.fill("#search", search)
        assert page.text("#matched").startswith(answer)
    assert list(page.functions()) == ["f(x)"]


def test_the_table_sorts_and_shows_callers_and_callees(page, tmp_path):
    profile = folded(tmp_path, "main;walk;walk;walk;leaf 5\nmain;walk 2\nmain;b;walk;b;walk;c 10\n")
    show(page, profile)
    assert list(assert_same_as_report(page, profile))[:3] == ["c", "leaf", "walk"]
    page.click("#columns .name")
    assert list(page.functions()) == ["b", "c", "leaf", "main", "walk"]
    page.click("#columns .name")
    assert list(page.functions()) == ["walk", "main", "leaf", "c", "b"]

    def neighbours(section):
        rows = page.texts(f"#neighbours section:has-text('{section}') .function")
        return [(row.split()[-1], amount(row.split()[0])) for row in rows]
    page.click("#functions .name:text-is('walk')")
    assert neighbours("Callers") == [("b", 10), ("main", 7), ("walk", 5)]
    assert dict(neighbours("Callees")) == {"b": 10, "c": 10, "walk": 5, "leaf": 5}
    page.click("#neighbours .name:text-is('leaf')")
    assert page.text("#neighbours h2") == "leaf" and neighbours("Callers") == [("walk", 5)]


def test_every_caller_can_be_reached(page, tmp_path):
    show(page, folded(tmp_path, "".join(f"f{i};malloc {i}\n" for i in range(1, 31))))
    page.press("t")
    page.click("#neighbours button:text-is('and 22 more…')")
    assert page.texts("#neighbours .name") == [f"f{i}" for i in range(30, 0, -1)]


def test_the_address_keeps_the_view(page, server):
    show(page, server)
    page.drag("#cpu", 0.4, 0.9)
    page.click("#tracks-1 .lane-name")
    page.fill("#search", "p&r #%")
    page.press("Enter", "r", "i", "d")
    before_zoom = page.boxes()
    page.click_box("parse")
    seen, address = (page.boxes(), page.text("#status")), page.url()
    page.back()
    assert page.boxes() == before_zoom != seen[0]
    page.open(address)
    assert (page.boxes(), page.text("#status")) == seen
    assert page.value("#search") == "p&r #%" and page.visible("html[data-theme=dark]")


def test_a_nonsense_address_shows_everything(page, server):
    show(page, server, fragment="#time=9..1&threads=7-99999999999&zoom=900&state=x&function=1e99%")
    assert amount(page.text("#chosen")) == 300 and page.boxes()[0] == "all"


def test_keys_alone_are_enough(page, server):
    show(page, server)
    page.press("ArrowDown", "ArrowRight")
    assert page.text("#tooltip h2") == "work"
    page.press("Enter")
    assert page.boxes() == ["all", "work", "parse", "flush"]
    page.press("ArrowDown", "c")
    assert page.text("#neighbours h2") == "parse"
    page.press("ArrowDown")
    assert page.text("#neighbours h2") == "flush"
    page.focus("#tracks")
    page.press("ArrowDown", "Enter")
    assert amount(page.text("#chosen")) == 100
    page.press("ArrowUp", "Space")
    assert page.texts("#chips button") == ["2 threads"]
    page.press("f", "Escape", "Escape")
    assert page.texts("#chips button") == [] and page.boxes()[:3] == ["all", "main", "work"]
    page.press("?")
    assert page.visible("#help")


def test_the_theme_follows_the_system(page, server):
    with Browser(page.name, "dark") as dark:
        for shown, colour in (page, "rgb(255, 255, 255)"), (dark, "rgb(21, 23, 28)"):
            show(shown, server)
            assert shown.evaluate("getComputedStyle(document.body).backgroundColor") == colour


def test_one_busy_thread_in_a_large_pool_is_one_click_away(page, tmp_path):
    timeline = Timeline().thread("main", 1, (100, "sleeping", ["accept_loop"]))
    for i in range(3000):
        run = (100, "running", ["query"]) if i == 1700 else (100, "sleeping", ["idle"])
        timeline.thread(f"conn-{i}", 1000 + i, run)
    show(page, timeline.save(tmp_path / "pool.json"))
    assert page.tracks() == ["conn-* ×3000", "conn-1700 2700", "main 1"]
    page.click("#tracks-1 .lane-name")
    assert page.boxes() == ["all", "query"]
    page.click("#tracks-2 .lane-name", "Control")
    assert page.text("#flags") == "--tid 1,2700"
    page.click("#tracks-0 .fold")
    page.click("#tracks-2 .lane-name")
    page.click("#tracks-5 .lane-name", "Shift")
    assert page.text("#flags") == "--tid 1000,1001,1002,1003"
    page.press("End", "Enter")
    assert page.boxes() == ["all", "accept_loop"] and len(page.texts("#tracks .lane")) < 20


def test_mariadbs_hot_query_is_one_click_away(page, processes, tmp_path):
    database = MariaDB(processes, tmp_path)
    for _ in range(30):
        database.connect()
    database.start_hot_query()
    pmp("-p", database.process.pid, "-d", 1, "-o", tmp_path / "db.html")
    page.open((tmp_path / "db.html").as_uri())
    query = "Item_func_benchmark::val_int"
    assert query not in page.boxes()
    page.click("#tracks .member >> nth=0")
    assert query in page.boxes()


def test_short_processes_are_grouped_by_program(page, tmp_path):
    timeline = Timeline().thread("make", 1, (2000, "sleeping", ["main", "reap"]), process="make")
    for i in range(2000):
        name = "sort" if i % 4 else "cc1"
        timeline.thread(name, 10 + i, (1, "running", ["main", "sort" if i % 2 else "lex"]),
                        process=name, pid=10 + i, start_ns=i * 10 * MS)
    profile = show(page, timeline.save(tmp_path / "build.json"))
    assert page.tracks() == ["sort ×1500", "cc1 ×500", "make 1"]
    assert page.boxes()[:4] == ["all", "make", "sort", "cc1"]
    assert_same_as_report(page, profile)
    page.click("#tracks-1 .lane-name")
    assert_same_as_report(page, profile, "--thread", "cc1")
    show(page, profile, "--show", "process")
    assert page.export() == pmp("collapse", profile).stdout


def test_a_renamed_thread_keeps_its_track(page, tmp_path):
    timeline = Timeline().thread("example", 7, (5, "running", ["start"]))
    timeline.thread("worker", 7, (20, "running", ["work"]), start_ns=50 * MS)
    timeline.thread("other", 8, (25, "running", ["rest"]))
    profile = show(page, timeline.save(tmp_path / "renamed.json"))
    assert page.tracks() == ["worker 7", "other 8"]
    page.click("#tracks-0 .lane-name")
    assert_same_as_report(page, profile, "--tid", 7)


def test_hostile_names_are_inert(page, tmp_path):
    timeline = Timeline(" ".join(HOSTILE))
    for tid, name in enumerate(HOSTILE, 1):
        timeline.thread(name, tid, (10, "sleeping", [(name, name, name, 1)], name), process=name)
    profile = show(page, timeline.save(tmp_path / "hostile.json"))
    assert page.text("#command") == " ".join(HOSTILE)
    assert [row[0] for row in page.rows("#tracks")] == HOSTILE
    assert set(assert_same_as_report(page, profile)) == set(HOSTILE)
    page.press("f", "s")
    for row, name in enumerate(HOSTILE):
        page.hover(f"#tracks-{row} canvas", 0.5)
        assert page.text("#tooltip h2") == f"{name} {row + 1}"
        page.click(f"#tracks-{row} .lane-name")
        page.hover_box(f"[{name}]")
        assert page.text("#tooltip h2") == f"[{name}]"
    assert page.evaluate("document.querySelectorAll('script, img').length") == 2


def test_the_policy_stops_requests_and_markup(page, server):
    show(page, server)
    assert page.evaluate("fetch('data:,text').then(() => 'fetched', () => 'refused')") == "refused"
    with pytest.raises(AssertionError, match="TrustedHTML|Sink type mismatch"):
        page.evaluate("document.body.innerHTML = '<b>'")
    seen = []

    def has_logged_both():
        seen.extend(page.incidents())
        return re.search("(?is)default-src.*trusted.?(types|html)", "".join(seen))
    wait_until(has_logged_both, "the browser has logged both refusals")


def test_export_follows_the_folded_rules(page, tmp_path):
    stacks = [["a;b", "worker 1"], ["a:b", "worker_1"], ["# c", " padded "], ["//d"], [""],
              ["a", "b"], ["a b"], ["a"], ["a0"], ["\U0001f525"], ["\uff21"], []]
    timeline = Timeline().thread("t", 1, *[(i, "running", s) for i, s in enumerate(stacks, 1)])
    profile = show(page, timeline.save(tmp_path / "names.json"))
    assert page.export() == pmp("collapse", profile).stdout
    assert parse_folded(page.export())["a:b", "worker_1"] == 3
    assert "[no stack]" in page.boxes()


def test_a_very_deep_stack(page, tmp_path):
    show(page, folded(tmp_path, "main;" + "odd;even;" * 25_000 + "bottom 3\nmain 1\n"))
    assert page.boxes()[:4] == ["all", "main", "odd", "even"]
    for _ in range(20):
        page.evaluate("void (document.getElementById('flame-scroller').scrollTop = 1e9)")
    assert page.boxes()[-1] == "bottom"
    page.fill("#search", "odd")
    page.press("Escape")
    assert page.boxes()[-1] == "bottom"
    page.press("i")
    assert page.boxes()[:3] == ["all", "bottom", "main"]
    assert column(page.functions(), "Total") == {"main": 4, "odd": 3, "even": 3, "bottom": 3}


@pytest.mark.parametrize("unit, weight, whole, half", [
    ("milliseconds", 2500.5, "2.5 s", "1.25 s"), ("bytes", 3 << 20, "3 MiB", "1.5 MiB"),
    ("cycles", 2 ** 52, "4,503,599,627,370,496 cycles", "2,251,799,813,685,248 cycles")])
def test_other_units(page, tmp_path, unit, weight, whole, half):
    timeline = Timeline(unit=unit).thread("t", 1, (100, "running", ["f"], None, weight))
    profile = show(page, timeline.save(tmp_path / "unit.json"))
    assert page.text("#chosen") == f"{whole} (100%)"
    page.fill("#time", "0.5s..")
    page.press("Enter")
    assert page.text("#chosen") == f"{half} (50.0%)"
    assert page.export() == pmp("collapse", profile, "--time", "0.5s..").stdout


def test_an_empty_profile_says_why(page, server):
    show(page, server, "--state", "stopped")
    assert page.text("#nothing") == "This profile has no samples: its filters dropped 307 samples."
    page.press("t", "f", "i", "ArrowDown")
    assert page.export() == ""


def test_a_damaged_page_says_so(page, server):
    show(page, server)
    html = server.with_suffix(".html")
    html.write_text(html.read_text().replace('"weight":"', '"weight":"AAAA'))
    page.open(html.as_uri())
    assert "the file may be damaged" in page.text("#failure")
    assert page.incidents()


def test_a_wait_inside_a_runtime_is_charged_to_its_innermost_frame(page, tmp_path):
    library = "/usr/lib/python3.11"
    stack = [("start_thread", "libc.so.6", "", 0),
             ("py::Thread._bootstrap", "", f"{library}/threading.py", 9),
             ("py::_worker", "", f"{library}/concurrent/futures/thread.py", 81),
             ("sem_wait", "libc.so.6", "", 0)]
    profile = Timeline().thread("pool", 1, (50, "sleeping", stack)).save(tmp_path / "pool.json")
    show(page, profile)
    assert column(assert_same_as_report(page, profile), "Waits here") == {"py::_worker": 50}


def test_a_comparison_shows_growth_and_shrinkage(page, tmp_path):
    before = folded(tmp_path, "main;grew 100\nmain;gone 500\nmain;same 400\n", "before")
    after = folded(tmp_path, "main;grew 1180\nmain;same 820\n", "after")
    pmp("diff", before, after, "-o", tmp_path / "diff.html")
    page.open((tmp_path / "diff.html").as_uri())

    def tint(name):
        red, _, blue = page.colour_of_box(name)
        return red - blue
    assert page.boxes() == ["all", "main", "grew", "same"]
    assert tint("grew") > 100
    page.hover_box("same")
    assert "+1.0 points, within sampling error" in page.text("#tooltip")
    page.press("b")
    assert page.boxes() == ["all", "main", "gone", "same", "grew"]
    assert tint("gone") < -100
    assert [(name, row["Self"]) for name, row in page.functions().items()][:3] == [
        ("gone", "50.0% → 0% −50.0"), ("grew", "10.0% → 59.0% +49.0"),
        ("same", "40.0% → 41.0% (+1.0)")]


def test_a_hundred_thousand_tasks(page, processes, tmp_path):
    target = named("go-debian").start(processes, "tasks", arguments=[100_000])
    pmp("-p", target.pid, "--tasks", "-d", 0.3, "-o", tmp_path / "tasks.html")
    page.open((tmp_path / "tasks.html").as_uri(), {})
    assert re.search(r"100,0\d\d tasks", page.text("header"))
    assert "main.leak" in page.text("#tracks")
