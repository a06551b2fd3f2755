"""Firefox, speedscope and pprof files, round trips, and merging."""
import collections
import gzip
import json
import random

import pytest

from example_profiles import (PERF, collapse, evented, firefox, joined, message, pprof, refusal,
                              report, sampled, speedscope, table)
from harness import build, pmp
from timelines import many_tasks

FORMATS = ["folded", "firefox", "speedscope", "pprof"]


@pytest.mark.parametrize("version", [41, 47, 50, 56, 58, 60, 66, 70, 71, 75])
def test_each_firefox_layout(version):
    done = collapse(firefox(version), "--show", "tid,line,module", "--time", "50ms..120ms")
    assert done.stacks == {"worker (tid 13);app`main (app.c:3);app`spin (app.c:7)": 5,
                           "worker (tid 13);app`main (app.c:3);nap": 2}
    assert done.stderr == ""


def changed(document, path, value):
    *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    inner = document
    for key in parents:
        inner = inner[key]
    inner[last] = value
    return document


def test_json_as_people_have_it():
    document = changed(firefox(), "shared.stringArray.1", 'caf\u00e9 \U0001f525 "q"')
    for content in (json.dumps(document, indent=2, sort_keys=True).replace("\n", "\r\n"),
                    "\ufeff" + json.dumps(document, ensure_ascii=False),
                    json.dumps(document).encode("utf-16"),
                    gzip.compress(json.dumps(document).encode())):
        assert collapse(content).stacks == {'main;caf\u00e9 \U0001f525 "q"': 10, "main;nap": 5}


def test_firefox_warnings():
    assert "version 76 is newer" in collapse(firefox(76)).stderr
    done = collapse(changed(firefox(), "threads.0.samples.stack.0", None))
    assert done.stacks["main;spin"] == 9 and "left out 1 sample with no stack" in done.stderr


def test_names_from_a_sidecar(tmp_path):
    document = changed(firefox(49), "threads.0.stringArray", ["0x10", "0x20", "0x28", "app", ""])
    changed(document, "threads.0.frameTable.address.2", 40)
    changed(document, "threads.0.funcTable.resource.2", 0)
    path = tmp_path / "run.json.gz"
    path.write_bytes(gzip.compress(json.dumps(document).encode()))
    done = pmp("collapse", path)
    assert joined(done.stdout) == {"app+0x10;app+0x20": 10, "app+0x10;app+0x28": 5}
    assert "00112233" * 5 in done.stderr and "--debug-dir" in done.stderr

    inlined = [dict(function=3), dict(function=1)]
    library = dict(debug_name="app", debug_id="33221100-1100-3322-0011-223300112233",
                   known_addresses=[[40, 1], [16, 0], [32, 1]],
                   symbol_table=[dict(rva=0, symbol=1, frames=inlined),
                                 dict(rva=30, symbol=2, frames=inlined)])
    sidecar = dict(string_table=["UNKNOWN", "main", "ns::work(int)", "step"], data=[library])
    (tmp_path / "run.json.syms.json").write_text(json.dumps(sidecar))
    # Inlined calls are true only of a symbol that has one address.
    assert joined(pmp("collapse", path).stdout) == {"main;step;ns::work": 15}
    library["debug_id"] = "f" + library["debug_id"][1:]
    (tmp_path / "run.json.syms.json").write_text(json.dumps(sidecar))
    assert "main" not in pmp("collapse", path).stdout


def test_speedscope_sampled_and_evented():
    document = speedscope(sampled([[0, 1], [], [0, 1], [2]], [1, 50, 2, 4]),
                          sampled([[0]], [5], name="other"))
    assert collapse(document, "-t").stacks == {"main;a;b": 3, "main;c": 4, "other;a": 5}
    assert "--time needs a timeline" in refusal(document, "--time", "1s..")
    document = speedscope(evented(("O", 0, 2), ("O", 1, 3), ("C", 1, 7), ("C", 0, 9),
                                  ("O", 2, 20), ("C", 2, 21)))
    assert collapse(document).stacks == {"a": 3, "a;b": 4, "c": 1}
    assert collapse(document, "--time", "..3ms").stacks == {"a": 1, "a;b": 2}


def test_fractions_of_a_second_are_not_rounded_away():
    document = speedscope(sampled([[0]] * 3 + [[1]], [0.01] * 4, unit="seconds"))
    done = collapse(document)
    assert done.stacks == {"a": 30, "b": 10} and "these are in milliseconds" in done.stderr
    found = report(input=json.dumps(document))
    assert (found["samples"], found["unit"]) == (0.04, "seconds")


def test_pprof_in_any_order():
    assert collapse(pprof()).stacks == {"libx.so+0x2010;outer;inner": 3}
    assert "choose from samples" in refusal(pprof(), "--from", "pprof:cpu")


