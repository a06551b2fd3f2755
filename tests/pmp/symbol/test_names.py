"""Names, inlined calls and lines from a module's own tables."""
import re
import shutil
from pathlib import Path

import pytest

from address_names import (LIBC, Module, build_go, build_id, build_rust, code_of, in_build_id_tree,
                           llvm_frames, some_addresses, symbols)
from harness import build, run

COLLECTED = ("-ffunction-sections", "-Wl,--gc-sections,--build-id")


def assert_agrees_with_llvm(program, reference=None, count=600):
    addresses = some_addresses(reference or program, count)
    module = Module(program)
    expected = llvm_frames(reference or program, addresses, "--functions=short")
    assert sum(len(frames) > 1 for frames in expected) > len(addresses) / 20
    for address, ours, theirs in zip(addresses, module.frames(addresses), expected):
        assert [frame[1:] for frame in ours] == [frame[1:] for frame in theirs], hex(address)
        for our, their in zip(ours[1:], theirs[1:]):
            assert their.function.split("<")[0] in our.function, hex(address)
    assert module.notes == []


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ()),
    ("g++", ("-gdwarf-4", "-gz=zlib-gnu")),
    ("g++", ("-flto", "-gz")),
    ("clang++", ()),
    pytest.param("g++", ("-fuse-ld=gold", *COLLECTED), marks=pytest.mark.full),
    pytest.param("g++", ("-gsplit-dwarf",), marks=pytest.mark.full),
    pytest.param("g++", ("-gsplit-dwarf", "-gdwarf-4"), marks=pytest.mark.full),
    pytest.param("clang++", ("-gsplit-dwarf",), marks=pytest.mark.full),
    pytest.param("clang++", ("-gdwarf-4", "-fuse-ld=lld", *COLLECTED), marks=pytest.mark.full),
], ids=str)
def test_inlined_calls_and_lines_agree_with_llvm(compiler, flags):
    assert_agrees_with_llvm(build("chain_cxx.cc", *flags, compiler=compiler))


def test_libc_agrees_with_llvm():
    debug_file = in_build_id_tree(Path("/usr/lib/debug"), build_id(LIBC))
    assert_agrees_with_llvm(LIBC, debug_file, count=2000)


@pytest.mark.full
@pytest.mark.parametrize("flags", [(), ("-Csymbol-mangling-version=v0",)], ids=str)
def test_rust_agrees_with_llvm(tmp_path, flags):
    program = build_rust(tmp_path, *flags)
    assert_agrees_with_llvm(program)
    names = {frame.function for frames in Module(program).frames(some_addresses(program, 3000))
             for frame in frames}
    assert not [name for name in names if re.search(r"^_[RZ]|::h[0-9a-f]{16}|\$LT\$", name)]


@pytest.mark.full
@pytest.mark.parametrize("source, flags, link_flags", [
    ("chain.go", (), ""),
    ("chain.go", ("-buildmode=pie",), ""),
    ("chain_cgo.go", ("-buildmode=pie",), "-extldflags=-fuse-ld=lld"),
], ids=["plain", "pie", "cgo-lld"])
def test_stripped_go_agrees_with_its_dwarf(tmp_path, source, flags, link_flags):
    program = build_go(tmp_path, source, *flags, link_flags=link_flags)
    run("strip", program, "-o", tmp_path / "stripped")
    addresses = [at for name, span in symbols(program).items() for at in span[::7]
                 if name.startswith(("main.", "os.", "sync.", "runtime.bounds"))]
    # llvm takes the outermost name from the symbol, which may end in a calling convention.
    expected = [tuple(frame._replace(function=frame.function.removesuffix(".abi0"))
                      for frame in frames) for frames in llvm_frames(program, addresses)]
    assert any(len(frames) > 2 for frames in expected)
    assert Module(tmp_path / "stripped").frames(addresses) == expected


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_inlined_functions_have_qualified_names(compiler):
    program = build("chain_cxx.cc", compiler=compiler)
    addresses = [at for name, span in symbols(program).items() if re.search("leaf|middle", name)
                 for at in span]
    chains = {tuple(frame.function for frame in frames)
              for frames in Module(program).frames(addresses)}
    assert ("chain::middle", "chain::Link<bool>::inlined") in chains
    assert ("(anonymous namespace)::leaf", "(anonymous namespace)::Hidden::spin") in chains


