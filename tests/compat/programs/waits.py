"""Waits for locks, a time and input. Built-in modules only, so that no other file is mapped."""
import _thread
import posix
import time

for lock in _thread.allocate_lock(), _thread.RLock():
    lock.acquire()
    _thread.start_new_thread(lock.acquire, ())
_thread.start_new_thread(time.sleep, (3600,))
print("ready", flush=True)
posix.read(0, 1)
