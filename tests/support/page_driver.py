"""Drives pmp's page in a browser."""
import json
import subprocess
from pathlib import Path


class Browser:
    """Each action of page_driver.mjs is a method."""

    def __init__(self, name="chromium", scheme="light"):
        self.name, self.scheme = name, scheme

    def __enter__(self):
        command = ["node", Path(__file__).with_suffix(".mjs"), self.name, self.scheme]
        self.node = subprocess.Popen(command, encoding="utf-8", stdin=subprocess.PIPE,
                                     stdout=subprocess.PIPE)
        return self

    def __exit__(self, *_):
        self.node.communicate(timeout=30)

    def __getattr__(self, action):
        def call(*arguments):
            print(json.dumps([action, *arguments]), file=self.node.stdin, flush=True)
            reply = json.loads(self.node.stdout.readline())
            assert "error" not in reply, reply["error"]
            return reply["value"]
        return call

    def functions(self):
        """The table as {name: {heading: cell}}, in its order; turns to it first."""
        self.click("[value=table]")
        headings = [text.rstrip(" ▾▴") for text in self.texts("#columns button")]
        rows = [dict(zip(headings, row)) for row in self.rows("#functions")]
        return {row["Function"]: row for row in rows}

    def tracks(self):
        """Each row's name and note."""
        return [" ".join(row[:2]) for row in self.rows("#tracks")]


def amount(text):
    """The number that a cell or a phrase starts with."""
    return float(text.split(" ")[0].replace(",", "") or 0)
