"""Usage: http_load.py SOCKET PATH. Asks a server on a Unix socket for one page, for ever."""
import itertools
import socket
import sys

REQUEST = (f"GET {sys.argv[2]} HTTP/1.1\r\nHost: test\r\nAccept-Encoding: gzip\r\n"
           "Connection: close\r\n\r\n").encode()

for turn in itertools.count():
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        server.sendall(REQUEST)
        assert server.makefile("rb").read().startswith(b"HTTP/1.1 200")
    if turn == 0:
        print("ready", flush=True)
