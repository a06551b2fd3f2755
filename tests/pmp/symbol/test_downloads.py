"""A download from debuginfod that is slow, or is cut short."""
import contextlib
import os
import signal
import socket
import subprocess

import pytest

from address_names import build_id, code_of, saved_profile, split_off_debug_file
from harness import PMP, build, wait_until

pytestmark = pytest.mark.full


class Download:
    """pmp names a stripped program, and a server of the test's has sent half of its debug file."""

    def __init__(self, folder, processes, limit):
        original = build("chain.c")
        program, debug_file = split_off_debug_file(original, folder)
        self.content = debug_file.read_bytes()
        debug_file.unlink()
        self.cache = folder / "cache" / build_id(program)
        (folder / "in.json").write_text(
            saved_profile(program, build_id(program), code_of(original, "chain_middle")[:1]))
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.pmp = processes.start(
                PMP, "collapse", folder / "in.json", ready=False, stderr=subprocess.PIPE,
                env={"PATH": os.environ["PATH"], "DEBUGINFOD_MAXTIME": str(limit),
                     "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
                     "DEBUGINFOD_CACHE_PATH": str(self.cache.parent)})
            server.settimeout(30)
            self.client = server.accept()[0]
        self.client.settimeout(30)
        self.client.recv(4096)
        self.client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(self.content) +
                            self.content[:len(self.content) // 2])

    def files(self):
        return {path.name for path in self.cache.glob("debuginfo*")}

    def wait_until_the_client_is_gone(self):
        with self.client, contextlib.suppress(ConnectionResetError):
            while self.client.recv(4096):
                pass


def test_the_limit_leaves_no_partial_file_but_that_of_another_download(tmp_path, processes):
    download = Download(tmp_path, processes, limit=5)
    (download.cache / "debuginfo.others").touch()
    assert b"gave up on debuginfod after 5 s" in download.pmp.communicate(timeout=60)[1]
    download.wait_until_the_client_is_gone()
    assert download.files() == {"debuginfo.others"}


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)])
def test_the_end_of_pmp_leaves_no_partial_file(tmp_path, processes, send, number):
    download = Download(tmp_path, processes, limit=0)
    wait_until(download.files, "the download has begun")
    send(download.pmp.pid, number)
    download.wait_until_the_client_is_gone()
    assert download.files() == set()


def test_a_download_without_a_limit_is_used(tmp_path, processes):
    download = Download(tmp_path, processes, limit=0)
    with download.client:
        download.client.sendall(download.content[len(download.content) // 2:])
        named, said = download.pmp.communicate(timeout=60)
    assert b"chain_middle" in named and said == b"" and download.files() == {"debuginfo"}
