"""Builds and starts the programs of tests/targets/languages in each runtime of runtimes.txt."""
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TARGETS, run_once_in

SOURCES = TARGETS / "languages"
SUFFIXES = dict(python=".py", java=".java", erlang=".erl", go=".go", node=".js", sbcl=".lisp")


@dataclass(frozen=True)
class Runtime:
    name: str
    is_debians: bool

    def __str__(self):
        return self.name

    @property
    def language(self):
        return self.name.split("-")[0]

    @property
    def folder(self):
        return Path("/usr") if self.is_debians else ROOT / ".tools/runtimes" / self.name

    def tool(self, name):
        return self.folder / "bin" / name

    @property
    def environment(self):
        own = dict(LC_ALL="C.UTF-8", GOCACHE=str(BUILD / "go-cache"), CGO_ENABLED="1", CC="gcc",
                   CXX="g++", GOFLAGS="-buildvcs=false", GOTOOLCHAIN="local", GOPROXY="off")
        if not self.is_debians:
            own["SBCL_HOME"] = str(self.folder / "lib/sbcl")
        return {**os.environ, **own}

    def source(self, program):
        return SOURCES / ((program.title() if self.language == "java" else program) +
                          SUFFIXES[self.language])

    def compiled(self, source, *command):
        """The folder in which the command has been run on the source."""
        key = hashlib.sha1(repr((source.read_bytes(), command)).encode()).hexdigest()[:12]
        folder = BUILD / "targets" / f"{self.name}-{key}"
        run_once_in(folder, *command, source, env=self.environment)
        return folder

    def command(self, program, *flags):
        source = self.source(program)
        if self.language == "java":
            folder = self.compiled(source, self.tool("javac"), "-encoding", "UTF-8", "-d", ".")
            return [self.tool("java"), "-XX:-UsePerfData", "-XX:+UnlockDiagnosticVMOptions",
                    "-XX:+ShowHiddenFrames", "-Xbatch", *flags, "-cp", folder, source.stem]
        if self.language == "erlang":
            return [self.tool("erl"), "+S", "1", "+sbwt", "none", *flags, "-noshell", "-pa",
                    self.compiled(source, self.tool("erlc")), "-s", program, "main"]
        if self.language == "go":
            # The C functions of the one have names only in the symbol table.
            flags += ("-ldflags=-s -w",) * (program != "churn")
            return [self.compiled(source, self.tool("go"), "build", *flags, "-o",
                                  program) / program]
        if self.language == "sbcl":
            return [self.tool("sbcl"), *flags, "--script", source]
        return [self.tool("python3" if self.language == "python" else "node"), *flags, source]

    def start(self, processes, program, *flags, arguments=(), prefix=(), **options):
        return processes.start(*prefix, *self.command(program, *flags), *arguments,
                               env=self.environment, **options)


def rows():
    lines = (ROOT / "tests/runtimes.txt").read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def each_runtime(*patterns):
    """Runs a test with `runtime` set to each of those whose names start so."""
    chosen = [row for row in rows() if not patterns or row[0].startswith(patterns)]
    newest = {name.split("-")[0]: name for name, when, *_ in chosen if when == "full"}.values()
    return pytest.mark.parametrize("runtime", [
        pytest.param(Runtime(name, not packages), id=name,
                     marks=[pytest.mark.full, getattr(pytest.mark, when),
                            *[pytest.mark.older] * (name not in newest)])
        for name, when, *packages in chosen])


def newest_names(*languages):
    last = {name.split("-")[0]: name for name, *_ in rows()}
    return [last[language] for language in languages or last]


def newest_runtimes(*languages):
    """As each_runtime, with only the last of each language."""
    return each_runtime(*newest_names(*languages))


def named(name):
    return next(Runtime(name, not packages) for found, _, *packages in rows() if found == name)


def short_name(frame):
    """"most" for "py::most", "Split.most", "split:most/0", "main.most" and "MOST"."""
    frame = re.sub(r"^\((?:FLET|SB-PCL::FAST-METHOD) (\S+).*", r"\1", frame)
    return re.split(r"[.:]", re.sub(r"/\d+$| \(.*\)$", "", frame))[-1].lower()


def churn_calls(stack):
    return [name for name in map(short_name, stack[1:]) if re.fullmatch("n[ab]*", name)]


def assert_calls_can_be(stack):
    """In the churn programs, each function's name is its caller's and one letter more."""
    calls, line = churn_calls(stack), ";".join(stack)
    assert all(callee[:-1] == caller for caller, callee in zip(calls, calls[1:])), line
    assert "[truncated]" in stack or calls[:1] in ([], ["n"]), line
