"""Threads and Python's locks, in the way that its argument names."""
import concurrent.futures
import queue
import signal
import sys
import threading
import time


def start(name, function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def transfer(source, destination, barrier):
    with source:
        barrier.wait()
        with destination:
            pass


def cycle(kind):
    a, b, barrier = kind(), kind(), threading.Barrier(2)
    return [start("left", transfer, a, b, barrier), start("right", transfer, b, a, barrier)]


def crunch():
    while True:
        sum(range(10_000))


def gil():
    return [start(f"cruncher{i}", crunch) for i in range(3)]


def keep(lock):
    with lock:
        time.sleep(3600)


def want(lock):
    lock.acquire()


def held():
    lock, bare = threading.Lock(), threading.Lock()
    bare.acquire()
    start("keeper", keep, lock)
    time.sleep(0.05)
    return [start("wanter", want, lock), start("hopeless", want, bare)]


def await_news(outer, inner, condition):
    with outer, inner:
        condition.wait()


def notify(condition):
    with condition:
        condition.notify()
        time.sleep(3600)


def conditions():
    """Two threads are inside `with` on a lock that their `wait` has let go of."""
    lock, other = threading.Lock(), threading.Lock()
    condition = threading.Condition(lock)
    threads = []
    for name, *call in (("woken", await_news, threading.Lock(), lock, condition),
                        ("waiter", await_news, other, condition, condition),
                        ("notifier", notify, condition), ("wanter", want, other)):
        threads.append(start(name, *call))
        while len(condition._waiters) < dict(woken=1, waiter=2).get(name, 0):
            time.sleep(0.01)
    return threads


def bursts():
    pool = concurrent.futures.ThreadPoolExecutor(4)

    def feed():
        while True:
            list(pool.map(sum, [range(200_000)] * 4))
            time.sleep(0.1)
    return [start("feeder", feed)]


def alarmed():
    """The main thread is of the cycle, and a timer could raise an exception in it."""
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    a, b, barrier = threading.RLock(), threading.RLock(), threading.Barrier(2)
    start("left", transfer, a, b, barrier)
    threading.Timer(0.1, announce).start()
    transfer(b, a, barrier)


def idle():
    pool = concurrent.futures.ThreadPoolExecutor(4)
    list(pool.map(time.sleep, [0.01] * 4))
    idle.pool = pool
    return [start("consumer", queue.Queue().get), start("watcher", threading.Event().wait)]


def work(first, second, jobs):
    while True:
        job = jobs.get()
        with first, second:
            sum(range(job))
        jobs.put(job)


def busy():
    first, second, jobs = threading.RLock(), threading.Lock(), queue.Queue()
    for job in (10, 1000, 100_000):
        jobs.put(job)
    return [start(f"worker{i}", work, first, second, jobs) for i in range(6)]


def announce():
    print("ready", flush=True)


threads = dict(lock=lambda: cycle(threading.Lock), rlock=lambda: cycle(threading.RLock), gil=gil,
               held=held, alarmed=alarmed, idle=idle, busy=busy, conditions=conditions,
               bursts=bursts)[sys.argv[1]]()
time.sleep(0.1)
announce()
threads[0].join()
