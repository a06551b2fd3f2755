"""Debian's Redis and MariaDB, each on a Unix socket in a folder of the test's."""
import getpass
import subprocess

from harness import read_line, run, wait_until

QUIET = dict(ready=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def succeeds(*command):
    return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0


class Redis:
    def __init__(self, processes, folder):
        self.processes = processes
        self.socket = folder / "redis.sock"
        self.process = processes.start("redis-server", "--port", 0, "--unixsocket", self.socket,
                                       "--save", "", "--dir", folder, **QUIET)
        wait_until(lambda: succeeds("redis-cli", "-s", self.socket, "ping"), "Redis answers")

    def load(self, clients=20):
        """Keeps it busy until the test ends, and returns the client."""
        client = self.processes.start("redis-benchmark", "-s", self.socket, "-n", 100_000_000,
                                      "-c", clients, "-r", 10000, "-t", "set", "-q", **QUIET)
        wait_until(lambda: int(run("redis-cli", "-s", self.socket, "dbsize")), "the load arrives")
        return client


class MariaDB:
    def __init__(self, processes, folder):
        self.processes = processes
        self.socket = folder / "mariadb.sock"
        common = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}",
                  "--innodb-log-file-size=8M", "--innodb-buffer-pool-size=32M"]
        run("mariadb-install-db", *common, "--auth-root-authentication-method=normal",
            "--skip-test-db")
        self.process = processes.start("/usr/sbin/mariadbd", *common, f"--socket={self.socket}",
                                       "--skip-networking", f"--pid-file={folder / 'pid'}", **QUIET)
        self.client = ["mariadb", "--no-defaults", f"--socket={self.socket}", "-uroot", "-NB"]
        wait_until(lambda: succeeds(*self.client, "-e", "select 1"), "MariaDB answers", timeout=60)

    def query(self, sql):
        return run(*self.client, "-e", sql)

    def connect(self, sql=""):
        """Opens a connection that stays open, and sends it `sql` without waiting for the result."""
        client = self.processes.start(*self.client, "--unbuffered", ready=False)
        client.stdin.write(f"select 'connected'; {sql}\n".encode())
        client.stdin.flush()
        assert read_line(client) == "connected"
        return client

    def load(self):
        """Keeps one connection busy with short queries until the test ends."""
        self.processes.start("mariadb-slap", "--no-defaults", f"--socket={self.socket}", "-uroot",
                             "--create-schema=mysql", "--number-of-queries=100000000",
                             "--query=select sum(seq) from seq_1_to_5000", **QUIET)

    def start_hot_query(self):
        """Spends its time in Item_func_benchmark::val_int."""
        self.connect("select benchmark(10000000000, md5(rand()));")
        wait_until(lambda: "benchmark(" in self.query("show processlist"), "the query runs")
