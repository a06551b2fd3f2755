"""Parks threads in many kinds of frame, and prints Python's own account of each as JSON."""
import json
import queue
import sys
import threading
import time

never = threading.Lock()
never.acquire()
arrived = threading.Semaphore(0)


def park():
    arrived.release()
    never.acquire()


def numbers():
    yield 1
    park()


def in_generator():
    return sum(
        numbers())


def in_callback():
    sorted([1, 2], key=lambda _: park())


class Shape:
    def __init__(self, parks):
        if parks:
            self.größe()

    def größe(self):
        def 内側():
            park()
        内側()


def in_constructor():
    # Often enough for the call to be specialised.
    for turn in range(5000):
        Shape(turn == 4999)


def in_handler():
    try:
        raise KeyError
    except KeyError:
        park()


async def waiter():
    park()


async def errand():
    await waiter()


def in_coroutine():
    errand().send(None)


def in_recursion(depth=200):
    return in_recursion(depth - 1) if depth else park()


def in_long_function():
    source = "def long():\n" + "    x = [1, 2][0]\n" * 3000 + "\n" * 400 + "    park()\nlong()"
    exec(compile(source, "<generated>", "exec"), {"park": park})


def in_queue():
    arrived.release()
    queue.Queue().get()


def describe(frame):
    while frame:
        code = frame.f_code
        yield ["py::" + getattr(code, "co_qualname", code.co_name), code.co_filename,
               frame.f_lineno]
        frame = frame.f_back


def stacks_of(threads):
    frames = sys._current_frames()
    return {thread.name: list(describe(frames[thread.ident])) for thread in threads}


def main():
    threads = [threading.Thread(target=function, name=f"thread {name} ✓", daemon=True)
               for name, function in globals().items() if name.startswith("in_")]
    # One object then has a dictionary of its own, which is another layout.
    vars(threads[0])
    for thread in threads:
        thread.start()
        arrived.acquire()
    stacks = None
    while stacks != (stacks := stacks_of(threads)) or not all(
            stack[0][0].endswith(("park", "wait")) for stack in stacks.values()):
        time.sleep(0.05)
    print(json.dumps(stacks), flush=True)
    sys.stdin.read()


main()
