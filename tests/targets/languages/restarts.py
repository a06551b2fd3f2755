"""restarts.py TIMES: a second thread executes the program again."""
import os
import sys
import threading
import time


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        sum(range(100))


def restart(times):
    spin(0.03)
    os.execv(sys.executable, [sys.executable, __file__, str(times - 1)])


def last():
    spin(1)


if int(sys.argv[1]):
    threading.Thread(target=restart, args=[int(sys.argv[1])]).start()
    time.sleep(60)
else:
    last()
