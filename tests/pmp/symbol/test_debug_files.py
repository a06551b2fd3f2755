"""Finding the files that hold a module's names, and refusing those of another build."""
import os
import shutil
import socket
import subprocess
import time

import pytest

from address_names import (Module, build_id, code_of, in_build_id_tree, llvm_frames, move, record,
                           some_addresses, split_off_debug_file)
from harness import ROOT, TARGETS, build, count_with, parse_folded, pmp, run, wait_until
from tracing_rights import needs_user_namespaces

CHAIN = ("main", "chain_outer", "chain_middle", "chain_inlined", "chain_leaf")


class Stripped(Module):
    """A stripped copy of chain.c, and its debug file where nothing looks for it."""

    def __init__(self, folder, link=False):
        self.original = build("chain.c")
        path, debug_file = split_off_debug_file(self.original, folder, link)
        super().__init__(path)
        self.debug_file = move(debug_file, folder / "hidden" / debug_file.name)
        self.code = code_of(self.original, "chain_middle")

    def assert_named(self, *options, **pmp_options):
        assert self.frames(self.code, *options, **pmp_options) == llvm_frames(self.original,
                                                                              self.code)
        assert self.notes == self.advice == []

    def assert_unnamed(self, *options, **pmp_options):
        assert self.names(self.code, *options, **pmp_options) == {f"chain+{self.code[0]:#x}"}
        assert len(self.advice) == 1 and f"chain (build id {self.build_id})" in self.advice[0]


@pytest.mark.parametrize("place", [
    ".build-id/{id:.2}/{rest}.debug", "usr/lib/debug/.build-id/{id:.2}/{rest}.debug",
    "{id}/debuginfo", "chain.debug", "chain", "./{path}.debug",
])
def test_a_debug_dir_is_searched(tmp_path, place):
    module, folder = Stripped(tmp_path), tmp_path / "debug"
    move(module.debug_file,
         folder / place.format(id=module.build_id, rest=module.build_id[2:], path=module.path))
    module.assert_unnamed()
    assert module.notes == []
    module.assert_named("--debug-dir", tmp_path, "--debug-dir", folder)
    module.path.unlink()
    module.assert_named("--debug-dir", folder)


def test_an_unstripped_copy_serves_as_a_debug_file(tmp_path):
    module = Stripped(tmp_path)
    module.assert_named("--debug-dir", module.original.parent)


@pytest.mark.parametrize("place", ["chain.dbg", ".debug/chain.dbg"])
def test_a_debuglink_is_followed_unless_the_file_is_stale(tmp_path, place):
    module = Stripped(tmp_path, link=True)
    move(module.debug_file, tmp_path / place)
    module.assert_named()
    shutil.copy(build("chain.c", "-O0"), tmp_path / place)
    module.assert_unnamed()
    assert len(module.notes) == 1 and f"{place} is of another build" in module.notes[0]


def test_without_a_build_id_a_debuglink_is_checked_by_its_checksum(tmp_path, processes):
    program, debug_file = split_off_debug_file(build("chain.c", "-Wl,--build-id=none"), tmp_path,
                                               link=True)
    target = processes.start(program, "run")
    stacks, _ = record(target)
    assert count_with(stacks, *CHAIN) == sum(stacks.values()) > 0

    with debug_file.open("ab") as file:
        file.write(b"\0")
    stacks, said = record(target)
    assert stacks and not count_with(stacks, "chain_leaf")
    assert "of another build" in said and "no build id" in said


def test_a_stale_file_under_the_right_build_id_is_refused(tmp_path):
    module = Stripped(tmp_path)
    stale = move(module.debug_file, in_build_id_tree(tmp_path / "debug", module.build_id))
    shutil.copy(build("chain.c", "-O0"), stale)
    module.assert_unnamed("--debug-dir", tmp_path / "debug")
    assert len(module.notes) == 1 and "of another build" in module.notes[0]


@pytest.mark.parametrize("identity", ["", "00" * 20, "../../chain"])
def test_a_saved_profile_is_named_only_from_the_same_build(identity):
    module = Module(build("chain.c"))
    module.build_id = identity
    start = code_of(module.path, "main")[0]
    assert module.names([start], "--debug-dir", module.path.parent) == {f"chain+{start:#x}"}


@pytest.mark.parametrize("suffix", ["json", "pb.gz"])
def test_a_recording_is_named_later(tmp_path, processes, suffix):
    module, saved = Stripped(tmp_path), tmp_path / f"saved.{suffix}"
    _, said = record(processes.start(module.path, "run"), "-o", saved)
    assert f"unnamed code in chain (build id {module.build_id})" in said
    assert "chain_leaf" not in pmp("collapse", saved).stdout

    module.path.unlink()
    move(module.debug_file, in_build_id_tree(tmp_path / "debug", module.build_id))
    stacks = parse_folded(pmp("collapse", saved, "--debug-dir", tmp_path / "debug").stdout)
    assert count_with(stacks, *CHAIN) == sum(stacks.values()) > 0


@needs_user_namespaces
def test_a_debug_file_is_found_in_the_targets_root(tmp_path, processes):
    program, debug_file = split_off_debug_file(build("chain.c", "-static"), tmp_path)
    # The link is absolute, so it leads to the file only from inside.
    link = in_build_id_tree(tmp_path / "usr/lib/debug", build_id(program))
    link.parent.mkdir(parents=True)
    link.symlink_to(f"/{debug_file.name}")
    target = processes.start("unshare", "--map-root-user", f"--root={tmp_path}", "/chain", "run")
    stacks, _ = record(target)
    assert count_with(stacks, *CHAIN) == sum(stacks.values()) > 0