DAMAGE = {
    "the JSON is cut short": json.dumps(firefox())[:-20],
    "line 2, offset 12: this is not valid JSON": '{"meta":\n[1,]}',
    "more text follows": json.dumps(firefox()) * 2,
    "deeper than the limit of 200": '{"a":' + "[" * 100000,
    "neither a Firefox Profiler nor a speedscope": {"rows": []},
    "raw Gecko profile": {"meta": {"version": 27}, "threads": []},
    "from version 41 on": firefox(40),
    "samples.stack refers to a row": changed(firefox(), "threads.0.samples.stack.3", 3),
    "stackTable.prefix refers to a row": changed(firefox(), "threads.0.stackTable.prefix.1", 1),
    "prefixOffset is negative, too large":
        changed(firefox(66), "shared.stackTable.prefixOffset.1", 2),
    "samples.weight differs in length": changed(firefox(), "threads.0.samples.weight", [1, 1]),
    "samples.weight is negative": changed(firefox(), "threads.0.samples.weight", [-1] * 15),
    "samples.length is not the 15 rows": changed(firefox(), "threads.0.samples.length", 10**12),
    "funcTable.name is missing": changed(firefox(), "threads.0.funcTable", {}),
    "as many weights as samples": speedscope(sampled([[0]], [1, 2])),
    "not the index of a frame": speedscope(sampled([[3]], [1])),
    "weight is negative": speedscope(sampled([[0]], [-1])),
    "one profile is in samples and another in bytes":
        speedscope(sampled([[0]], [1]), sampled([[0]], [1], unit="bytes")),
    "closes a, which is not the innermost":
        speedscope(evented(("O", 0, 0), ("O", 1, 0), ("C", 0, 1))),
    "an earlier one": speedscope(evented(("O", 0, 5), ("C", 0, 4))),
    "never close a": speedscope(evented(("O", 0, 5))),
    "pprof data is damaged or cut short": pprof()[:-5],
    "a location that does not exist": pprof(location=1),
    "32 frames for each byte": pprof() + message((4, message((1, 1), *[(4, b"")] * 999)),
                                                 (2, message((1, b"\1" * 999), (2, 1)))),
    "a sample is negative": pprof(value=-1),
}


@pytest.mark.parametrize("complaint", DAMAGE)
def test_damage_is_refused_with_its_place(complaint):
    said = refusal(DAMAGE[complaint])
    assert complaint in said and "offset " in said


def random_stacks(seed):
    rng = random.Random(seed)
    names = ["".join(rng.choices('ab:<>"\\&()[]{}/ \u00e9\u4e16\U0001f525', k=rng.randint(0, 9)))
             .join("xy") for _ in range(rng.randint(1, 30))]
    stacks = collections.Counter()
    for _ in range(rng.randint(0, 200)):
        frames = rng.choices(names, k=rng.choice([1, 2, 3, 8, 150]))
        frames.append(rng.choice(["[running]", "[sleeping]", "[disk]", "[stopped]"]))
        stacks[";".join(frames)] += rng.choice([1, 2, 9, 1000, 2**53 + 1])
    return dict(stacks)


@pytest.mark.parametrize("seed", range(8))
def test_any_profile_keeps_its_stacks_and_counts_through_every_format(seed):
    stacks = random_stacks(seed)
    content = "".join(f"{stack} {count}\n" for stack, count in stacks.items())
    for name in random.Random(seed).sample(FORMATS, len(FORMATS)):
        content = collapse(content, "-s", "-f", name).stdout
        assert collapse(content, "-s").stacks == stacks, name


@pytest.mark.parametrize("name", FORMATS)
def test_odd_profiles_survive(name):
    for text in ("", "[no stack] 3\n", ";".join(["f"] * 100000) + " 1\n"):
        assert collapse(collapse(text, "-f", name).stdout).stacks == joined(text)
    awkward = speedscope(sampled([[0, 1, 2]], [2]), names=["#one", "t;w\no", "three 3"])
    assert collapse(collapse(awkward, "-f", name).stdout).stacks == {"_#one;t:w o;three_3": 2}


@pytest.mark.parametrize("name", FORMATS[1:])
@pytest.mark.parametrize("event, unit", [("cpu-clock", "nanoseconds"), ("cycles", "cycles")])
def test_threads_and_units_survive(name, event, unit):
    text = PERF.replace("cpu-clock", event)
    saved = collapse(text, "-f", name).stdout
    assert collapse(saved, "--show", "tid").stacks == collapse(text, "--show", "tid").stacks
    assert report(input=saved, encoding=None)["unit"] == unit


def test_an_hour_asleep_costs_a_few_rows():
    samples = table(stack=[2, 2], timeDeltas=[0, 3599990], weight=[1, 359999])
    saved = collapse(changed(firefox(), "threads.0.samples", samples), "-f", "firefox").stdout
    rows = json.loads(saved)["threads"][0]["samples"]
    assert rows["length"] <= 8 and sum(rows["weight"]) == 360000 and rows["time"][-1] == 3599990
    assert collapse(saved, "--time", "10m..11m").stacks == {"main;nap": 6000}


