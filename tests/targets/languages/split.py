"""Spends 70% of its time under `most`, and 30% under `least`."""


def work(turns):
    total = 0
    for turn in range(turns):
        total ^= turn & 63
    return total


def most():
    for _ in range(7):
        work(2000)


def least():
    for _ in range(3):
        work(2000)


print("ready", flush=True)
while True:
    most()
    least()
