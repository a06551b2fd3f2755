"""Writes large blocks to stderr, which `python3 -u` does not finish if they are cut short."""
import os


def send(block):
    assert os.write(2, block) == len(block)


def make():
    return bytes(sum(range(2000)) % 7 + (1 << 20))


print("ready", flush=True)
while True:
    send(make())
