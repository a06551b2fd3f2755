#!/usr/bin/python3 -B
"""Saves what a released pmp does in tests/compat/VERSION, for later versions to be held to."""
import argparse
import gzip
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from observe import (PROGRAMS, build_shop, essence, exit_status, format_answers, live_documents,
                     output_of, run_pmp, running, status_of_answer, types_by_path)

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
SUFFIXES = ".json", ".json.gz", ".folded", ".speedscope.json", ".pb.gz"

# A question that the release refuses for a profile, such as --time for folded text, is left out.
ABOUT_WAITS = [
    "report {} -n 0", "report {} --json", "report {} -t", "report {} --show syscall,line",
    "report {} --invert", "collapse {}", "collapse {} -s --show thread,module,syscall",
    "report {} --processes", "report {} --processes --json", "report {} --stalls --over 100ms",
    "report {} --stalls --over 100ms --json", "collapse {} --frames language",
]
ABOUT_A_DUMP = ["dump {}", "dump {} --json", "collapse {} -t"]
ABOUT_THE_SHOP = [
    *ABOUT_WAITS,
    "report {} -n 2", "report {} --tree", "report {} --tree --json -n 8",
    "report {} --invert --json -n 8", "report {} --show pid,tid --json -n 2",
    "report {} --state running", "report {} --hide 'await|count_stock'",
    "lookup parse_order {}", "lookup '_order$' {} --json", "lookup count_stock {} -t --show line",
    "diff {} after.json", "diff {} after.json --json -n 4", "diff after.json {} --state running",
    "diff {} after.json -f folded --focus serve", "diff {} after.json -f svg --focus serve",
    "collapse {} -t", "collapse {} --show process,pid,tid", "collapse {} --show kernel,syscall",
    "collapse {} --show line --focus serve", "collapse {} --show none --ignore _order",
    "collapse {} --state sleeping,disk", "collapse {} --thread '^(clerk|server)'",
    "collapse {} --tid {tid}", "collapse {} --time 100ms..300ms", "collapse {} --hide '^_|churn'",
    "collapse {} after.json --focus serve",
    "collapse {} -f firefox --focus 'hash_order|await_delivery'",
    "collapse {} -f speedscope -s --ignore count_stock",
    "collapse {} -f pprof --focus 'hash_order|await_delivery'",
    "collapse {} -f svg -t", "collapse {} -f html",
]
EXTRA_QUESTIONS = {
    "shop.json": ["collapse {} -f firefox", "collapse {} -f speedscope", "collapse {} -f pprof",
                  "collapse {} --from firefox", "diff {} after.json -f html"],
    "shop.pb.gz": ["report {} --from pprof:cpu", "collapse {} --from pprof:wall"],
    "later.dump.json": ["dump working.dump.json {}", "dump working.dump.json {} --json"],
    "shop.folded": ["collapse {} --from folded"],
    "shop.speedscope.json": ["collapse {} --from speedscope"],
}

EXIT_CASES = [
    "--version", "help report", "collapse", "collapse not-a-program",
    "report missing.json", "report cut-short.json", "-p 2147483647 -d 1", "dump -p 2147483647",
    "collapse not-a-program -o missing/out.folded",
    "", "nonsense", "--nonsense", "report --limit", "report -n many", "diff not-a-program",
    "lookup", "dump", "watch", "dump not-a-program",
    "-- ./not-a-program", "-- ./missing", "-- true", "-- sh -c 'exit 42'",
    "record -- sh -c 'exit 3'", "-- sh -c 'kill -TERM $$'",
    *(f"collapse --from {name}" for name in
      ("folded-diff", "folded-inclusive", "gdb", "pstack", "eu-stack", "perf")),
]

# By option, or else by the word that --help gives for the value.
EXAMPLE_VALUES = {
    "--format": ["folded", "html", "svg", "firefox", "speedscope", "pprof"],
    "--from": ["folded"],
    "--state": ["running,sleeping,disk,stopped"],
    "--show": ["process,pid,thread,tid,syscall,kernel,state,line,module", "none"],
    "--tid": ["7,8"],
    "--duration": ["30", "500ms", "2m"],
    "--rate": ["99", "0.5Hz"],
    "PID": ["7,8"], "TIME": ["2s"], "FILE": ["out.json"], "DIR": ["."], "N": ["5"],
    "--stops": ["auto", "never", "running", "all"],
    "--frames": ["mixed", "language", "native"],
    "COMMAND": ["true"], "REGEX": ["^a|b$"], "FROM..TO": ["2s..5s", "..500ms"],
}


def save_dump(binary, pid, path):
    """With nothing that tells of the machine. This script holds the other end of a pipe."""
    words = ["dump", "-p", pid, "-d", 0.4, "-o", path.name]
    output_of(binary, words, path.parent, status_of_answer(words))
    text = re.sub(r'"(host|kernel|boot_id)":"[^"]*"', r'"\1":"example"', path.read_text())
    path.write_text(text.replace(f"{PROJECT}/", ""))


def record(binary, work, profiles, name, suffixes, *command, dumps=(), **options):
    outputs = [word for suffix in suffixes for word in ("-o", profiles / f"{name}{suffix}")]
    with running(work, *command, **options) as pid:
        output_of(binary, ["-p", pid, "-d", 0.4, *outputs], work)
        for dump in dumps:
            save_dump(binary, pid, profiles / f"{dump}.dump.json")


