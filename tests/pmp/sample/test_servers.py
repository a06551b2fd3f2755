"""Real servers under load."""
import subprocess

from harness import FLAMEGRAPH, assert_unharmed, count_with
from recording import record
from servers import MariaDB, Redis


def test_redis_draws_in_flamegraph(processes, tmp_path):
    redis = Redis(processes, tmp_path)
    redis.load()
    done = record("-p", redis.process.pid, "-d", 3, "--show", "tid")
    main = f"redis-server (tid {redis.process.pid})"
    assert count_with(done.stacks, main) == done.ticks
    assert count_with(done.stacks, main, "_start") >= 0.99 * done.ticks
    assert done.stats["truncated"] <= 0.01 * done.samples
    assert count_with(done.stacks, "main", "aeMain") >= 0.99 * done.ticks

    drawn = subprocess.run(["perl", FLAMEGRAPH], input=done.stdout, text=True, capture_output=True)
    assert drawn.returncode == 0 and drawn.stderr == ""
    assert f"all ({done.samples:,} samples" in drawn.stdout
    assert_unharmed(redis.process)


def test_mariadb_with_idle_connections_and_a_hot_query(processes, tmp_path):
    server = MariaDB(processes, tmp_path)
    for _ in range(30):
        server.connect()
    server.start_hot_query()
    done = record("-p", server.process.pid, "-d", 2)
    assert done.stats["truncated"] <= 0.01 * done.samples
    assert count_with(done.stacks, "handle_one_connection") >= 0.99 * 31 * done.ticks
    assert count_with(done.stacks, "Item_func_benchmark::val_int") >= 0.99 * done.ticks
    assert done.stats["stops"] < 2 * done.ticks, "the idle connections were stopped"
    assert_unharmed(server.process)
