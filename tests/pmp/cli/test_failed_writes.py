"""A profile that cannot be written: a pipe that nobody reads, and a full disk."""
import fcntl
import json
import os
import signal
import subprocess

import pytest

from harness import PMP, build, is_in_call, parse_folded, pmp, thread_statuses, wait_until
from recording import needs_root


def test_a_second_signal_ends_a_write_that_blocks(processes):
    target = processes.start(build("named.c"))
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    tracer = processes.start(PMP, "-p", target.pid, "-d", 0.1, ready=False, stdout=writer)
    wait_until(lambda: is_in_call(tracer.pid, "write"), "it blocks in write")
    tracer.terminate()
    wait_until(lambda: not int(thread_statuses(tracer.pid)[tracer.pid]["ShdPnd"], 16) &
               1 << signal.SIGTERM - 1, "it has taken the signal")
    with pytest.raises(subprocess.TimeoutExpired):
        tracer.wait(timeout=0.7)
    tracer.terminate()
    assert tracer.wait(timeout=10) == -signal.SIGTERM
    os.close(reader)
    os.close(writer)


@needs_root
@pytest.mark.parametrize("name", ["out.folded", "out.json"])
def test_a_full_disk_keeps_the_earlier_file_and_the_recording(processes, tmp_path, name):
    target = processes.start(build("steady.c"), 1, 2)
    (tmp_path / "small").mkdir()
    script = (f"mount -t tmpfs -o size=4k none small && echo earlier 1 > small/{name} && "
              f"{PMP} -p {target.pid} -d 0.2 --stats stats -o small/{name}; echo $?; "
              "cat small/* small/.[!.]*")
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script], cwd=tmp_path, text=True,
                          capture_output=True, env={**os.environ, "TMPDIR": str(tmp_path)})
    (saved,) = tmp_path.glob("pmp-*")
    assert done.stdout == "1\nearlier 1\n"
    assert "No space left" in done.stderr and f"saved in {saved}" in done.stderr
    assert sum(parse_folded(pmp("collapse", saved).stdout).values()) == json.loads(
        (tmp_path / "stats").read_text())["samples"] > 0
