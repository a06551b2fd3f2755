"""The dumps that people attach to tickets: the JVM's, Go's and systemd-coredump's."""
import re
import signal
import subprocess

import pytest

from address_names import build_go
from example_profiles import COREDUMP, GOROUTINES, JSTACK, collapse
from harness import TARGETS, read_line, run


def test_coredump_threads_and_modules():
    assert collapse(COREDUMP, "--tid", 20, "--show", "module").stacks == {
        "app`main;libc.so.6`poll": 1}


def test_a_stack_as_long_as_systemd_allows_is_marked():
    def of_depth(depth):
        [stack] = collapse("Stack trace of thread 20:\n" + "".join(
            f"#{i} 0x0000550000000001 descend (app + 0x10)\n" for i in range(depth))).stacks
        return stack.split(";")
    assert of_depth(63) == ["descend"] * 63
    assert of_depth(64) == ["[truncated]"] + ["descend"] * 64


def test_jstack_threads_lines_and_states():
    assert collapse(JSTACK, "-s", "--show", "tid,line").stacks == {
        "main (tid 20);shop.Main.main (Main.java:12);shop.Till.add (Till.java:31);[running]": 1,
        "pool 1 (tid 21);java.lang.Thread.run (Thread.java:840);shop.Till.total (Till.java:40);"
        "[sleeping]": 1}


def test_a_heading_with_the_jdks_version_is_no_stray_line():
    text = JSTACK.replace("sharing):\n", "sharing)\n         JDK version: OpenJDK (21.0.13+9)\n")
    assert text != JSTACK and collapse(text).stderr == collapse(JSTACK).stderr


def test_a_wait_in_native_code_is_not_running_as_java_has_it():
    text = JSTACK.replace("shop.Till.add(Till.java:31)", "sun.nio.ch.EPoll.wait(Native Method)")
    assert collapse(text, "-s", "--tid", 20).stacks == {
        "shop.Main.main;sun.nio.ch.EPoll.wait;[sleeping]": 1}


def test_an_exception_printed_into_a_dump_is_not_the_threads_stack():
    exception = "java.io.IOException: closed\n\tat shop.Log.write(Log.java:3)\n"
    done = collapse(JSTACK.replace("\tat shop.Main", exception + "\tat shop.Main"), "--tid", 20)
    assert done.stacks == {"[truncated];shop.Till.add": 1}


def test_goroutines_lines_and_states():
    assert collapse(GOROUTINES, "-s", "--show", "line").stacks == {
        "main.main (main.go:12);main.(*Till).add (till.go:31);[running]": 1,
        "main.serve.func1 (main.go:20);main.take (queue.go:40);[sleeping]": 1}


def test_a_stack_whose_middle_go_left_out_is_marked():
    text = GOROUTINES.replace("main.main()", "...401 frames elided...\nmain.main()")
    assert collapse(text, "--state", "running").stacks == {"[truncated];main.(*Till).add": 1}


@pytest.mark.parametrize("creator, start", [("", "[truncated]"), (" in goroutine 1", "main.f")])
def test_an_older_go_cuts_a_long_stack_without_a_word(creator, start):
    [stack] = collapse("goroutine 7 [select]:\n" + "main.f()\n\t/src/f.go:3 +0x1d\n" * 98
                       + f"created by main.main{creator}\n\t/src/f.go:9 +0x66\n").stacks
    assert stack.split(";")[0] == start


def assert_is_stuck_java(text):
    done = collapse(text, "-t", "-s")
    assert sum(done.stacks.values()) == len(re.findall(r"(?m)^\".* nid=", text))
    of_thread = {stack.split(";")[0]: (stack, count) for stack, count in done.stacks.items()}
    for name, end in (("one", "app.Stuck.cross;[sleeping]"),
                      ("other", "app.Stuck.cross;[sleeping]"),
                      ("busy", "app.Stuck.spin;[running]"),
                      ('odd "name" #7', "jdk.internal.misc.Unsafe.park;[sleeping]")):
        stack, count = of_thread[name]
        assert stack.startswith(f"{name};java.lang.Thread.run;") and stack.endswith(end)
        assert count == 1
    assert of_thread["main"][0].startswith("main;app.Stuck.main;java.io.")
    assert "the JVM reports a deadlock" in done.stderr
    return done


@pytest.mark.full
def test_real_jvm(processes, tmp_path):
    run("javac", "-d", tmp_path, TARGETS / "Stuck.java")
    jvm = processes.start("java", "-cp", tmp_path, "app.Stuck")
    log = [jvm.greeting]
    while log[-1] != "ready":
        log.append(read_line(jvm))
    for command in (["jstack", jvm.pid], ["jstack", "-l", jvm.pid],
                    ["jcmd", jvm.pid, "Thread.print"]):
        assert "skipped" not in assert_is_stuck_java(run(*command)).stderr
    jvm.send_signal(signal.SIGQUIT)
    while not log[-1].startswith("Found 1 deadlock"):
        log.append(read_line(jvm))
    assert_is_stuck_java("\n".join(log) + "\n")


