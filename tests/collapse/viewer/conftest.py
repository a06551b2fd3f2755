import pytest

from page_driver import Browser
from timelines import MS, Timeline

FUTEX = ("futex_wait", "libc.so.6", "futex.h", 57)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    with Browser(request.param) as started:
        yield started


@pytest.fixture
def page(browser):
    """No test may cause a console message, a dialog or a request."""
    yield browser
    assert browser.incidents() == []


@pytest.fixture
def server(tmp_path):
    """Two seconds: main loads and then waits; a worker parses, writes and waits."""
    parse = [("work", "server", "work.c", 5), ("parse", "server", "src/json.c", 212)]
    timeline = Timeline("./server --fast", ticks=200, missedTicks=3, lost=2, filtered=7)
    timeline.thread("main", 100, (100, "running", ["main", "load"]),
                    (100, "sleeping", ["main", "join", FUTEX], "futex"))
    timeline.thread("worker", 101, (45, "running", parse),
                    (15, "running", [parse[0], ("parse", "server", "src/json.c", 300)]),
                    (10, "running", ["[truncated]", "load"]),
                    (30, "disk", ["work", "flush"], "fsync"), start_ns=1000 * MS)
    return timeline.save(tmp_path / "server.json")
