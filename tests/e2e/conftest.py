import os

import pytest

from harness import Processes

skipped = []


@pytest.fixture
def processes():
    """Starts processes for one test, and ends them and their descendants afterwards."""
    with Processes() as started:
        yield started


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
