"""Large programs in each language."""
import zipfile

import pytest

from harness import ROOT, TARGETS, assert_unharmed, build, count_with, run, wait_until
from languages import SOURCES, named
from recording import BOTH_WAYS, record
from servers import QUIET

pytestmark = [pytest.mark.full, pytest.mark.alone]


def share(done, *chain):
    return count_with(done.stacks, *chain) / done.samples


def record_command(runtime, *command, thread):
    done = record("-F", 299, "--state", "running", "--thread", thread, "--", *command,
                  env=runtime.environment, timeout=120)
    print(f"\n{done.samples} samples, {1 - share(done, '[truncated]'):.1%} whole")
    assert done.samples > 200 and "not shown" not in done.stderr
    known_gaps = share(done, "[not stopped]") + share(done, "Builtins_NotifyDeoptimized")
    assert known_gaps < 0.1 and share(done, "[truncated]") < known_gaps + 0.02
    # In a whole stack, only a function that has yet to build its frame may lack a name.
    unnamed = [done.count(lambda stack: stack[0] != "[truncated]" and "[jit]" in stack[part])
               for part in (slice(-1), slice(-1, None))]
    assert unnamed[0] < 0.01 * done.samples and unnamed[1] < 0.1 * done.samples
    return done


@BOTH_WAYS
def test_gunicorn_with_a_c_extension(processes, tmp_path, way):
    headers = run("/usr/bin/python3", "-c", "import sysconfig as s; print(s.get_path('include'))")
    (tmp_path / "tally.so").symlink_to(
        build("languages/tally.c", "-shared", "-fPIC", f"-I{headers.strip()}"))
    socket = tmp_path / "socket"
    server = processes.start("/usr/bin/python3", "-m", "gunicorn", "-w", 2, "--threads", 4, "-b",
                             f"unix:{socket}", "--pythonpath", f"{tmp_path},{SOURCES}",
                             "shop:application", with_children=True, **QUIET)
    wait_until(socket.exists, "gunicorn listens")
    for _ in range(6):
        processes.start("/usr/bin/python3", TARGETS / "http_load.py", socket, "/")
    done = record("-p", server.pid, "--children", "-d", 2, "-s", *way)
    assert_unharmed(server)
    chain = ("py::application", "py::price_basket", "tally_add_up", "tally_locked")
    assert count_with(done.stacks, *chain, "[running]") > 0.5 * done.ticks
    assert done.count(lambda stack: set(chain) < set(stack) and "pthread_mutex_lock" in stack and
                      stack[-1] == "[sleeping]") > 0.5 * done.ticks
    assert share(done, "[truncated]") < 0.01


def test_javac(tmp_path):
    java = named("java-25")
    with zipfile.ZipFile(java.folder / "lib/jvm/lib/src.zip") as sources:
        files = [sources.extract(name, tmp_path) for name in sources.namelist()
                 if name.startswith("jdk.compiler/") and name.endswith(".java")]
    done = record_command(java, java.tool("javac"), "-J-XX:-UsePerfData", "-nowarn", "-proc:none",
                          "--patch-module", f"jdk.compiler={tmp_path}/jdk.compiler", "-d",
                          tmp_path / "out", *files, thread="^javac$")
    assert share(done, "com.sun.tools.javac.Main.main", "com.sun.tools.javac.Main.compile") > 0.9
    assert share(done, "com.sun.tools.javac.comp.Attr.attribTree") > 0.2


def test_tsc():
    node = named("node-26")
    done = record_command(node, node.tool("node"), ROOT / "node_modules/typescript/lib/tsc.js",
                          "--noEmit", "-p", ROOT, thread="MainThread")
    assert share(done, "executeCommandLine", "executeCommandLineWorker") > 0.7
    assert share(done, "checkSourceFile") > 0.1


def test_the_erlang_compiler(tmp_path):
    erlang = named("erlang-29")
    [library] = erlang.folder.glob("lib/erlang/lib/stdlib-*")
    done = record_command(erlang, erlang.tool("erl"), "+S", 1, "+sbwt", "none", "-noshell", "-eval",
                          f'{{ok, _}} = compile:file("{library}/src/erl_lint.erl", '
                          f'[{{outdir, "{tmp_path}"}}]), halt().', thread="erts_sched")
    assert share(done, "compile:internal_comp/5") > 0.7
    assert done.count(lambda stack: any(frame.startswith("beam_ssa") for frame in stack)) > 50
