"""asyncio tasks in many kinds of wait. Its arguments are how many sleep, and optionally "busy",
"blocking", "eager", "woken", "cycle" or "pure".

On each line of input it prints asyncio's view of them as JSON."""
import importlib
import json
import sys
import time

if "pure" in sys.argv:
    sys.argv.remove("pure")
    sys.modules["_asyncio"] = None  # leaves the tasks that are written in Python
asyncio = importlib.import_module("asyncio")


async def nap():
    await asyncio.sleep(3600)


async def dive(depth):
    return await (dive(depth - 1) if depth else nap())


async def take(lock):
    async with lock:
        await nap()


async def numbers(queue):
    while True:
        yield await queue.get()


async def consume(queue):
    async for _ in numbers(queue):
        pass


async def follow(tasks, index):
    await asyncio.sleep(0)
    await tasks[index]


async def both():
    await asyncio.gather(nap(), nap())


def compute():
    for _ in range(100_000):
        pass


async def spin():
    while True:
        compute()
        await asyncio.sleep(0)


async def block():
    print("ready", flush=True)
    time.sleep(3600)


async def start_eagerly():
    async def hand_over():
        asyncio.Task(block(), loop=asyncio.get_running_loop(), eager_start=True)
    await hand_over()


async def await_bell(bell):
    await bell.wait()


async def wake_and_block():
    bell = asyncio.Event()
    wake_and_block.task = asyncio.create_task(await_bell(bell))
    await asyncio.sleep(0)
    bell.set()
    await block()


def frames_of(awaited):
    """Outermost first. Nothing public leads through an asynchronous generator."""
    while getattr(awaited, "cr_frame", None):
        yield awaited.cr_frame.f_code.co_name, awaited.cr_frame.f_lineno
        awaited = awaited.cr_await
    if getattr(awaited, "gi_frame", None):
        yield awaited.gi_frame.f_code.co_name, awaited.gi_frame.f_lineno


def report():
    sys.stdin.readline()
    print(json.dumps([dict(id=id(task), name=task.get_name(), frames=[*frames_of(task.get_coro())])
                      for task in asyncio.all_tasks()]), flush=True)


async def main(count, *words):
    start = asyncio.create_task
    lock = asyncio.Lock()
    tasks = [start(dive(3), name="diver")]
    tasks += [start(follow(tasks, 0), name="follower"), start(take(lock)), start(take(lock)),
              start(consume(asyncio.Queue())), start(both())]
    if "cycle" in words:
        tasks += [start(follow(tasks, 7), name="hen"), start(follow(tasks, 6), name="egg")]
    tasks += [start(nap()) for _ in range(int(count))]
    ended = start(asyncio.sleep(0))
    await ended
    await asyncio.sleep(0.01)
    blockers = dict(blocking=block, eager=start_eagerly, woken=wake_and_block)
    tasks += [start(dict(blockers, busy=spin)[word]()) for word in words if word != "cycle"]
    asyncio.get_running_loop().add_reader(sys.stdin, report)
    if not set(blockers) & set(words):
        asyncio.get_running_loop().call_soon(lambda: print("ready", flush=True))
    await asyncio.Event().wait()


asyncio.run(main(*sys.argv[1:]))
