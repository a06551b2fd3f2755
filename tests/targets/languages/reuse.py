"""Makes functions and frees them. Those numbered N run under via(N % 3)."""
import itertools

SOURCE = """
def inner{0}():
    for _ in range(3000):
        pass

def outer{0}():
    inner{0}()
"""


def via0(function):
    function()


def via1(function):
    function()


def via2(function):
    function()


print("ready", flush=True)
for number in itertools.count():
    made = {}
    exec(SOURCE.format(number), made)
    (via0, via1, via2)[number % 3](made[f"outer{number}"])
    made.clear()
