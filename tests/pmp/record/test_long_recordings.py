"""Profiles that are written while the recording goes on."""
import signal
import time

from harness import build, count_with, parse_folded, pmp, wait_until
from recording import Recording, record, wait_until_asleep


def test_periods_add_up_to_the_whole(processes, tmp_path):
    target = processes.start(build("steady.c"), 1, 2)
    wait_until_asleep(target, 3)
    done = record("-p", target.pid, "-d", 2.5, "-F", 100, "--every", 1, "-o",
                  tmp_path / "%t.folded", "-o", tmp_path / "%t.json")
    assert done.ticks + done.stats["missed_ticks"] == 250 and done.samples == 4 * done.ticks
    files = sorted(tmp_path.glob("*.folded"))
    starts = [time.mktime(time.strptime(file.stem, "%Y%m%dT%H%M%SZ")) for file in files]
    assert [start - starts[0] for start in starts] == [0, 1, 2]
    periods = [parse_folded(file.read_text()) for file in files]
    assert sum(sum(period.values()) for period in periods) == done.samples
    for period, due in zip(periods, (100, 100, 50)):
        assert due - done.stats["missed_ticks"] <= count_with(period, "in_pause") <= due
    assert pmp("collapse", *tmp_path.glob("*.json")).stdout == pmp("collapse", *files).stdout


def test_sigusr1_writes_the_profile_so_far(processes, tmp_path):
    target = processes.start(build("steady.c"), 1, 2)
    wait_until_asleep(target, 3)
    out = tmp_path / "out.folded"
    recording = Recording("-p", target.pid, "-o", out).wait_for_ticks()
    recording.process.send_signal(signal.SIGUSR1)
    wait_until(out.exists, "the file is written")
    so_far = parse_folded(out.read_text())
    done = recording.wait_for_ticks().finish(signal.SIGINT)
    whole = parse_folded(out.read_text())
    assert 0 < sum(so_far.values()) < sum(whole.values()) == done.samples == 4 * done.ticks
    assert all(whole[stack] >= count for stack, count in so_far.items())

    recording = Recording("-p", target.pid, "-q").wait_for_ticks()
    recording.process.send_signal(signal.SIGUSR1)
    assert "samples from 4 threads" in recording.process.stderr.readline()
    recording.finish(signal.SIGINT)