@pytest.mark.parametrize("symbol, name", [
    ("_RNvCs1234_7mycrate2v0", "mycrate::v0"),
    ("_ZN7mycrate6legacy17h0123456789abcdefE", "mycrate::legacy"),
    ("_ZN7mycrate5clone17h0123456789abcdefE.llvm.8021467392", "mycrate::clone"),
    ("_ZN12_GLOBAL__N_16hiddenEi", "(anonymous namespace)::hidden"),
    ("split.constprop.0.isra.0.cold", "split"),
    ("f", "f"),
    ("__private_alias", "open_alias"),
])
def test_symbols_get_the_names_that_people_know(symbol, name):
    program = build("symbols.c", "-rdynamic")
    assert Module(program).names(code_of(program, symbol)) == {name}


def test_libc_functions_have_their_public_names():
    public = ["read", "write", "malloc", "free", "open", "nanosleep", "pthread_mutex_lock", "raise"]
    starts = {name.split("@")[0]: span[0] for name, span in symbols(LIBC, "-D").items()
              if "@@" in name and span}
    found = Module(LIBC).frames([starts[name] for name in public])
    assert [frames[0].function for frames in found] == public
    assert all(frames[0].line for frames in found)
    # DWARF calls it __libc_read, and has part of it inlined into the rest.
    read = next(span for name, span in symbols(LIBC, "-D").items() if name.startswith("read@"))
    assert {frame.function for frames in Module(LIBC).frames(read) for frame in frames} == {"read"}


@pytest.mark.parametrize("strip", [("strip", "--strip-all"), ("strip", "--discard-all", "-g"),
                                   ("llvm-strip", "--strip-sections")], ids=lambda x: x[1])
@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_no_name_is_borrowed_from_a_neighbour(tmp_path, strip, hash_style):
    program = build("symbols.c", "-rdynamic", f"-Wl,--hash-style={hash_style}")
    run(*strip, program, "-o", tmp_path / "stripped")
    module = Module(tmp_path / "stripped")
    for function in ["after_sized", "after_unsized"]:
        code = code_of(program, function)
        assert module.names(code) == {f"stripped+{code[0]:#x}"}
    for function in ["f", "open_alias"]:
        assert module.names(code_of(program, function)) == {function}
    assert module.names([at - 17 for at in code_of(program, "after_unsized")]) == {"unsized"}
    assert module.notes == []


def test_a_symbol_without_size_or_unwind_data_reaches_the_next(tmp_path):
    program = build("symbols.c", "-rdynamic")
    code = [at + 17 for at in code_of(program, "after_unsized")]
    assert Module(program).names(code) == {"unsized_without_unwind_data"}
    # Without .symtab, any number of functions may lie in between.
    run("strip", program, "-o", tmp_path / "stripped")
    assert Module(tmp_path / "stripped").names(code[9:10]) == {f"stripped+{code[9]:#x}"}


@pytest.mark.parametrize("flags", [
    ("-fuse-ld=bfd",), ("-fuse-ld=gold",), ("-fuse-ld=lld",), ("-fuse-ld=mold",),
    ("-fcf-protection", "-Wl,-z,ibtplt,-z,now"), ("-static",),
], ids=str)
def test_plt_stubs_are_named_after_their_target(flags):
    program = build("symbols.c", *flags)
    code = run("objdump", "--disassemble=main", program)
    called = [int(target, 16) for target in re.findall(r"\tcall +(\w+)", code)]
    expected = {"getppid" if "-static" in flags else "getppid@plt", "strlen@plt"}
    assert Module(program).names(called + [at + 4 for at in called]) == expected


def test_mini_debug_info_adds_the_static_functions(tmp_path):
    program = build("symbols.c", "-rdynamic")
    mini, stripped = tmp_path / "mini", tmp_path / "stripped"
    run("objcopy", "--only-keep-debug", program, mini)
    run("objcopy", "--strip-all", "--keep-symbol=after_sized", mini)
    run("xz", mini)
    run("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}.xz", program, stripped)
    module = Module(stripped)
    code = code_of(program, "after_sized") + code_of(program, "f")
    assert module.names(code) == {"after_sized", "f"}

    shutil.copy(__file__, f"{mini}.xz")
    run("objcopy", f"--update-section=.gnu_debugdata={mini}.xz", stripped)
    assert module.names(code) == {f"stripped+{code[0]:#x}", "f"}
    assert len(module.notes) == 1 and "MiniDebugInfo is damaged" in module.notes[0]
