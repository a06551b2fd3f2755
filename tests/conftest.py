import os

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
