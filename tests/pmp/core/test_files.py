"""Finding a core's program and libraries, and cores that are compressed, cut off or none at all."""
import functools
import gzip
import http.server
import os
import platform
import re
import shutil
import struct
import subprocess
import threading
from types import SimpleNamespace

import pytest

from address_names import build_id
from cores import assert_same, dumping_in, gcore, needs_kernel_cores, stacks, take_core
from hang_dumps import Dump, FileDump, settle
from harness import CPU, PMP, ROOT, TARGETS, Processes, build, parse_folded, pmp, run
from tracing_rights import needs_user_namespaces


def deadlock(folder, writer, program):
    """The core of a copy of the program, and its live dump."""
    copy = shutil.copy(program, folder / "shop")
    with Processes() as processes:
        target = processes.start(copy, "cycle", **dumping_in(folder))
        settle(target.pid, threads=3)
        live = Dump(target.pid, status=3)
        return SimpleNamespace(program=copy, live=live, writer=writer,
                               core=take_core(writer, target, folder))


@pytest.fixture(params=[pytest.param("kernel", marks=needs_kernel_cores), "gcore"])
def shop(request, tmp_path):
    return deadlock(tmp_path, request.param, build("locks.c"))


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """One that no test changes."""
    return deadlock(tmp_path_factory.mktemp("kept"), "gcore", build("locks.c"))


def is_relay(frame):
    """Without a name, any frame in such a libc may be one."""
    has_relays = tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 41)
    return (has_relays and frame["module"] == "libc.so.6" and
            "syscall_cancel" in (frame["function"] or "syscall_cancel"))


def assert_inner_parts(dump, live):
    """Each stack is the true one, or a marked inner part of it. Names may be missing."""
    def places(frames):
        return [(frame["module"], frame["offset"]) for frame in frames if not frame["inlined"]]
    for tid, (truncated, frames) in stacks(dump).items():
        # From glibc 2.41, pmp leaves such a leaf out only if it can get to its caller.
        if truncated and len(frames) == 1 and is_relay(frames[0]):
            continue
        found, true = places(frames), places(stacks(live)[tid][1])
        # Without the code, the byte after a system call stands for it, or on arm64 its first.
        if truncated and found and found[0] in [(true[0][0], true[0][1] + shift) for shift in
                                                ([1, -3] if CPU == "aarch64" else [1])]:
            found[0] = true[0]
        assert found == (true[:len(found)] if truncated else true)


def test_a_program_that_has_moved_or_been_rebuilt(shop, tmp_path):
    moved = shop.program.rename(tmp_path / "elsewhere")
    dump = FileDump(shop.core, status=3)
    assert dump.warnings.startswith(
        f"pmp: {shop.program} (build id {build_id(moved)}) was not found")
    # gcore keeps all of a file's first mapping, and on arm64 that has the code.
    has_code = (CPU, shop.writer) == ("aarch64", "gcore")
    assert {truncated for truncated, _ in stacks(dump).values()} == {not has_code}
    assert_inner_parts(dump, shop.live)
    assert dump.deadlocks == shop.live.deadlocks
    pmp("dump", shop.core, "-o", tmp_path / "saved.json", status=3)
    assert (FileDump(tmp_path / "saved.json", status=3).warnings.split("\n")[0] ==
            dump.warnings.split("\n")[0].replace(": ", ": when its core was read: ", 1))

    other = shutil.copy(build("locks.c", "-O1"), shop.program)
    for arguments in [], ["--exe", other]:
        rebuilt = FileDump(shop.core, *arguments, status=3)
        assert (f"{other} is of another build ({build_id(other)}, not {build_id(moved)})"
                in rebuilt.warnings)
        assert stacks(rebuilt) == stacks(dump)

    (tmp_path / "folder").mkdir()
    shutil.copy(moved, tmp_path / "folder/shop")
    (tmp_path / f"root{tmp_path}").mkdir(parents=True)
    shutil.copy(moved, tmp_path / f"root{shop.program}")
    assert FileDump(shop.core, "--exe", moved, status=3).warnings == ""
    for arguments in ("--exe", moved), ("--debug-dir", "folder"), ("--sysroot", "root"):
        assert_same(shop.live, FileDump(shop.core, *arguments, status=3, cwd=tmp_path))


