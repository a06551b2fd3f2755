"""install-deps never removes a package. Stand-ins on PATH keep it away from this machine's."""
import os
import subprocess

import pytest

from harness import ROOT

# As the real one does, it removes what is in the way unless it is told not to.
APT_GET = """
case " $* " in
*" update "*) ;;
*" --simulate "*) for name in $PLANNED; do echo "Remv $name [1]"; done; echo "Inst libunwind-dev" ;;
*)
    case "$IN_THE_WAY: $* " in ?*:*" --no-remove "*) exit 100 ;; esac
    for name in $IN_THE_WAY; do echo "removed $name"; done >>"$CHANGES"
    for last; do :; done
    echo "installed $last" >>"$CHANGES"
esac
"""
STAND_INS = {
    "apt-get": APT_GET,
    "dpkg-query": 'case "$*" in *libunwind-dev) exit 1 ;; esac; echo "ii "',
    "sudo": 'exec "$@"',
}
LLVM = "libc++-dev libc++-14-dev libunwind-14-dev"


def install_deps(folder, *args, planned="", in_the_way=""):
    for name, script in STAND_INS.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    changes = folder / "changes"
    changes.touch()
    done = subprocess.run([ROOT / "scripts/install-deps", *args], capture_output=True, text=True,
                          env={"PATH": f"{folder}:{os.environ['PATH']}", "CHANGES": changes,
                               "PLANNED": planned, "IN_THE_WAY": in_the_way})
    return done.returncode, changes.read_text(), done.stderr


def test_what_is_missing_is_installed(tmp_path):
    assert install_deps(tmp_path)[:2] == (0, "installed libunwind-dev\n")


@pytest.mark.parametrize("args", [[], ["--dry-run"]])
def test_a_conflict_is_explained(tmp_path, args):
    status, changes, said = install_deps(tmp_path, *args, planned=LLVM, in_the_way=LLVM)
    assert (status, changes) == (1, "")
    assert f"apt would remove\n    {LLVM}\n" in said and "LLVM's libunwind" in said
    assert f"apt-get remove {LLVM}\n" in said


def test_a_conflict_that_the_simulation_did_not_show_removes_nothing(tmp_path):
    status, changes, _ = install_deps(tmp_path, in_the_way=LLVM)
    assert status != 0 and changes == ""
