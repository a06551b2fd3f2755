"""What pmp does not read is refused by name, and never taken for something else."""
import bz2
import io
import tarfile

import pytest

from example_profiles import refusal
from hang_dumps import settle
from harness import pmp


def tar_of(data):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        member = tarfile.TarInfo("run.folded")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


OTHERS = {
    "stackcollapse-sample": "Analysis of sampling shop (pid 20) every 1 millisecond\n"
                            "Call graph:\n    9 Thread_20\n      9 main  (in shop) + 12\n",
    ".cpuprofile": {"nodes": [], "samples": [1], "timeDeltas": [100]},
    "Chrome's format": [{"name": "add", "ph": "X", "ts": 1, "dur": 2}],
    "speedscope": {"traceEvents": []},
    "jfrconv": b"FLR\0\0\2\0\1" + bytes(60),
    "pprof -proto": b"".join(n.to_bytes(8, "little") for n in (0, 3, 0, 10000, 0)),
    "callgrind": "# callgrind format\nevents: Ir\nfn=main\n12 400\n13 20\n",
    "stackcollapse-bpftrace": "Attaching 1 probe...\n@[\n    add+12\n    main+40\n]: 7\n",
    "DTrace": "\n  shop`add+0x1c\n  shop`main+0x28\n    7\n",
    "`perf script`": "# Overhead  Command  Symbol\n    70.00%  shop  [.] add\n",
    "lldb": "* thread #1\n    frame #0: 0x0000550000000001 shop`add at till.c:31\n",
    "Python traceback": 'Traceback (most recent call last):\n  File "shop.py", line 12\n',
    "jstack": "java.io.IOException: error 5\n\tat shop.Log.write(Log.java:3)\n",
    "--mixed": '----------------- 20 -----------------\n"main" #1 prio=5 nid=0x14 runnable\n'
               "0x00007f02\t* shop.Till.add() bci:3 line:31 (Interpreted frame)\n",
    "sanitizer": "==20==ERROR: AddressSanitizer: SEGV\n    #0 0x5501 in add till.c:31\n",
    "bzcat": bz2.compress(b"main;add 2\n"),
    "tar archive": tar_of(b"main;add 2\n"),
    "not a profile": "Report\ntotal 124\nSamples: 300\nEvent count 9\n",
}


@pytest.mark.parametrize("words", OTHERS)
def test_refused_with_the_cause(words):
    assert words in refusal(OTHERS[words])


@pytest.mark.parametrize("options", [("-d", 0), ("-d", 0.1), ("-d", 0, "--json")])
def test_pmps_own_dump_is_no_profile(processes, options):
    target = processes.start("sleep", 60, ready=False)
    settle(target.pid)
    assert "the report of pmp dump" in refusal(pmp("dump", "-p", target.pid, *options).stdout)
