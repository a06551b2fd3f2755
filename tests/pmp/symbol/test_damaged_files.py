"""A bad file costs its module some names and gives one warning. The profile is kept."""
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from address_names import (LIBC, Module, build_id, code_of, in_build_id_tree, move, record,
                           saved_profile, some_addresses, split_off_debug_file, symbols)
from harness import BUILD, PMP, ROOT, build, count_with, run


def sections(path):
    """{name: (number, offset, size)}"""
    rows = re.findall(r"\[ *(\d+)\] (\.\S+) +\S+ +\w{16} (\w+) (\w+)", run("readelf", "-SW", path))
    return {name: (int(number), int(at, 16), int(size, 16)) for number, name, at, size in rows}


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def copy_of(program, folder):
    return Module(shutil.copy(program, folder / program.name))


@pytest.mark.parametrize("flags", [(), ("-gz",)], ids=str)
@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_damaged_dwarf_leaves_the_symbols(tmp_path, section, flags):
    module = copy_of(build("chain.c", *flags), tmp_path)
    code = code_of(module.path, "chain_middle")
    _, offset, size = sections(module.path)[section]
    overwrite(module.path, offset + 24, b"\xff" * (size - 24))
    assert set(module.frames(code)) == {(("chain_middle", "", 0),)}
    assert len(module.notes) == 1 and re.search(f"{module.path}: .*damaged", module.notes[0])


def test_a_section_that_claims_to_inflate_without_bound(tmp_path):
    module = copy_of(build("chain.c", "-gz"), tmp_path)
    overwrite(module.path, sections(module.path)[".debug_info"][1] + 8, struct.pack("<Q", 1 << 50))
    assert module.names(code_of(build("chain.c", "-gz"), "main")) == {"main"}
    assert len(module.notes) == 1 and "compressed section is damaged" in module.notes[0]


def test_zstd_is_read_or_explained(tmp_path):
    program = build("chain.c")
    code = code_of(program, "chain_middle")
    run("objcopy", "--compress-debug-sections=zstd", program, tmp_path / "chain")
    module = Module(tmp_path / "chain")
    version = tuple(map(int, run("pkg-config", "--modversion", "libelf").split(".")))
    if version >= (0, 189):
        assert module.frames(code) == Module(program).frames(code)
    else:
        assert module.names(code) == {"chain_middle"}
        assert len(module.notes) == 1 and "zstd" in module.notes[0]


def test_a_damaged_symbol_table(tmp_path):
    module = copy_of(build("chain.c", "-g0"), tmp_path)
    code = code_of(module.path, "chain_middle")
    _, offset, size = sections(module.path)[".strtab"]
    overwrite(module.path, offset, b"x" * size)
    assert module.names(code) == {f"chain+{code[0]:#x}"}
    assert len(module.notes) == 1 and "symbol table is damaged" in module.notes[0]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_truncated_debug_file(tmp_path, kept):
    program = build("chain.c")
    stripped, debug_file = split_off_debug_file(program, tmp_path, link=True)
    os.truncate(debug_file, int(debug_file.stat().st_size * kept))
    module, code = Module(stripped), code_of(program, "chain_middle")
    assert module.names(code) == {f"chain+{code[0]:#x}"}
    assert len(module.notes) == 1 and f"{debug_file} is truncated or damaged" in module.notes[0]


def test_a_truncated_program_keeps_the_other_modules_names(tmp_path, processes):
    program = shutil.copy(build("chain.c"), tmp_path / "chain")
    os.truncate(program, sections(program)[".symtab"][1])
    stacks, said = record(processes.start(program, "block"))
    assert count_with(stacks, "__libc_start_call_main") == sum(stacks.values()) > 0
    assert said.count("truncated or damaged") == 1


def test_a_fifo_in_place_of_a_debug_file_is_not_opened(tmp_path):
    program = build("chain.c")
    stripped, debug_file = split_off_debug_file(program, tmp_path, link=True)
    module = Module(stripped)
    move(debug_file, in_build_id_tree(tmp_path / "second", module.build_id))
    fifo = in_build_id_tree(tmp_path / "first", module.build_id)
    fifo.parent.mkdir(parents=True)
    os.mkfifo(fifo)
    assert module.names(code_of(program, "main"), "--debug-dir", tmp_path / "first", "--debug-dir",
                        tmp_path / "second") == {"main"}


def test_random_damage_to_dwarf_never_costs_a_symbols_name(tmp_path):
    # With no path of this checkout in the file, the same bytes are damaged everywhere.
    program = build("chain_cxx.cc", f"-ffile-prefix-map={ROOT}=.", f"-ffile-prefix-map={BUILD}=.",
                    compiler="g++")
    module, addresses = copy_of(program, tmp_path), some_addresses(program, 100)
    expected = module.names(addresses)
    places = [place for name, place in sections(program).items() if name.startswith(".debug_")]
    chance, warned = random.Random(1), 0
    for _ in range(40):
        shutil.copy(program, module.path)
        _, offset, size = chance.choice(places)
        for _ in range(chance.choice([1, 10, 300])):
            overwrite(module.path, offset + chance.randrange(size), chance.randbytes(1))
        assert module.names(addresses) == expected
        assert len(module.notes) <= 1
        warned += len(module.notes)
    assert warned


def test_the_death_of_a_naming_process_costs_only_lines(tmp_path):
    spans = [span for span in symbols(LIBC, "-D").values() if span]
    saved = tmp_path / "saved.json"
    saved.write_text(saved_profile(LIBC, build_id(LIBC), [span[0] for span in spans[:300]]))
    # strace stands in for a crash, at the first step that only DWARF needs: mapping the debug file.
    debug_file = in_build_id_tree(Path("/usr/lib/debug"), build_id(LIBC))
    done = subprocess.run(
        ["strace", "-f", "-o", os.devnull, "-P", debug_file, "-e", "inject=mmap:signal=KILL", PMP,
         "collapse", "-q", "--show", "line", saved], capture_output=True, text=True, timeout=60,
        env={**os.environ, "ASAN_OPTIONS": "exitcode=99:detect_leaks=0"})
    assert done.returncode == 0
    assert len(done.stdout.splitlines()) == 300 and not re.search(r"\+0x|\.c:", done.stdout)
    assert len(done.stderr.splitlines()) == 1 and "crashed" in done.stderr