def record_profiles(binary, python, work, profiles):
    """Every program runs from `work`, so that no path tells of the machine."""
    build_shop(work)
    # No machine has a file with a random build id, so these frames stay unnamed everywhere.
    build_shop(work, "stripped", "-s", "-Wl,--build-id=uuid")
    subprocess.run(["go", "build", "-trimpath", "-o", work / "waits", "waits.go"], cwd=PROGRAMS,
                   check=True)
    shutil.copy(python, work / "python3")
    shutil.copy(PROGRAMS / "waits.py", work)

    some = ".json", ".folded", ".pb.gz"
    record(binary, work, profiles, "shop", SUFFIXES, "./shop", "70", busy_threads=1,
           dumps=["working", "later"])
    record(binary, work, profiles, "stuck", [".json"], "./shop", "50", "deadlock",
           dumps=["deadlock"])
    record(binary, work, profiles, "after", [".json"], "./shop", "10", busy_threads=1)
    record(binary, work, profiles, "stripped", some, "./stripped", "70", busy_threads=1)
    record(binary, work, profiles, "go", some, "./waits", dumps=["go"])
    with running(work, "./waits") as pid:
        output_of(binary, ["-p", pid, "-d", 0.4, "--tasks", "-o", "tasks.json"], profiles)
    record(binary, work, profiles, "python", some, "./python3", "-S", "waits.py",
           dumps=["python"], env={"PYTHONHOME": python.resolve().parents[1]})
    for name in "shop", "go", "python":
        output_of(binary, ["collapse", f"{name}.json", "-o", f"{name}.labelled.folded", "--show",
                           "process,thread,syscall,state,line,module"], profiles)


def check_portable(profiles):
    for path in profiles.iterdir():
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for folder in PROJECT, Path.home():
            if f"{folder}/".encode() in content:
                sys.exit(f"{path.name} holds the path {folder}")
        # pmp would name such a frame on a machine that has the debug file, and not on others.
        unnamed = set(re.findall(rb"([\w.-]+)\+0x", content)) - {b"stripped"}
        # In a dump, that is also how a place inside a variable is written.
        if unnamed and not path.name.endswith(".dump.json"):
            sys.exit(f"{path.name} has unnamed frames in {unnamed}; install their debug files")


def save_answers(binary, profiles, answers):
    tid = json.loads((profiles / "shop.json").read_text())["threads"][-1]["pmp"]["tid"]
    unanswered = {*ABOUT_THE_SHOP, *ABOUT_A_DUMP, *sum(EXTRA_QUESTIONS.values(), [])}
    for name in sorted(path.name for path in profiles.iterdir() if path.name != "after.json"):
        is_asked_all = name.startswith("shop") and name != "shop.json.gz"
        found = []
        questions = ABOUT_A_DUMP if name.endswith(".dump.json") else \
            ABOUT_THE_SHOP if is_asked_all else ABOUT_WAITS
        for question in questions + EXTRA_QUESTIONS.get(name, []):
            words = shlex.split(question.format(name, tid=tid))
            done = run_pmp(binary, words, profiles)
            if done.returncode == status_of_answer(words) and done.stdout:
                found.append((words, essence(done.stdout)))
                unanswered.discard(question)
        (answers / f"{name}.txt").write_text(format_answers(found))
    if unanswered:
        sys.exit(f"no profile gave an answer to {unanswered}")


def accepted_options(binary, work):
    """{command: ["-n 5", "--limit 5", ...]}, by trying every option that any --help shows."""
    overview = output_of(binary, ["--help"], work).decode()
    commands = re.findall(r"^  (\w+)", overview.split("\nCommands:\n")[1].split("\n\n")[0], re.M)
    spellings = set()
    for command in commands:
        usage = output_of(binary, [command, "--help"], work).decode().partition("\nUsage:")[2]
        for short, long, value in re.findall(
                r"(?:^ +|^Also: +|  )(?:(-\w), )?(--[\w-]+)(?: ([A-Z.]+))?(?=  |$)", usage, re.M):
            examples = (EXAMPLE_VALUES.get(long) or EXAMPLE_VALUES[value]) if value else [""]
            spellings |= {f"{long} {example}".strip() for example in examples}
            spellings |= {f"{short} {examples[0]}".strip()} if short else set()
    return {command: [spelling for spelling in sorted(spellings) if
                      run_pmp(binary, [command, *spelling.split(), "--help"], work).returncode == 0]
            for command in commands}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--python", type=Path, default=PROJECT / ".tools/programs/bin/python3",
                        help="an interpreter that has its symbols and needs no libpython")
    options = parser.parse_args()
    binary = options.binary.resolve()
    release = HERE / output_of(binary, ["--version"], HERE).decode().split()[1]
    if release.exists():
        sys.exit(f"{release} is saved already, and what a release did does not change")

    with tempfile.TemporaryDirectory(prefix="example-", dir="/tmp") as temporary:
        work = Path(temporary)
        saved = work / "saved"
        for folder in "profiles", "answers":
            (saved / folder).mkdir(parents=True)
        record_profiles(binary, options.python, work, saved / "profiles")
        check_portable(saved / "profiles")
        save_answers(binary, saved / "profiles", saved / "answers")
        for name, content in {
            "options": accepted_options(binary, work),
            "json_types": {kind: {path: " ".join(names) for path, names in
                                  types_by_path(documents).items()}
                           for kind, documents in live_documents(binary, work).items()},
            "exit_statuses": {case: exit_status(binary, shlex.split(case), work)
                              for case in EXIT_CASES},
        }.items():
            (saved / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")
        shutil.copytree(saved, release)
    print(f"saved {release}")


if __name__ == "__main__":
    main()
