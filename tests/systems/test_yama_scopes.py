"""Each of Yama's scopes, as root and as an ordinary user. This sets the scope, so only a guest may
run it."""
import subprocess
from pathlib import Path

import pytest

from hang_dumps import settle
from harness import assert_unharmed, build, count_with, parse_folded
from recording import NOBODY, PublicFolder

pytestmark = [pytest.mark.full, pytest.mark.systems]

WORKS = None


# The last scope cannot be left again.
@pytest.mark.parametrize("scope, root, sibling, descendant", [
    (0, WORKS, WORKS, WORKS),
    (1, WORKS, "Yama lets a user trace only descendants", WORKS),
    (2, WORKS, "Yama lets only root trace", "Yama lets only root trace"),
    (3, *["Yama forbids all tracing"] * 3)], ids=range(4))
def test_pmp_works_or_names_the_scope(scope, root, sibling, descendant):
    assert Path("/guest/settings").exists(), "this is no guest of scripts/run-in-guest"
    Path("/proc/sys/kernel/yama/ptrace_scope").write_text(str(scope))
    with PublicFolder() as folder:
        locks, brief = (folder.add(build(source)) for source in ("locks.c", "brief.c"))

        def attempt(user, refusal, *words, status=0):
            done = subprocess.run([folder.pmp, *map(str, words)], capture_output=True, text=True,
                                  timeout=300, **user)
            assert done.returncode == (1 if refusal else status), done.stderr
            assert not refusal or (refusal in done.stderr and done.stderr.count("\n") == 1)
            return done.stdout

        # Unlike one from `processes`, this target does not invite tracers.
        target = subprocess.Popen([locks, "cycle"], stdout=subprocess.DEVNULL, **NOBODY)
        try:
            settle(target.pid, threads=3)
            for user, refusal in (({}, root), (NOBODY, sibling)):
                stacks = parse_folded(attempt(user, refusal, "-p", target.pid, "-d", 0.3))
                assert bool(count_with(stacks, "left", "take")) == (not refusal)
                verdict = attempt(user, refusal, "dump", "-p", target.pid, "-d", 0, status=3)
                assert ("held by left" in verdict) == (not refusal)
                assert_unharmed(target)
        finally:
            target.kill()
            target.wait()
        for user, refusal in (({}, root), (NOBODY, descendant)):
            stacks = parse_folded(attempt(user, refusal, "--", brief, 200000))
            assert bool(count_with(stacks, "main", "work")) == (not refusal)
