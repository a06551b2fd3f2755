"""Lock waits, stalls and command lines on the page, from live programs."""
import pytest

from page_driver import amount
from recording import record
from stalling import Stalling, record_stall

pytestmark = pytest.mark.full


def test_one_click_goes_from_a_waiter_to_its_holder(processes, tmp_path, page):
    target, path = Stalling(processes, "mutex", 1500), tmp_path / "run.html"
    record_stall(processes, target.pid, path, target.stall)
    page.open(path.as_uri())
    assert "8 worker threads waited for mutex table_lock" in page.text(".stall .waiters")
    assert "waiting for a lock" in page.text("#legend")
    (lock_red, lock_green, _), (idle_red, idle_green, _) = map(page.colour_of_box,
                                                               ("look_up", "usleep"))
    assert lock_red > lock_green and idle_red < idle_green

    def assert_shows(function, threads):
        functions = page.functions()
        assert amount(functions[function]["Total"]) > 0.95 * amount(page.text("#chosen"))
        assert threads in page.texts("#chips button")
        page.press("Escape", "Escape")
    page.click(".mark")
    assert_shows("look_up", "8 threads")
    page.click(".stall .holder")
    assert_shows("flush_to_disk", "stalls")
    waiter = "#tracks [role=option] >> nth=1 >> canvas"
    page.hover(waiter, 0.5)
    assert f"mutex table_lock, held by stalls {target.pid}" in page.text("#tooltip")
    page.click(waiter)
    assert_shows("flush_to_disk", "stalls")


def test_tracks_say_what_tells_processes_apart(tmp_path, page):
    hostile = "<img/src=x/onerror=alert(1)>"
    record("-o", tmp_path / "run.html", "--", "sh", "-c",
           f"for f in slow.c '{hostile}'; do perl -e 'sleep 1' $f & done; wait")
    page.open((tmp_path / "run.html").as_uri())
    assert {"perl slow.c", f"perl {hostile}"} <= {row[0] for row in page.rows("#tracks")}
    assert not page.visible("#stalls")
