"""Input that is compressed with gzip, zstd or xz."""
import gzip
import hashlib
import lzma
import subprocess

import pytest

from example_profiles import collapse, firefox, pprof, refusal
from harness import pmp


def zstd(data, *options):
    return subprocess.check_output(["zstd", "-c", *options], input=data)


COMPRESSORS = {"gzip": gzip.compress, "zstd": zstd,
               "xz": lambda data: lzma.compress(data, preset=1)}
each_compressor = pytest.mark.parametrize("name", COMPRESSORS)

# Hashes do not compress, so these fill pmp's buffers several times either way.
STACKS = {f"main;f{hashlib.sha256(b'%d' % i).hexdigest()}": i + 1 for i in range(6000)}
TEXT = "".join(f"{stack} {count}\n" for stack, count in STACKS.items()).encode()


@each_compressor
def test_the_content_says_how_a_file_is_compressed(name, tmp_path):
    compress = COMPRESSORS[name]
    (tmp_path / "misnamed.json.gz").write_bytes(compress(TEXT))
    done = collapse("", tmp_path / "misnamed.json.gz")
    assert (done.stacks, done.stderr) == (STACKS, "")
    assert collapse(compress(b"")).stacks == {}
    assert collapse(compress(pprof())).stacks == {"libx.so+0x2010;outer;inner": 3}
    own = collapse(firefox(), "-f", "firefox").stdout
    assert collapse(compress(own)).stacks == {"main;spin": 10, "main;nap": 5}


@each_compressor
def test_joined_files_are_read_to_the_end(name):
    compress = COMPRESSORS[name]
    parts = [compress(TEXT[:9]), compress(b""), bytes(4), compress(TEXT[9:-3]),
             gzip.compress(TEXT[-3:]), bytes(512)]
    assert collapse(b"".join(parts)).stacks == STACKS
    assert "followed by other data" in refusal(compress(TEXT) + b"main;lost 1\n")


@each_compressor
def test_cut_and_damaged_files_are_refused(name):
    packed = COMPRESSORS[name](TEXT)
    for size in 6, 20, len(packed) // 2, len(packed) - 1:
        assert f"the {name} data is cut short" in refusal(packed[:size]), size
    assert f"the {name} data is cut short" in refusal(packed + packed[:1])
    assert f"the {name} data is damaged" in refusal(packed[:-1] + bytes([packed[-1] ^ 1]))


def test_zstd_frames_that_hold_no_content_are_passed_over():
    skippable = b"\x50\x2a\x4d\x18" + (3).to_bytes(4, "little") + b"abc"
    assert collapse(skippable + zstd(b"a;b 1\n") + skippable).stacks == {"a;b": 1}


def test_a_huge_window_is_refused():
    assert "the zstd data needs memory beyond the limit" in refusal(zstd(TEXT, "--long=30"))


@pytest.mark.full
@each_compressor
def test_a_bomb_is_refused(name, tmp_path):
    (tmp_path / "bomb").write_bytes(COMPRESSORS[name](b"\n" * (1 << 24)) * 1000)
    said = pmp("collapse", tmp_path / "bomb", status=1).stderr
    assert f"the {name} data expands beyond the limit" in said
