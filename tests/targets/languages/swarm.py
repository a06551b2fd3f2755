"""asyncio tasks that start, wake and end as fast as they can. Each function's name is its caller's
and one letter more."""
import asyncio

tasks = set()


async def naa():
    await asyncio.sleep(0)


async def nab():
    await asyncio.sleep(0.001)


async def na():
    await naa()
    await nab()


async def nba():
    await asyncio.sleep(0)


async def nb():
    await nba()


async def n(turn):
    await (nb() if turn % 2 else na())


def start(turns):
    task = asyncio.create_task(worker(turns))
    tasks.add(task)
    task.add_done_callback(tasks.discard)


async def worker(turns):
    for turn in range(turns):
        await n(turn)
    start(50)


async def main():
    for turns in range(64):
        start(turns)
    print("ready", flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