@pytest.fixture(scope="module")
def goroutines(tmp_path_factory):
    return build_go(tmp_path_factory.mktemp("go"), "goroutines.go")


def assert_is_goroutines_go(text):
    done = collapse(text, "-s")
    assert sum(done.stacks.values()) == len(re.findall(r"(?m)^goroutine \d", text))
    [(taking, count)] = [item for item in done.stacks.items() if ".take" in item[0]]
    assert re.search(r"main.main.func1;main.\(\*queue\[...\]\).take;.*\[sleeping\]$", taking)
    assert count == 3
    [deep] = [stack for stack in done.stacks if "main.descend" in stack]
    assert deep.startswith("[truncated];main.descend;")
    assert done.stderr == ""


@pytest.mark.full
@pytest.mark.parametrize("ending, level", [("panic", "all"), ("panic", "system"), ("profile", "")])
def test_real_go(goroutines, ending, level):
    done = subprocess.run([goroutines, ending], env={"GOTRACEBACK": level}, capture_output=True,
                          text=True, timeout=60)
    assert_is_goroutines_go(done.stdout + done.stderr)


@pytest.mark.full
def test_real_go_on_sigquit(processes, goroutines):
    target = processes.start(goroutines, "wait", stderr=subprocess.PIPE)
    target.send_signal(signal.SIGQUIT)
    assert_is_goroutines_go(target.stderr.read().decode())


@pytest.mark.full
def test_gos_counted_profile_is_refused_by_name(goroutines):
    assert "debug=2" in collapse(run(goroutines, "counts"), status=1).stderr


@pytest.mark.parametrize("text, header, stack", [
    (JSTACK, r'"pool 1".*\n.*\n', "shop.Main.main;shop.Till.add"),
    (GOROUTINES, r"goroutine 7.*\n", "main.main;main.(*Till).add"),
], ids=["jstack", "go"])
def test_a_thread_with_no_heading_does_not_call_the_one_before(text, header, stack):
    assert collapse(re.sub(header, "", text)).stacks == {"[truncated];" + stack: 1}


@pytest.mark.parametrize("output", ["\nsold 3 apples\n",
                                    "java.lang.Throwable\n\tat shop.Log.write(Log.java:3)\n"])
def test_a_programs_output_ends_no_stack_without_a_mark(output):
    done = collapse(JSTACK.replace("\tat shop.Main", output + "\tat shop.Main"), "--tid", 20)
    assert done.stacks == {"[truncated];shop.Till.add": 1}


def test_an_exception_that_is_logged_between_threads_costs_no_mark():
    log = "cannot write\njava.io.IOException: closed\n\tat shop.Log.write(Log.java:3)\n"
    assert collapse(JSTACK.replace('"pool 1"', log + '"pool 1"')).stacks == collapse(JSTACK).stacks


@pytest.mark.parametrize("goroutine, outermost, start", [
    (7, "main.take", "[truncated]"), (1, "main.take", "[truncated]"),
    (1, "main.init.0", "main.init.0"), (1, "shop/till.init", "shop/till.init")])
def test_a_goroutine_with_no_root_and_no_creator_is_marked(goroutine, outermost, start):
    [stack] = collapse(f"goroutine {goroutine} [select]:\n{outermost}()\n\t/f.go:3 +0x1d\n").stacks
    assert stack.split(";")[0] == start


def test_a_virtual_thread_runs_on_top_of_its_carrier():
    mounted = ("   Mounted virtual thread #26\n"
               "\tat shop.Cart.sum(Cart.java:8)\n\tat shop.Cart.run(Cart.java:3)\n")
    done = collapse(JSTACK.replace('\n"pool 1"', mounted + '\n"pool 1"'))
    assert done.stacks == {"shop.Main.main;shop.Till.add;shop.Cart.run;shop.Cart.sum": 1,
                           "java.lang.Thread.run;shop.Till.total": 1}


def test_jhsdbs_frames():
    done = collapse('"main" #1 prio=5 tid=0x00007f10 nid=0x14 runnable [0x00007f20]\n'
                    "   java.lang.Thread.State: RUNNABLE\n"
                    "   JavaThread state: _thread_in_java\n"
                    " - shop.Till.add(int, long) @bci=3, line=31 (Compiled frame)\n"
                    "\t- locked <0x0000000710> (a shop.Till)\n"
                    " - shop.Main.main(java.lang.String[]) @bci=9, line=12 (Interpreted frame)\n")
    assert (done.stacks, done.stderr) == ({"shop.Main.main;shop.Till.add": 1}, "")
