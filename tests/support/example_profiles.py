"""Makes profiles in other tools' formats, and reads what pmp makes of them."""
import json

from harness import parse_folded, pmp


def collapse(content, *options, status=0):
    """Runs pmp collapse on text, bytes or a JSON value; the result has `.stacks`."""
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content)
    data = content.encode() if isinstance(content, str) else content
    done = pmp("collapse", *options, input=data, encoding=None, status=status)
    done.stderr = done.stderr.decode()
    if status:
        assert done.stdout == b"", "a failure left partial output"
    elif "-f" not in options:
        done.stacks = joined(done.stdout.decode())
    return done


def joined(folded):
    """{"root;leaf": count}"""
    return {";".join(stack): count for stack, count in parse_folded(folded).items()}


def refusal(content, *options):
    return collapse(content, *options, status=1).stderr


def report(*arguments, command="report", **options):
    return json.loads(pmp(command, "--json", *arguments, **options).stdout)


def selves_and_totals(functions):
    return {f["name"]: (f["self"], f["total"]) for f in functions}


def table(**columns):
    return dict(columns, length=len(next(iter(columns.values()))))


def firefox(version=56):
    """Ten samples of main;spin and then five of main;nap, laid out as that version has it."""
    strings = ["main", "spin", "nap", "app", "app.c"]
    frames = table(func=[0, 1, 2], address=[16, 32, -1], line=[3, 7, None], category=[None] * 3)
    funcs = table(name=[0, 1, 2], resource=[0, 0, -1], fileName=[4, 4, None])
    tables = dict(frameTable=frames, funcTable=funcs, resourceTable=table(lib=[0], name=[3]),
                  stackTable=table(frame=[0, 1, 2], prefix=[None, 0, 0]))
    samples = table(stack=[1] * 10 + [2] * 5, time=[500 + 10 * i for i in range(15)], weight=None)
    thread = dict(name="worker", pid="12" if version >= 47 else 12, tid="13.1", samples=samples)
    shared = {}
    if version >= 50:
        del samples["time"]
        samples["timeDeltas"] = [500] + [10] * 14
    (shared if version >= 56 else thread)["stringArray"] = strings
    if version >= 58:
        del funcs["fileName"]
        funcs["source"] = [0, 0, None]
        shared["sources"] = table(filename=[4])
    (shared if version >= 60 else thread).update(tables)
    if version >= 66:
        tables["stackTable"]["prefixOffset"] = [0, 1, 2]
        del tables["stackTable"]["prefix"]
    if version >= 70:
        del tables["resourceTable"]["lib"]
        frames["lib"] = [0, 0, -1]
    if version >= 71:
        frames.update(flags=[18, 18, 0], address=[16, 32, 0], lib=[0, 0, 0], line=[3, 7, 0])
    if version >= 75:
        funcs.update(flags=[12, 12, 0], resource=[0, 0, 0], source=[0, 0, 0])
    return dict(meta=dict(preprocessedProfileVersion=version, interval=10, startTime=1.7e12),
                libs=[dict(name="app", path="/no/such/app", codeId="00112233" * 5)],
                shared=shared, threads=[thread])


def speedscope(*profiles, names=("a", "b", "c")):
    return {"$schema": "https://www.speedscope.app/file-format-schema.json",
            "shared": {"frames": [{"name": name, "col": None} for name in names]},
            "profiles": list(profiles)}


def sampled(samples, weights, unit="none", name="main"):
    return dict(type="sampled", name=name, unit=unit, startValue=0, endValue=sum(weights),
                samples=samples, weights=weights)


def evented(*events):
    return dict(type="evented", name="main", unit="milliseconds", startValue=0, endValue=99,
                events=[dict(type=kind, frame=frame, at=at) for kind, frame, at in events])


def varint(value):
    value &= (1 << 64) - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """A protobuf message from (number, integer or bytes) pairs."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


def pprof(value=3, location=900):
    """Strings first, sparse ids, unpacked lists, an inlined call and a location with no name."""
    strings = [b"", b"samples", b"count", b"outer", b"inner", b"/no/such/libx.so"]
    return message(
        *((6, text) for text in strings),
        (2, message((1, location), (1, 70), (2, value))),
        (4, message((1, 900), (4, message((1, 8))), (4, message((1, 5))))),
        (4, message((1, 70), (2, 4), (3, 0x7010))),
        (5, message((1, 5), (2, 3))), (5, message((1, 8), (2, 4))),
        (3, message((1, 4), (2, 0x7000), (3, 0x8000), (4, 0x2000), (5, 5))),
        (1, message((1, 1), (2, 2))), (99, b"a field from the future"))


GDB = """\
[New LWP 21]
0x00007f01 in poll () from /lib/libc.so.6

