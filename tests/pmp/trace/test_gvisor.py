"""Under gVisor, which reports a ptrace stop as a death."""
import subprocess

import pytest

from harness import PMP, build, count_with, parse_folded
from recording import NO_LEAK_CHECK, needs_root

pytestmark = [pytest.mark.full, needs_root]


def in_sandbox(tmp_path, script):
    """The sandbox sees this machine's files, and changes none. Returns the script's stdout."""
    done = subprocess.run(["runsc", "--root", tmp_path, "--network=none", "--ignore-cgroups", "do",
                           "sh", "-c", script], capture_output=True, text=True, timeout=120,
                          stdin=subprocess.DEVNULL, env=NO_LEAK_CHECK)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_started_command_runs_and_gives_its_status(tmp_path):
    script = f"{PMP} -- sh -c '{build('brief.c')} 1000000; exit 7'; [ $? = 7 ]"
    assert count_with(parse_folded(in_sandbox(tmp_path, script)), "main", "work") > 0


def test_a_running_process_is_let_go_after_each_stop(tmp_path):
    script = f"{build('in_step.c')} 100000 >/dev/null & {PMP} -p $! -d 2 && kill $!"
    stacks = parse_folded(in_sandbox(tmp_path, script))
    assert count_with(stacks, "main", "thirty") > 0 and count_with(stacks, "main", "seventy") > 0
