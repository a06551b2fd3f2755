"""Two threads that take two locks in opposite orders."""
import threading

accounts, ledger = threading.Lock(), threading.Lock()
both_hold = threading.Barrier(2)


def transfer(first, second):
    with first:
        both_hold.wait()
        with second:
            pass


threads = [threading.Thread(target=transfer, args=locks)
           for locks in ((accounts, ledger), (ledger, accounts))]
for thread in threads:
    thread.start()
print("ready", flush=True)
threads[0].join()