Thread 2 (Thread 0x7f00 (LWP 21) "pool 1"):
#0  0x00007f02 in ?? () from /lib/libc.so.6
#1  <signal handler called>
#2  Queue<void (int)>::take (this=0x1, why=0x2 "x) at y.c:9") at src/queue.h:40
#3  0x00005503 in (anonymous namespace)::serve(void*) ()

Thread 1 (Thread 0x7f10 (LWP 20) "app"):
#0  0x00007f01 in poll () from /lib/libc.so.6
#1  0x00005501 in main (argc=1, argv=0x7ffe) at app.c:12
[Inferior 1 (process 20) detached]
"""

EU_STACK = """\
PID 20 - process
TID 20:
#0  0x00007f0000000001 poll@@GLIBC_2.2.5
#1  0x0000550000000001 main
TID 21:
#0  0x00007f0000000002
#1  0x0000550000000002 void ns::take<int>(int, char const*)
"""

PERF = """\
pool 1    21 [001]   100.000000:     250000 cpu-clock:u:
\t    5502 ns::take(int) const+0x12 (/opt/my app (v2)/app)
\t    7f02 [unknown] (/lib/libc.so.6)

dd    20 [000]   101.500000:     750000 cpu-clock:u:
\t    5510 step+0x1 (inlined)
\t    5510 main+0x20 (/bin/dd (deleted))

"""

COREDUMP = """\
Process 20 (app) of user 1000 dumped core.

Module libc.so.6 from deb glibc-2.36-9.amd64
Stack trace of thread 20:
#0  0x00007f0000000001 poll (libc.so.6 + 0xfc1df)
#1  0x0000550000000001 main (app + 0x1189)

Stack trace of thread 21:
#0  0x00007f0000000002 n/a (libc.so.6 + 0x85f16)
#1  0x0000550000000002 _ZN2ns4takeEi (app + 0x12a0)
#2  0x0000000000000001 n/a (n/a + 0x0)
ELF object binary architecture: AMD x86-64
"""

JSTACK = """\
Full thread dump OpenJDK 64-Bit Server VM (17.0.9+9 mixed mode, sharing):

"main" #1 prio=5 os_prio=0 cpu=41.20ms elapsed=9.10s tid=0x00007f10 nid=0x14 runnable  [0x00007f20]
   java.lang.Thread.State: RUNNABLE
\tat shop.Till.add(Till.java:31)
\tat shop.Main.main(Main.java:12)

"pool 1" #14 daemon prio=5 os_prio=0 tid=0x00007f11 nid=0x15 waiting for monitor entry  [0x00007f21]
   java.lang.Thread.State: BLOCKED (on object monitor)
\tat shop.Till.total(Till.java:40)
\t- waiting to lock <0x0000000710> (a shop.Till)
\tat java.lang.Thread.run(java.base@17.0.9/Thread.java:840)

JNI global refs: 6, weak refs: 0
"""

GOROUTINES = """\
panic: no change left

goroutine 1 [running]:
main.(*Till).add(0xc000012345, {0x4a1f20?, 0x3})
\t/src/shop/till.go:31 +0x1d
main.main()
\t/src/shop/main.go:12 +0x2b

goroutine 7 [chan receive, 5 minutes]:
main.take(...)
\t/src/shop/queue.go:40
main.serve.func1()
\t/src/shop/main.go:20 +0x25
created by main.serve in goroutine 1
\t/src/shop/main.go:19 +0x66
"""

# For each text format, a text and its stacks.
TEXTS = {
    "folded": ("main;caf\u00e9 \U0001f525 2\nmain;work 3\n",
               {"main;caf\u00e9 \U0001f525": 2, "main;work": 3}),
    "gdb": (GDB, {"main;poll": 1, "(anonymous namespace)::serve;Queue<void (int)>::take;"
                                  "<signal handler called>;[libc.so.6]": 1}),
    "eu-stack": (EU_STACK, {"main;poll": 1, "ns::take<int>;[unknown]": 1}),
    "perf": (PERF, {"[libc.so.6];ns::take": 250000, "main;step": 750000}),
    "systemd-coredump": (COREDUMP, {"main;poll": 1, "[unknown];ns::take;[libc.so.6]": 1}),
    "jstack": (JSTACK, {"shop.Main.main;shop.Till.add": 1,
                        "java.lang.Thread.run;shop.Till.total": 1}),
    "go": (GOROUTINES, {"main.main;main.(*Till).add": 1, "main.serve.func1;main.take": 1}),
}