def test_a_stripped_program_is_named_by_its_other_forms(tmp_path):
    whole = build("locks.c")
    run("strip", "-o", tmp_path / "stripped", whole)
    shop = deadlock(tmp_path, "gcore", tmp_path / "stripped")
    (tmp_path / "debug").mkdir()
    run("objcopy", "--only-keep-debug", whole, tmp_path / "debug/shop.debug")
    assert "first_lock" not in FileDump(shop.core, status=3).verdict
    for arguments in ("--exe", whole), ("--debug-dir", tmp_path / "debug"):
        assert re.search(r"in take \(locks.c:\d+\) for mutex first_lock",
                         FileDump(shop.core, *arguments, status=3).verdict)
    done = pmp("dump", shop.core, "--exe", tmp_path / "debug/shop.debug", status=1)
    assert "is only a debug file; give its folder as --debug-dir" in done.stderr


def test_a_program_without_a_build_id_is_compared_by_its_first_page(tmp_path):
    shop = deadlock(tmp_path, "gcore", build("locks.c", "-Wl,--build-id=none"))
    shutil.copy(build("locks.c", "-Wl,--build-id=none", "-O1"), shop.program)
    dump = FileDump(shop.core, status=3)
    assert f"{shop.program} is of another build, and was not used" in dump.warnings
    assert not any(frame["function"] for _, frames in stacks(dump).values() for frame in frames
                   if frame["module"] == "shop")