@pytest.mark.parametrize("ending, key", [("json", "threads"), ("speedscope.json", "profiles")])
@pytest.mark.parametrize("names, tracks", [
    (["same"] * 1000, 1000), (["same"] * 1001, 1), (["a", "b"] * 600 + ["c"], 3),
    (["same"] * 5 + [f"n{i}" for i in range(1200)], 2)], ids=["few", "many", "mixed", "all-named"])
def test_tasks_that_share_a_track_are_read_back_apart(tmp_path, ending, key, names, tracks):
    source, saved = many_tasks(tmp_path / "source.json", names), tmp_path / f"saved.{ending}"
    pmp("collapse", source, "-o", saved)
    document = json.loads(saved.read_text())
    assert len(document[key]) == tracks
    if ending == "json":
        assert document["pmp"]["version"] == 1 + (tracks < len(names))
    shown = ["--show", "pid,tid", *(["-s", "--time", "25ms..65ms"] * (ending == "json"))]
    assert pmp("collapse", saved, *shown).stdout == pmp("collapse", source, *shown).stdout


@pytest.mark.parametrize("count", [0, 2, "x"])
@pytest.mark.parametrize("member", [0, -1])
def test_members_that_do_not_match_the_samples_are_refused(tmp_path, member, count):
    source = many_tasks(tmp_path / "source.json", ["same"] * 1001)
    document = json.loads(pmp("collapse", source, "-f", "speedscope").stdout)
    document["profiles"][0]["pmp"]["members"][member]["samples"] = count
    assert "pmp.members does not match the samples" in refusal(document)


def test_firefox_threads_get_distinct_ids():
    saved = collapse(PERF.replace("dd    20", "dd    21"), "-f", "firefox").stdout
    assert [thread["tid"] for thread in json.loads(saved)["threads"]] == [21, "21.1"]


def test_what_was_filtered_out_is_not_in_the_file():
    for name in FORMATS[1:]:
        saved = collapse("a;secret 1\na;b 1\n", "--ignore", "secret", "-f", name).stdout
        assert b"secret" not in (gzip.decompress(saved) if name == "pprof" else saved)


def test_the_viewers_tables_alone_keep_stacks_and_states():
    text = "a;b;[running] 20\na;b;[disk] 3\na;[sleeping] 1\na;b;c;[stopped] 1\n"
    document = json.loads(collapse(text, "-f", "firefox").stdout)
    done = collapse(changed(document, "pmp.version", 3), "-s")
    assert done.stacks == joined(text) and "a newer pmp" in done.stderr


@pytest.mark.parametrize("options", [
    ["--show", "pid,tid,syscall,kernel,state,line,module"],
    ["--time", "55ms..205ms", "--state", "sleeping", "--hide", "^start", "--show", "syscall"],
])
def test_a_saved_recording_answers_as_the_live_one(processes, tmp_path, options):
    target = processes.start(build("steady.c"), 1, 5)
    outputs = [tmp_path / f"live.{end}" for end in ("json", "folded", "speedscope", "pb.gz")]
    pmp("-p", target.pid, "-d", "0.4", *options, *(word for o in outputs for word in ("-o", o)))
    assert outputs[1].read_text()
    for live in outputs:
        later = tmp_path / live.name.replace("live", "later")
        pmp("collapse", outputs[0], *options, "-o", later)
        assert later.read_bytes() == live.read_bytes(), live.name


def test_merging(tmp_path):
    files = {"late": changed(firefox(), "meta.startTime", 1.7e12 + 60000), "early": firefox(49),
             "fast": changed(firefox(), "meta.interval", 1)}
    for name, document in files.items():
        (tmp_path / name).write_text(json.dumps(document))
    for name, text in dict(plain="main;spin 1\n", empty="", perf=PERF).items():
        (tmp_path / name).write_text(text)

    def merge(*words, status=0):
        return pmp("collapse", *words, cwd=tmp_path, status=status)

    assert joined(merge("late", "early", "--time", "100ms..60030ms").stdout) == {
        "main;nap": 5, "main;spin": 3}
    merge("empty", "late", "plain", "early", "-o", "sum.json")
    assert joined(merge("sum.json").stdout) == {"main;nap": 10, "main;spin": 21}
    assert "different rates" in merge("early", "fast").stderr
    assert "plain is in samples and perf is in nanoseconds" in merge(
        "empty", "plain", "perf", status=1).stderr
    assert "plain: --thread needs" in merge("early", "plain", "--thread", "w", status=1).stderr
    assert "0 samples: the filters dropped all 15" in merge("early", "--focus", "zz").stderr
    assert "choose from" in merge("early", "--from", "html", status=2).stderr
