"""stalls.py MODE: as stalls.c, in a thread of its own beside four workers."""
import asyncio
import ctypes
import sys
import threading
import time

mode = sys.argv[1]
lock = threading.RLock() if mode == "rlock" else threading.Lock()
# A function of a PyDLL is called without letting go of the GIL.
holding_the_gil = ctypes.PyDLL(None)


def serve():
    while True:
        time.sleep(0.004)
        with lock:
            pass


def compress_logs():
    end = time.monotonic() + 0.8
    if mode == "gil":
        holding_the_gil.usleep(800_000)
    while time.monotonic() < end:
        pass


def checkpoint():
    start = time.monotonic_ns()
    if mode in ("lock", "rlock"):
        with lock:
            compress_logs()
    else:
        compress_logs()
    print(time.monotonic_ns() - start, flush=True)


def on_input():
    sys.stdin.readline()
    checkpoint()


if mode == "asyncio":
    loop = asyncio.new_event_loop()
    loop.add_reader(0, on_input)
    print("ready", flush=True)
    loop.run_forever()
for _ in range(4):
    threading.Thread(target=serve, name="worker", daemon=True).start()
print("ready", flush=True)
while sys.stdin.readline():
    checkpoint()
