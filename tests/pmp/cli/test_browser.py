"""Opening the page: BROWSER, xdg-open, no display, and sudo."""
import os
import signal

import pytest

from harness import pmp, wait_until

AWKWARD_NAME = "-a b;$(touch x)'%s.html"


@pytest.fixture
def view(tmp_path):
    """Runs `pmp view` with only these variables, and programs that note their arguments."""
    def program(name, then):
        path = tmp_path / name
        path.write_text(f'#!/bin/sh\nprintf "%s\\n" {name} "$@" >> {tmp_path}/calls\n{then}\n')
        path.chmod(0o755)
    program("xdg-open", "")
    program("browser", "")
    program("broken", "exit 3")
    program("lasting", f"echo $$ > {tmp_path}/pid; exec /bin/sleep 60")

    def run(**variables):
        (tmp_path / "calls").write_text("")
        sanitizers = {key: os.environ[key] for key in ("ASAN_OPTIONS", "UBSAN_OPTIONS")}
        done = pmp("view", f"--output={AWKWARD_NAME}", input="main 1\n", cwd=tmp_path, timeout=20,
                   env={"PATH": str(tmp_path), **sanitizers, **variables})
        assert f"wrote {tmp_path / AWKWARD_NAME};" in done.stderr
        calls = (tmp_path / "calls").read_text().replace(str(tmp_path / AWKWARD_NAME), "PAGE")
        return calls.split(), done.stderr
    return run


@pytest.mark.parametrize("variables, expected", [
    ({"DISPLAY": ":9"}, ["xdg-open", "PAGE"]),
    ({"WAYLAND_DISPLAY": "w", "BROWSER": ""}, ["xdg-open", "PAGE"]),
    ({"DISPLAY": ":9", "BROWSER": "browser"}, ["browser", "PAGE"]),
    ({"BROWSER": "browser --open=%s $HOME"}, ["browser", "--open=PAGE", "$HOME"]),
    ({"BROWSER": "absent: :broken:browser"}, ["broken", "PAGE", "browser", "PAGE"]),
    ({"DISPLAY": ":9", "BROWSER": "absent"}, ["xdg-open", "PAGE"]),
])
def test_the_page_reaches_the_browser_as_one_argument(view, variables, expected):
    calls, message = view(**variables)
    assert calls == expected and "opening it" in message


@pytest.mark.parametrize("variables, reason", [
    ({}, "there is no display"),
    ({"BROWSER": "absent"}, "cannot run absent: No such file"),
    ({"BROWSER": "broken"}, "broken ended with status 3"),
])
def test_without_a_browser_it_says_why(view, variables, reason):
    calls, message = view(**variables)
    assert "xdg-open" not in calls and f"open it in a browser ({reason}" in message


def test_sudo_starts_no_browser_as_root(view):
    calls, message = view(SUDO_UID="1000", DISPLAY=":9", BROWSER="browser")
    if os.geteuid() == 0:
        assert calls == [] and "would run as root" in message
    else:
        assert calls == ["browser", "PAGE"]


def test_it_does_not_wait_for_the_browser(view, tmp_path):
    view(BROWSER="lasting")
    noted = tmp_path / "pid"
    pid = int(wait_until(lambda: noted.exists() and noted.read_text(), "the browser starts"))
    session = os.getsid(pid)
    os.kill(pid, signal.SIGKILL)
    assert session == pid
