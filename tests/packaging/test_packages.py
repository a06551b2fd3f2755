"""Each way to get pmp gives one that records a process, away from the checkout."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PMP, ROOT, assert_unharmed, build, count_with, parse_folded, pmp, run
from terminal import Terminal

pytestmark = pytest.mark.full


def make(*words, folder=ROOT):
    """The make that runs the tests passes none of its own settings on."""
    env = {name: value for name, value in os.environ.items()
           if not name.startswith(("MAKE", "MFLAGS")) and name != "BUILD"}
    return run("make", "-C", folder, f"-j{os.cpu_count()}", *words, env=env)


def make_here(*words):
    return make(f"BUILD={os.path.relpath(Path(PMP).parents[1], ROOT)}", *words)


def version():
    return pmp("--version").stdout.split()[1]


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_names_the_target(folded):
    stacks = parse_folded(folded)
    assert count_with(stacks, "busy", "seventy", "spin_ns") and count_with(stacks, "in_pause")


def assert_records(program, processes, folder):
    target = processes.start(build("steady.c"), 1, 1)
    assert_names_the_target(run(program, "-p", target.pid, "-d", 0.5, "-o", "-", "-o", "page.html",
                                cwd=folder))
    assert (folder / "page.html").read_text().lower().startswith("<!doctype html")
    assert_unharmed(target)


def test_install_and_uninstall(processes, tmp_path):
    stage = tmp_path / "a stage"
    prefix = stage / "opt/tools"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/other").touch()
    where = f"DESTDIR={stage}", "PREFIX=/opt/tools"
    make_here("install", *where)
    assert {"share/bash-completion/completions/pmp", "share/zsh/site-functions/_pmp",
            "share/doc/pmp/docs/top.md", "share/doc/pmp/LICENSE"} < files_under(prefix)
    assert "wall-clock" in run("man", "-M", prefix / "share/man", "pmp")
    assert_records(prefix / "bin/pmp", processes, tmp_path)
    for _ in range(2):
        make_here("uninstall", *where)
        assert files_under(stage) == {"opt/tools/bin/other"}
    assert not (prefix / "share/doc/pmp").exists()


def test_the_deb_installs_and_goes(processes, tmp_path):
    make_here("deb", f"PACKAGES={tmp_path}")
    package, = tmp_path.glob(f"pmp_{version()}_*.deb")
    assert "libunwind" in run("dpkg-deb", "--field", package, "Depends")

    # A private root that claims this machine's packages, so that dpkg checks the dependencies.
    root = tmp_path / "root"
    for folder in ("info", "updates"):
        (root / "var/lib/dpkg" / folder).mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    dpkg = ("dpkg", f"--root={root}", "--log=/dev/null", "--no-triggers", "--force-not-root",
            "--force-bad-path", "--path-include=*")
    run(*dpkg, "--install", package)
    assert run(*dpkg, "--verify", "pmp") == ""
    assert {"share/man/man1/pmp.1.gz", "share/zsh/vendor-completions/_pmp",
            "share/doc/pmp/copyright"} < files_under(root / "usr")
    assert "LGPL-2.1" in (root / "usr/share/doc/pmp/licences/libdwarf").read_text()
    assert_records(root / "usr/bin/pmp", processes, tmp_path)
    run(*dpkg, "--purge", "pmp")
    assert not files_under(root / "usr")

    status = root / "var/lib/dpkg/status"
    installed = status.read_text()
    for library, other in (("libunwind8", "1.3.2-2"), ("libunwind8", "1.99-1"),
                           ("libdwarf1", "9:0.1-1")):
        status.write_text(re.sub(rf"(Package: {library}\n(?:.+\n)*?Version: ).*", rf"\g<1>{other}",
                                 installed))
        done = subprocess.run([*dpkg, "--install", package], capture_output=True, text=True)
        assert done.returncode == 1 and f"pmp depends on {library} (" in done.stderr


def unpack_release(folder):
    make_here("dist", f"PACKAGES={folder}")
    run("tar", "-C", folder, "-xf", folder / f"pmp-{version()}.tar.gz")
    return folder / f"pmp-{version()}"


def test_the_tarball_builds(processes, tmp_path):
    tree = unpack_release(tmp_path)
    released = files_under(tree)
    assert not any(name.startswith(("build/", ".git/", "node_modules")) for name in released)
    make("CFLAGS=-O0", folder=tree)
    assert_records(tree / "build/bin/pmp", processes, tmp_path)
    assert set(run(tree / "scripts/list-sources").splitlines()) == released


def test_a_clone_builds(processes, tmp_path):
    origin = ROOT
    if not (ROOT / ".git").exists():
        origin = unpack_release(tmp_path)
        for words in (["init"], ["add", "."], ["commit", "-m", "Release"]):
            run("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=", *words)
    clone = tmp_path / "clone"
    run("git", "clone", "--depth=1", origin.as_uri(), clone)
    make("CFLAGS=-O0", folder=clone)
    assert run("git", "-C", clone, "status", "--porcelain") == ""
    assert_records(clone / "build/bin/pmp", processes, tmp_path)


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    make_here("static", f"PACKAGES={folder}")
    return folder / "static"


@pytest.fixture
def in_empty_root(static, tmp_path):
    """The words that run pmp where there is nothing but itself and /proc."""
    root = tmp_path / "root"
    (root / "proc").mkdir(parents=True)
    shutil.copy(static / "pmp", root)
    return "unshare", f"--root={root}", "--mount-proc", "/pmp"


def test_the_static_binary_records_from_an_empty_root(in_empty_root, processes, tmp_path):
    target = processes.start(build("steady.c"), 1, 1)
    run(*in_empty_root, "-p", target.pid, "-d", 0.5, "-o", "/run.json.gz", env={})
    assert_names_the_target(run(*in_empty_root, "collapse", "/run.json.gz"))
    assert "in_pause" in run(*in_empty_root, "dump", "-p", target.pid, "-d", 0)
    assert files_under(tmp_path / "root") == {"pmp", "run.json.gz"}
    assert_unharmed(target)


def test_the_static_binary_starts_a_command_in_an_empty_root(in_empty_root, tmp_path):
    shutil.copy(build("steady.c", "-static"), tmp_path / "root")
    with subprocess.Popen([*in_empty_root, "-d", "1", "--", "/steady", "1", "1"], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as recording:
        assert_names_the_target(recording.stdout.read())
    assert recording.returncode == 0


def test_the_static_binary_draws_top_in_an_empty_root(in_empty_root, processes, tmp_path):
    target = processes.start(build("steady.c"), 1, 1)
    with Terminal(tmp_path) as terminal:
        terminal.enter(f"{' '.join(in_empty_root)} top -p {target.pid}; echo status $?")
        terminal.expect_cursor_on("spin_ns")
        terminal.press("Right")
        terminal.expect("Callers.*\n.*\n.*seventy")
        terminal.press("q")
        terminal.expect("^status 0")
    assert_unharmed(target)


def test_each_linked_library_has_its_licence_named_and_shipped(static):
    libraries = re.findall(r"-l(\S+)", re.search(r"^LIBS := (?:.*\\\n)*.*",
                                                 (ROOT / "Makefile").read_text(), re.M)[0])
    rows = dict(re.findall(r"^\| (\S+) \| (`-l.*?) \|", (ROOT / "docs/install.md").read_text(),
                           re.M))
    assert set(re.findall(r"`-l(\S+?)`", " ".join(rows.values()))) == {"c", *libraries}
    assert {"pmp", "xxhash", *rows} == files_under(static / "licences")
