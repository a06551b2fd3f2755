"""Writes profiles with times and states, whose every sample is known."""
import json

MS = 1_000_000
STATES = ["unknown", "running", "sleeping", "disk", "stopped"]
PARTS = {"cpu": 1, "queued": 2}


class Timeline:
    """A profile with times and states, saved as pmp's own members of a Firefox profile."""

    def __init__(self, command="example", unit="samples", interval_ns=10 * MS, **accounts):
        self.strings, self.modules, self.frames, self.stacks = {"": 0}, {}, {}, {}
        self.threads = []
        self.info = {"version": 1, "command": self.string(command), "unit": self.string(unit),
                     "intervalNs": interval_ns, "durationNs": 0, "hasTimes": True,
                     "hasStates": True, "hasCpu": True, "hasWaits": True, **accounts}

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def stack(self, frames, kind=0):
        """A frame is a name, or (name, module, file, line)."""
        stack = 0
        for frame in frames:
            name, module, file, line = (frame, "", "", 0) if isinstance(frame, str) else frame
            module = module and self.modules.setdefault(self.string(module), len(self.modules) + 1)
            row = (self.string(name), kind, module or 0, self.string(file), line)
            frame_id = self.frames.setdefault(row, len(self.frames) + 1)
            stack = self.stacks.setdefault((frame_id, stack), len(self.stacks) + 1)
        return stack

    def thread(self, name, tid, *runs, process="example", pid=100, start_ns=0, task=0):
        """Runs follow one another; each is (samples, state, frames[, system call[, weight]]).

        A state may be a part of running.
        """
        rows, end_ns = [], start_ns
        for count, state, frames, *rest in runs:
            length = count * self.info["intervalNs"]
            wait = self.stack([f"[{call}]" for call in rest[:1] if call], kind=3)
            part = PARTS.get(state, 0)
            if part:
                self.info["hasParts"] = True
            rows.append((self.stack(frames), wait, STATES.index("running" if part else state), part,
                         (rest[1:] or [count])[0], 0 if rows else start_ns, length,
                         length * (state in ("running", "cpu"))))
            end_ns += length
        self.info["durationNs"] = max(self.info["durationNs"], end_ns)
        self.threads.append({"pmp": {
            "pid": pid, "tid": tid, "processName": self.string(process), "name": self.string(name),
            "task": task,
            "runs": table(rows, "stack wait state part weight gapNs lengthNs cpuNs")}})
        return self

    def save(self, path):
        tables = {"modules": table([(name, 0, 0) for name in self.modules], "name path buildId"),
                  "frames": table([(*row, None, 0) for row in self.frames],
                                  "name kind module file line address inlineDepth"),
                  "stacks": table(self.stacks, "frame parent")}
        path.write_text(json.dumps({
            "meta": {"preprocessedProfileVersion": 56}, "pmp": {**self.info, **tables},
            "shared": {"stringArray": list(self.strings)}, "threads": self.threads}))
        return path


def many_tasks(path, names):
    """A task for each of the names. Every tenth starts late, and runs before it waits."""
    timeline = Timeline()
    for number, name in enumerate(names, 1):
        work = [(2, "running", [name, "work"])] * (number % 10 == 0)
        timeline.thread(name, number, *work, (1 + number % 20, "sleeping", [name, "wait"]),
                        start_ns=len(work) * 30 * MS, task=1)
    return timeline.save(path)


def crowded_machine(path):
    """A worker that has a CPU for 40 of its 60 running samples, and a sleeper that is often queued.

    Of 200 samples, 42 are on a CPU, 75 queued, 3 running with no known part, and 80 sleeping.
    """
    nap = ["heartbeat", ("clock_nanosleep", "libc.so.6", "", 0)]
    timeline = Timeline("./crowded", ticks=100)
    timeline.thread("worker", 101, (30, "cpu", ["work", "parse"]),
                    (20, "queued", ["work", "parse"]), (10, "cpu", ["work", "hash"]),
                    (3, "running", ["work", "hash"]), (37, "sleeping", ["work", "poll"], "poll"))
    timeline.thread("sleeper", 102, (43, "sleeping", nap, "clock_nanosleep"), (55, "queued", nap),
                    (2, "cpu", nap))
    return timeline.save(path)


def table(rows, columns):
    return {"length": len(rows),
            **{key: [row[i] for row in rows] for i, key in enumerate(columns.split())}}
