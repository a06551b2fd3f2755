"""Two functions take turns to wait in one call, with the same native stack."""
import os
import socket
import time

ours, theirs = socket.socketpair()


def ask():
    ours.send(b"?")
    ours.recv(1)


def first():
    ask()


def second():
    ask()


def main():
    while True:
        first()
        second()


if os.fork():
    main()
ours.close()
# The first calls go quickly, so that the interpreter has done with specialising its code.
for _ in range(200):
    theirs.send(theirs.recv(1))
print("ready", flush=True)
while theirs.recv(1):
    time.sleep(0.3)
    theirs.send(b"!")
