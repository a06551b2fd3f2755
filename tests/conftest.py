import os
import signal

import pytest

from harness import Processes, assert_unharmed, build
from recording import wait_until_asleep

skipped = []


@pytest.fixture
def processes():
    """Starts processes for one test, and ends them and their descendants afterwards."""
    with Processes() as started:
        yield started


@pytest.fixture
def steady(processes):
    """One busy thread, five idle ones and the main thread."""
    target = processes.start(build("steady.c"), 1, 5)
    wait_until_asleep(target, 6)
    yield target
    assert_unharmed(target)


def pytest_configure():
    # nohup and a shell's "&" ignore these, which every program that a test starts would inherit.
    for number, action in ((signal.SIGINT, signal.default_int_handler),
                           (signal.SIGQUIT, signal.SIG_DFL), (signal.SIGHUP, signal.SIG_DFL)):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, action)


def pytest_collectreport(report):
    if report.skipped:
        skipped.append(report.nodeid)


def pytest_runtest_logreport(report):
    if report.skipped:
        skipped.append(report.nodeid)


def pytest_sessionfinish(session):
    if skipped and os.environ.get("CI"):
        print("\nA skipped test fails CI:", *skipped, sep="\n  ")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
