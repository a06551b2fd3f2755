"""Two callers of one size read through one function: one a byte, and the other a megabyte."""
import os

ZERO = os.open("/dev/zero", os.O_RDONLY)
SMALL, LARGE = bytearray(1), bytearray(1 << 20)


def fill(buffer):
    os.readv(ZERO, [buffer])


def header():
    fill(SMALL)


def body():
    fill(LARGE)


print("ready", flush=True)
while True:
    sum(range(5000))
    header()
    body()
