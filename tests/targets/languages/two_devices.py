"""Two callers read in turn through one function, each from a device of its own."""
import os

ZERO, RANDOM = os.open("/dev/zero", os.O_RDONLY), os.open("/dev/urandom", os.O_RDONLY)
LARGE, SMALL = bytearray(3_000_000), bytearray(50_000)


def fill(device, buffer):
    os.readv(device, [buffer])


def clear():
    fill(ZERO, LARGE)


def scramble():
    fill(RANDOM, SMALL)


print("ready", flush=True)
while True:
    clear()
    scramble()
