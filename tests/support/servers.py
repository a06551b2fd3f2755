"""Debian's servers, each on a Unix socket in a folder of the test's."""
import getpass
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import TARGETS, children, read_line, run, wait_until

QUIET = dict(ready=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def succeeds(*command):
    return subprocess.run(list(map(str, command)), capture_output=True).returncode == 0


def open_transaction(server, sql):
    """Leaves a client idle in a transaction that has run `sql`, which must give no rows."""
    assert read_line(server.connect(f"begin; {sql} select 'open';")) == "open"


def send(client, text):
    client.stdin.write(f"{text}\n".encode())
    client.stdin.flush()


class Redis:
    def __init__(self, processes, folder):
        self.processes = processes
        self.socket = folder / "redis.sock"
        self.process = processes.start("redis-server", "--port", 0, "--unixsocket", self.socket,
                                       "--save", "", "--dir", folder,
                                       "--enable-debug-command", "local", **QUIET)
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
        send(client, f"select 'connected'; {sql}")
        assert read_line(client) == "connected"
        return client

    def load(self, clients=1, sql="select sum(seq) from seq_1_to_5000"):
        """Keeps connections busy with short queries until the test ends, and returns the client."""
        return self.processes.start(
            "mariadb-slap", "--no-defaults", f"--socket={self.socket}", "-uroot",
            "--create-schema=mysql", "--number-of-queries=100000000", f"--concurrency={clients}",
            "--delimiter=;", f"--query={sql}", **QUIET)

    def load_with_updates(self, clients):
        self.query("create table if not exists mysql.hits (id int primary key, n int); "
                   "insert ignore into mysql.hits select seq, 0 from mysql.seq_1_to_1000")
        return self.load(clients, "set @id = 1 + floor(rand() * 1000); update hits set n = n + 1 "
                                  "where id = @id; select sum(n) from hits")

    def start_hot_query(self):
        """Spends its time in Item_func_benchmark::val_int."""
        self.connect("select benchmark(10000000000, md5(rand()));")
        wait_until(lambda: "benchmark(" in self.query("show processlist"), "the query runs")


class Unprivileged:
    """A server that refuses to run as root, with a folder of its own. Use it in `with`."""

    def __init__(self, processes):
        self.processes = processes
        self.folder = Path(tempfile.mkdtemp())
        self.as_owner = dict(cwd=self.folder)
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            self.as_owner["user"] = "nobody"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shutil.rmtree(self.folder)


class PostgreSQL(Unprivileged):
    def __init__(self, processes, *settings):
        super().__init__(processes)
        self.tools = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.connection = ["-h", self.folder, "-U", "test", "postgres"]
        run(self.tools / "initdb", "--no-sync", "-U", "test", "-D", "data", **self.as_owner)
        self.process = processes.start(
            self.tools / "postgres", "-D", "data", "-k", self.folder,
            *(f"--{setting}" for setting in ("listen_addresses=", *settings)),
            with_children=True, **self.as_owner, **QUIET)
        wait_until(lambda: succeeds(self.tools / "pgbench", "-i", *self.connection),
                   "PostgreSQL answers")

    def query(self, sql):
        return run(self.tools / "psql", "-XAtc", sql, *self.connection)

    def connect(self, sql=""):
        """As MariaDB's."""
        client = self.processes.start(self.tools / "psql", "-XAtq", *self.connection, ready=False)
        send(client, f"select 'connected';\n{sql}")
        assert read_line(client) == "connected"
        return client

    def load(self, clients=2):
        client = self.processes.start(self.tools / "pgbench", "-n", "-c", clients, "-T", 600,
                                      *self.connection, **QUIET)
        wait_until(lambda: int(self.query("select count(*) from pgbench_history")),
                   "the load arrives")
        return client

    def __exit__(self, *_):
        # Its children have sessions of their own, and it has shared memory to remove.
        run(self.tools / "pg_ctl", "stop", "-m", "immediate", "-D", "data", "-W", **self.as_owner)
        self.process.wait(30)
        super().__exit__()


class Nginx(Unprivileged):
    def __init__(self, processes):
        super().__init__(processes)
        folder = self.folder
        paths = "".join(f"{kind}_temp_path {folder};"
                        for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
        (folder / "nginx.conf").write_text(
            f"daemon off; worker_processes 2; pid pid; events {{}} http {{ access_log off; {paths}"
            f"server {{ listen unix:{folder}/socket; gzip on; gzip_types *; root {folder}; }} }}")
        shutil.copy(__file__, folder / "page")
        self.process = processes.start("/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e",
                                       "stderr", **self.as_owner, **QUIET)
        wait_until(lambda: len(children(self.process.pid)) == 2, "nginx has its workers")

    def load(self):
        return self.processes.start("/usr/bin/python3", TARGETS / "http_load.py",
                                    self.folder / "socket", "/page")