@pytest.mark.full
def test_debuginfod_supplies_the_program(tmp_path):
    shop = deadlock(tmp_path, "gcore", build("locks.c"))
    served = tmp_path / f"served/buildid/{build_id(shop.program)}"
    served.mkdir(parents=True)
    shop.program.rename(served / "executable")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        dump = FileDump(shop.core, status=3, env={
            **os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")})
        server.shutdown()
    assert_same(shop.live, dump)


def root_with_musl(root):
    (root / "lib").mkdir()
    shutil.copy(f"/lib/ld-musl-{CPU}.so.1", root / "lib")
    shutil.copy(build("locks.c", compiler="musl-gcc"), root / "shop")


def root_with_old_glibc(root):
    """At the paths at which this machine has its own."""
    old = ROOT / ".tools/old-libc/x86_64-conda-linux-gnu/sysroot"
    libraries = root / "usr/lib/x86_64-linux-gnu"
    libraries.mkdir(parents=True)
    for name in "ld-linux-x86-64.so.2", "libc.so.6", "libpthread.so.0":
        shutil.copy(old / "lib64" / name, libraries)
    (root / "lib64").symlink_to("/usr/lib/x86_64-linux-gnu")
    run("gcc", "-O2", "-g", "-pthread", f"-I{ROOT}", f"--sysroot={old}", f"-B{old}/usr/lib64",
        f"-L{old}/usr/lib64", f"-L{old}/lib64", TARGETS / "locks.c", "-o", root / "shop")


@needs_kernel_cores
@needs_user_namespaces
@pytest.mark.parametrize("fill, status", [
    (root_with_musl, 0), pytest.param(root_with_old_glibc, 3, marks=pytest.mark.full)])
def test_a_core_from_another_root_with_another_libc(processes, tmp_path, fill, status):
    fill(tmp_path)
    target = processes.start("unshare", "--map-root-user", f"--root={tmp_path}", "/shop", "cycle",
                             **dumping_in(tmp_path))
    settle(target.pid, threads=3)
    live = Dump(target.pid, status=status)
    core = take_core("kernel", target, tmp_path)
    assert_same(live, FileDump(core, "--sysroot", tmp_path, status=status))
    assert not any(truncated for truncated, _ in stacks(live).values())
    without = FileDump(core, status=status)
    assert_inner_parts(without, live)
    assert re.match(r"pmp: /shop .*was not found", without.warnings)
    assert ("libc.so.6 is of another build" in without.warnings) == (fill is root_with_old_glibc)


@pytest.mark.parametrize("packer", ["gzip -1", "zstd", "xz -0"])
def test_a_compressed_core(kept, tmp_path, packer):
    packed = tmp_path / "core.packed"
    packed.write_bytes(subprocess.check_output([*packer.split(), "-c", kept.core]))
    dump = FileDump(packed, status=3, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert_same(kept.live, dump)
    assert dump.warnings == "" and list(tmp_path.iterdir()) == [packed]


def test_a_core_on_standard_input(kept):
    with open(kept.core, "rb") as file:
        assert_same(kept.live, FileDump("-", status=3, stdin=file))
    with subprocess.Popen(["cat", kept.core], stdout=subprocess.PIPE) as cat:
        assert_same(kept.live, FileDump("-", status=3, stdin=cat.stdout))


def test_gigabytes_of_zeros_are_no_bomb_in_a_core(kept, tmp_path):
    zeros = subprocess.check_output(["zstd"], input=bytes(1 << 26))
    packed = tmp_path / "core.zst"
    packed.write_bytes(subprocess.check_output(["zstd", "-c", kept.core]) + zeros * 20)
    assert FileDump(packed, status=3).warnings == ""


def test_with_nowhere_to_unpack_a_core(kept, tmp_path):
    packed = tmp_path / "core.gz"
    packed.write_bytes(gzip.compress(kept.core.read_bytes(), 1))
    done = pmp("dump", packed, status=1, env={**os.environ, "TMPDIR": "/nonexistent"})
    assert "cannot unpack it in /nonexistent (TMPDIR chooses the folder)" in done.stderr


def test_the_marks_of_systemd_coredump_give_the_time_and_the_host(kept, tmp_path):
    core = shutil.copy(kept.core, tmp_path)
    try:
        os.setxattr(core, "user.coredump.hostname", b"db-3")
    except OSError:
        pytest.skip("the file system keeps no attributes")
    os.setxattr(core, "user.coredump.timestamp", b"1798189697250000")
    assert "\nTaken on 2026-12-25 at 09:08:17 UTC on db-3\n" in pmp("dump", core, status=3).stdout


def segments(core):
    """(type, offset, address, size in the file) of each."""
    data = core.read_bytes()
    start, count = struct.unpack_from("<Q", data, 32)[0], struct.unpack_from("<H", data, 56)[0]
    return [struct.unpack_from("<I4xQQ8xQ", data, start + 56 * i) for i in range(count)]


@needs_kernel_cores
def test_a_core_that_is_cut_off_gives_what_it_holds(tmp_path):
    shop = deadlock(tmp_path, "kernel", build("locks.c"))
    whole, cut = shop.core.read_bytes(), tmp_path / "cut"
    starts = sorted({offset for kind, offset, _, size in segments(shop.core) if kind == 1 and size})
    whole_stacks = set()
    for size in starts:
        cut.write_bytes(whole[:size + 100])
        is_proven = size >= starts[3]  # the locks lie in the program's third part
        done = subprocess.run([PMP, "dump", cut], capture_output=True)
        for arguments in [], ["--sysroot", "/"]:
            dump = FileDump(cut, *arguments, status=done.returncode)
            assert dump.json["cut_off"]
            assert f"is cut off after {size + 100} of its {len(whole)} bytes" in dump.verdict
            assert dump.deadlocks in ([], shop.live.deadlocks)
            assert dump.deadlocks or not is_proven
            assert_inner_parts(dump, shop.live)
            whole_stacks.add((bool(arguments), "lacks the build id of" in dump.warnings,
                              sum(not truncated for truncated, _ in stacks(dump).values())))
    # The threads' stacks come before libc, and the main thread's after it.
    assert {(False, True, 0), (True, False, 2), (False, False, 2)} <= whole_stacks


def test_a_core_without_all_its_threads_is_refused(kept, tmp_path):
    [(_, offset, _, size)] = [segment for segment in segments(kept.core) if segment[0] == 4]
    for length in 64, 200, offset + size // 2:
        (tmp_path / "cut").write_bytes(kept.core.read_bytes()[:length])
        assert "this core is cut off" in pmp("dump", tmp_path / "cut", status=1).stderr


@pytest.mark.parametrize("offset, byte, message", [(4, 1, "the core of a 32-bit program"),
                                                   (18, 243, "the core of another CPU")])
def test_a_core_of_another_machine(kept, tmp_path, offset, byte, message):
    data = bytearray(kept.core.read_bytes()[:4096])
    data[offset] = byte
    (tmp_path / "core").write_bytes(data)
    assert message in pmp("dump", tmp_path / "core", status=1).stderr


def test_what_is_no_core_is_named(kept, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "unfinished").write_bytes(bytes(4096) + b"memory")
    (tmp_path / "run.folded").write_text("main;work 3\n")
    (tmp_path / "report").write_text(pmp("dump", kept.core, status=3).stdout)
    (tmp_path / "report.json").write_text(pmp("dump", kept.core, "--json", status=3).stdout)
    for name, message in (("core", "core: cannot open: No such file"), ("empty", "it is empty"),
                          (kept.program, "this is a program, not a core"),
                          ("run.folded", "neither a core nor a dump"), (".", "Is a directory"),
                          ("unfinished", "a core does that gcore could not finish"),
                          ("report", "save a dump with -o FILE.json"),
                          ("report.json", "save a dump with -o FILE.json")):
        assert message in pmp("dump", name, status=1, cwd=tmp_path).stderr
    assert "pmp dump -p 812" in pmp("dump", 812, status=2, cwd=tmp_path).stderr
    assert "need a live process" in pmp("dump", kept.core, "-d", 1, status=2).stderr
    assert "is also an input" in pmp("dump", kept.core, "-o", kept.core, status=2).stderr


def test_a_perf_map_of_this_machine_is_not_a_cores(processes, tmp_path):
    pauses = ("b822000000 0f05 c3" if CPU == "x86_64" else
              "010080d2 020080d2 030080d2 280980d2 010000d4 c0035fd6")
    target = processes.start("/usr/bin/python3", "-uc", """
import ctypes, mmap, sys
code = mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, prot=7)
code.write(bytes.fromhex(sys.argv[1]))
addr = ctypes.addressof(ctypes.c_char.from_buffer(code))
print(f"{addr:x} 18 stranger")
ctypes.CFUNCTYPE(None)(addr)()""", pauses)
    settle(target.pid)
    core = gcore(target.pid, tmp_path / "core")
    (tmp_path / "tmp").mkdir()
    (tmp_path / f"tmp/perf-{target.pid}.map").write_text(target.greeting + "\n")
    (tmp_path / "tmp/perf-0.map").write_text(target.greeting + "\n")
    frames = FileDump(core, "--sysroot", tmp_path).threads[0]["frames"]
    assert frames[0]["function"] == "[jit]"


def test_a_file_that_was_mapped_as_data_is_not_missed(processes, tmp_path):
    data = shutil.copy(build("locks.c"), tmp_path)
    target = processes.start("/usr/bin/python3", "-uc", f"""import mmap
with open("{data}") as file:
    view = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
input("\\n")""")
    core = gcore(target.pid, tmp_path / "core")
    os.unlink(data)
    assert str(data) not in FileDump(core).warnings


def test_every_reader_of_profiles_takes_a_core(kept, tmp_path):
    folded = parse_folded(pmp("collapse", kept.core, "--show", "tid,wait,holder").stdout)
    assert list(folded.values()) == [1, 1, 1]
    assert sum("[mutex first_lock]" in stack and "[held by]" in stack for stack in folded) == 1
    assert re.search(r"66.7%.* take", pmp("report", kept.core).stdout)
    assert "pthread_mutex_lock" in pmp("lookup", "take", kept.core).stdout
    pmp("collapse", kept.core, "-o", tmp_path / "a.json", "-o", tmp_path / "a.html")
    assert pmp("collapse", tmp_path / "a.json").stdout == pmp("collapse", kept.core).stdout
    assert "is also an input" in pmp("collapse", kept.core, "-f", "folded", "-o", kept.core,
                                     status=2).stderr
