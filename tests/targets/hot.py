"""Spends its time in one function."""


def hot_function(count):
    total = 0
    for i in range(count):
        total = (total * 31 + i) & 0xffff
    return total


print("ready", flush=True)
while True:
    hot_function(100_000)
