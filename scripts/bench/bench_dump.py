"""One look at 1,000 threads, against eu-stack."""
import os
import statistics
import subprocess
import time

from common import PMP, build, figure, finish, heading, target, wall_seconds

THREADS = 1000


def main() -> None:
    heading(f"pmp dump -d 0 --json of {THREADS} threads")
    # The scene adds two stuck threads and the main one to its idle pool.
    command = [build("tests/targets/locks.c"), "pool", str(THREADS - 3)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as pool:
        try:
            while len(os.listdir(f"/proc/{pool.pid}/task")) < THREADS:
                if pool.poll() is not None:
                    raise SystemExit("the target could not start its threads")
                time.sleep(0.01)
            pid = str(pool.pid)
            runs = [(wall_seconds([PMP, "dump", "-d", "0", "--json", "-p", pid]),
                     wall_seconds(["eu-stack", "-p", pid])) for _ in range(5)]
        finally:
            pool.kill()
    own, peer = (statistics.median(times) for times in zip(*runs))
    figure("pmp dump, with lines and inlined calls", f"{own:.3f} s")
    figure("eu-stack, names only", f"{peer:.3f} s")
    target("times as fast as eu-stack", peer / own, ">=", 5)
    finish()


main()
