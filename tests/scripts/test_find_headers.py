"""The build finds each header where it is, whatever pkg-config claims."""
import os
import subprocess

import pytest

from harness import ROOT, run

HEADERS = ["stdio.h", "libunwind-ptrace.h", "libelf.h", "libdwarf.h", "demangle.h",
           "zlib.h", "lzma.h", "zstd.h", "xxhash.h", "curses.h"]


def claim(folder, library, headers):
    """An environment in which pkg-config knows one library, and says that its headers are there."""
    (folder / f"{library}.pc").write_text(
        f"Name: {library}\nDescription: -\nVersion: 1\nCflags: -I{headers}\n")
    env = {"PATH": os.environ["PATH"], "PKG_CONFIG_LIBDIR": str(folder)}
    assert run("pkg-config", "--cflags", library, env=env).strip() == f"-I{headers}"
    return env


def find_headers(root, moved, env):
    """Runs it on a made-up system whose headers lie in `include`, or in the folders of `moved`."""
    for header in HEADERS:
        for folder in moved.get(header, ["include"]):
            (root / folder / header).parent.mkdir(parents=True, exist_ok=True)
            (root / folder / header).touch()
    return subprocess.run([ROOT / "scripts/find-headers", "gcc", "-nostdinc", "-isystem",
                           root / "include"], capture_output=True, text=True, env=env)


@pytest.mark.parametrize("library, header, folders, claimed, found", [
    ("other", "libdwarf.h", ["include/libdwarf"], "include/other", "include/libdwarf"),
    ("libdwarf", "libdwarf.h", ["include/libdwarf"], "include/libdwarf-1", "include/libdwarf"),
    ("libdwarf", "libdwarf.h", ["opt/dwarf"], "opt/dwarf", "opt/dwarf"),
    ("libdwarf", "libdwarf.h", ["include/dwarf-0", "include/dwarf-2"], "include/dwarf-2",
     "include/dwarf-2"),
    ("libdwarf", "libdwarf.h", ["include"], "include/libdwarf-1", None),
    ("ncursesw", "curses.h", ["include/ncursesw"], "include/curses", "include/ncursesw"),
    ("other", "demangle.h", ["include/libiberty"], "include/other", "include/libiberty"),
    ("other", "demangle.h", ["include"], "include/other", None),
], ids=["no claim", "a false claim", "a true claim", "two versions", "no need", "another library",
        "libiberty in Debian", "libiberty in Fedora"])
def test_a_header_is_found_where_it_is(tmp_path, library, header, folders, claimed, found):
    done = find_headers(tmp_path, {header: folders}, claim(tmp_path, library, tmp_path / claimed))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == (["-isystem", str(tmp_path / found)] if found else [])


def test_pkg_config_is_not_needed(tmp_path):
    done = find_headers(tmp_path, {"libdwarf.h": ["include/a"], "libelf.h": ["include/b"]},
                        {"PATH": os.environ["PATH"], "PKG_CONFIG": str(tmp_path / "missing")})
    assert done.stdout == f"-isystem {tmp_path}/include/b -isystem {tmp_path}/include/a\n"


def test_missing_packages_are_named_although_pkg_config_knows_them(tmp_path):
    done = find_headers(tmp_path, {"libdwarf.h": [], "zlib.h": []},
                        claim(tmp_path, "libdwarf", tmp_path / "include"))
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[0].endswith("names): libdwarf-dev zlib1g-dev")


def test_make_compiles_with_debian_13s_false_claim(tmp_path):
    made = tmp_path / "build/obj/pmp/symbol/dwarf_library.o"
    run("make", "-C", ROOT, f"BUILD={tmp_path}/build", "CFLAGS=-O0", made,
        env=claim(tmp_path, "libdwarf", tmp_path / "libdwarf-1"))
    assert "dwarf_handle_init" in run("nm", "--defined-only", made)
