"""Keeps giving and taking handlers for the signals that pmp stops it with. Dies if one runs."""
import os
import signal


def handle_with(handler):
    for number in (signal.SIGURG, signal.SIGWINCH):
        signal.signal(number, handler)
    sum(range(10000))


print("ready", flush=True)
while True:
    handle_with(lambda *_: os._exit(1))
    handle_with(signal.SIG_DFL)