def assert_only_symbols(module, addresses, expected, missing):
    """Every frame that is left is true, and one note names the missing file."""
    found = module.frames(addresses)
    assert found != expected
    for ours, whole in zip(found, expected):
        assert [frame.function for frame in ours] == [f.function for f in whole[:len(ours)]]
        assert all(frame.line in (0, true.line) for frame, true in zip(ours, whole))
    assert len(module.notes) == 1 and missing in module.notes[0]


@pytest.mark.parametrize("link", [("-r",), ("-M", "/usr/lib/debug/.dwz/pmp-test/common")], ids=str)
def test_dwz(tmp_path, link):
    original = build("chain_cxx.cc", compiler="g++")
    addresses = some_addresses(original, 300)
    expected = Module(original).frames(addresses)
    copies = [shutil.copy(original, tmp_path / name) for name in ("one", "two")]
    run("dwz", "-m", tmp_path / "common", *link, *copies)
    module = Module(copies[0])
    if "-r" in link:
        assert module.frames(addresses) == expected and module.notes == []
    move(tmp_path / "common", tmp_path / "debug" / (".dwz/pmp-test" * ("-M" in link)) / "common")
    assert_only_symbols(module, addresses, expected, "common")
    assert module.frames(addresses, "--debug-dir", tmp_path / "debug") == expected


def test_a_supplementary_file_is_said_to_be_unread(tmp_path):
    original = build("chain_cxx.cc", compiler="g++")
    addresses = some_addresses(original, 300)
    copies = [shutil.copy(original, tmp_path / name) for name in ("one", "two")]
    run("dwz", "--dwarf-5", "-m", tmp_path / "common", *copies)
    assert_only_symbols(Module(copies[0]), addresses, Module(original).frames(addresses), "dwz")


@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", "-gdwarf-4", "dwp"), ("gcc", "-gdwarf-5", None), ("clang", "-gdwarf-5", "llvm-dwp")])
def test_split_dwarf(tmp_path, compiler, version, packer):
    plain = build("chain.c", version, compiler=compiler)
    # A second unit comes first in the package, so that the chain's parts lie at an offset.
    (tmp_path / "first.c").write_text("int first(int x) { return x > 3 ? first(x - 1) * x : 1; }\n")
    run(compiler, "-O2", "-g", version, "-gsplit-dwarf", f"-I{ROOT}", "-c", "first.c",
        TARGETS / "chain.c", cwd=tmp_path)
    run(compiler, "first.o", "chain.o", "-o", "chain", cwd=tmp_path)
    module = Module(tmp_path / "chain")
    addresses = code_of(module.path, "chain_middle") + code_of(module.path, "chain_leaf")
    expected = llvm_frames(plain, code_of(plain, "chain_middle") + code_of(plain, "chain_leaf"))
    assert any(len(frames) > 1 for frames in expected)
    assert module.frames(addresses) == expected and module.notes == []

    moved = move(tmp_path / "chain.dwo", tmp_path / "debug/chain.dwo")
    shutil.copy(tmp_path / "first.dwo", tmp_path / "chain.dwo")
    assert_only_symbols(module, addresses, expected, "chain.dwo")
    assert module.frames(addresses, "--debug-dir", moved.parent) == expected
    if packer:
        run(packer, "-o", tmp_path / "chain.dwp", tmp_path / "first.dwo", moved)
        assert module.frames(addresses) == expected and module.notes == []


def asking(port, folder, **more):
    return {"PATH": os.environ["PATH"], "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), **more}


@pytest.mark.full
@needs_user_namespaces
def test_debuginfod_supplies_a_missing_debug_file(tmp_path, processes):
    module, port = Stripped(tmp_path), 8002
    # debuginfod listens on every interface, so it gets a network of its own with only loopback.
    server = processes.start(
        "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && echo && exec "$@"',
        "sh", "debuginfod", "-d", ":memory:", "-p", port, "-F", module.debug_file.parent,
        stderr=subprocess.DEVNULL)
    inside = ["nsenter", "--user", "--net", "--preserve-credentials", f"--target={server.pid}"]
    probe = asking(port, tmp_path / "probe")

    def is_served():
        shutil.rmtree(tmp_path / "probe", ignore_errors=True)
        (tmp_path / "probe").mkdir()
        command = [*inside, "debuginfod-find", "debuginfo", module.build_id]
        return subprocess.run(command, env=probe, capture_output=True).returncode == 0

    wait_until(is_served, "debuginfod has found the file")
    module.assert_unnamed(prefix=inside)
    module.assert_named(prefix=inside, env=asking(port, tmp_path))
    module.path.unlink()
    module.assert_named(prefix=inside, env=asking(port, tmp_path))


@pytest.mark.full
def test_a_silent_debuginfod_costs_only_its_time_limit(tmp_path):
    module = Stripped(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        began = time.monotonic()
        module.assert_unnamed(env=asking(silent.getsockname()[1], tmp_path, DEBUGINFOD_MAXTIME="1"))
        assert 1 <= time.monotonic() - began < 20
        assert len(module.notes) == 1 and "gave up on debuginfod after 1 s" in module.notes[0]
        with silent.accept()[0] as request, request.makefile("rb") as text:
            request.settimeout(10)
            assert module.build_id.encode() in text.read()  # to its end: the client is gone


def test_a_missing_debuginfod_client_is_reported(tmp_path):
    module = Stripped(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        module.assert_unnamed(env=asking(unused.getsockname()[1], tmp_path, PATH=str(tmp_path)))
    assert len(module.notes) == 1 and "debuginfod-find is not installed" in module.notes[0]
