"""Decodes pprof's profile.proto without pmp, into data that does not depend on its numbering."""
from collections import defaultdict


def varints(data):
    """`data` is an iterator of bytes, and is left just after each number."""
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


class Message:
    def __init__(self, encoded):
        self.fields = defaultdict(list)
        data = iter(encoded)
        numbers = varints(data)
        for tag in numbers:
            assert tag & 7 in (0, 2), "pprof has only varints and fields with a length"
            value = next(numbers)
            self.fields[tag >> 3].append(bytes(next(data) for _ in range(value)) if tag & 7
                                         else value)

    def numbers(self, field):
        return [number for value in self.fields[field]
                for number in (varints(value) if isinstance(value, bytes) else [value])]

    def number(self, field):
        return (self.numbers(field) or [0])[-1]

    def messages(self, field):
        return [Message(value) for value in self.fields[field]]


def decode_pprof(encoded):
    profile = Message(encoded)
    strings = [text.decode() for text in profile.fields[6]]
    mappings, locations, functions = ({row.number(1): row for row in profile.messages(field)}
                                      for field in (3, 4, 5))

    def text(message, field):
        return strings[message.number(field)]

    def describe(location):
        mapping = mappings.get(location.number(2), Message(b""))
        lines = [f"{text(function, 2)} {text(function, 4)}:{line.number(2)}"
                 for line in location.messages(4) for function in [functions[line.number(1)]]]
        return " ".join([*lines, text(mapping, 5), text(mapping, 6), hex(location.number(3))])

    def leaf_name(location):
        lines = location.messages(4)
        return text(functions[lines[0].number(1)], 2) if lines else hex(location.number(3))

    return {
        "types": [f"{text(kind, 1)}/{text(kind, 2)}" for kind in profile.messages(1)],
        "default_type": text(profile, 14),
        "duration_ns": profile.number(10),
        "period": profile.number(12),
        "locations": sorted(map(describe, locations.values())),
        "samples": [{"stack": [leaf_name(locations[row]) for row in sample.numbers(1)],
                     "values": sample.numbers(2),
                     "labels": {text(label, 1): text(label, 2) or label.number(3)
                                for label in sample.messages(3)}}
                    for sample in profile.messages(2)],
    }
