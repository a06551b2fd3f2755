"""Where pmp view puts its page, and who may read it."""
import os

from example_profiles import GDB
from harness import pmp


def test_view_saves_a_private_page(tmp_path):
    env = dict(os.environ, TMPDIR=str(tmp_path), BROWSER="true")
    pmp("view", input="not a profile\n", env=env, status=1)
    assert not list(tmp_path.iterdir())
    pmp("view", input=GDB, env=env)
    [page] = tmp_path.glob("*/pmp-stdin.html")
    assert page.parent.stat().st_mode & 0o077 == 0
    pmp("view", "-o", tmp_path / "kept.html", input=GDB, env=env)
    assert (tmp_path / "kept.html").read_bytes() == page.read_bytes()
    assert page.read_bytes() == pmp("collapse", "-f", "html", input=GDB.encode(),
                                    encoding=None).stdout


def test_under_sudo_the_page_belongs_to_the_user(tmp_path):
    pmp("view", input=GDB, env=dict(os.environ, TMPDIR=str(tmp_path), BROWSER="true",
                                    SUDO_UID="4321", SUDO_USER="someone"))
    owners = [path.stat().st_uid for path in tmp_path.rglob("*")]
    assert owners == [os.geteuid() or 4321] * 2
