"""Blocked threads, against each runtime's own backtrace."""
import json
import os
import re

import pytest

from hang_dumps import Dump
from harness import assert_unharmed
from languages import each_runtime
from recording import record


def own_frames(thread, language):
    return [[re.sub(r" \(.*\)$", "", frame["function"]), frame["file"] or "", frame["line"] or 0]
            for frame in thread["frames"] if frame["language"] == language]


@each_runtime("python")
def test_python(runtime, processes):
    target = runtime.start(processes, "known")
    threads = Dump(target.pid).by_name
    for name, frames in json.loads(target.greeting).items():
        assert own_frames(threads[name], "python") == frames, name
    assert_unharmed(target)


@each_runtime("java")
@pytest.mark.parametrize("flag", ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_java(runtime, processes, flag):
    target = runtime.start(processes, "known", flag)
    threads = Dump(target.pid).by_name
    for name, frames in json.loads(target.greeting).items():
        expected = [[re.sub(r"/(0x)?\w+(?=\.)", "", function), file, line]
                    for function, file, line in frames]
        assert [[function, os.path.basename(file), line] for function, file, line in
                own_frames(threads[name], "java")] == expected, name
    is_inlined = {frame["function"]: frame["inlined"] for frame in threads["compiled"]["frames"]}
    assert is_inlined["Known.inlinedLeaf"] == (flag != "-Xint")
    assert_unharmed(target)
