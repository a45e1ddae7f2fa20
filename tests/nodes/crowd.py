"""Far too much of what rosmon has to read, mostly sent to a port of this script's own.

It registers that port as the API of /crowd. Orders on standard input, each answered with "done":

    connect COUNT       short connections; every fourth vanishes with no FIN or RST
    register COUNT      new names: every fifth subscribes to /chatter, and the rest forge their URIs
    header MIB          one call whose head never ends
    stall COUNT         calls that stop 60 kB into their heads, and stay open
    bomb COUNT          calls of 250 kB that expand to 256 MiB
"""

from __future__ import annotations

import functools
import itertools
import os
import resource
import socket
import struct
import sys
import zlib
from typing import Any
from xmlrpc.client import MultiCall, ServerProxy, dumps

TCP_REPAIR = 19
RESET_ON_CLOSE = struct.pack("ii", 1, 0)
POST = b"POST /RPC2 HTTP/1.1\r\n"
FIRST_OWN_PORT = 10000
FIRST_FORGED_PORT = 12000
DISTINCT_CONNECTIONS = 72000


def framed(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def call(body: bytes, headers: bytes = b"") -> bytes:
    return POST + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


OPENINGS = [
    call(dumps(("/crowd",), "getPid").encode()),
    framed(b"".join(map(framed, [b"callerid=/crowd", b"md5sum=*", b"topic=/chatter", b"type=*"]))),
    POST,
]


@functools.lru_cache
def gzip_bomb() -> bytes:
    packer = zlib.compressobj(wbits=31, strategy=zlib.Z_RLE)
    body = b"".join(packer.compress(bytes(1 << 20)) for _ in range(256)) + packer.flush()
    return call(body, b"Content-Encoding: gzip\r\n")


class Crowd:
    def __init__(self) -> None:
        self.listener = socket.create_server(("0.0.0.0", 0))
        self.port = self.listener.getsockname()[1]
        self.uri = f"http://127.0.0.1:{self.port}/"
        self.master: Any = ServerProxy(os.environ["ROS_MASTER_URI"])
        self.serials = itertools.count()
        self.held: list[tuple[socket.socket, socket.socket]] = []
        self.master.registerPublisher("/crowd", "/noise", "std_msgs/String", self.uri)

    def pair(
        self, source: tuple[str, int] = ("127.0.0.1", 0)
    ) -> tuple[socket.socket, socket.socket]:
        client = socket.socket()
        client.bind(source)
        client.connect(("127.0.0.1", self.port))
        while True:
            server, address = self.listener.accept()
            if address == client.getsockname():
                return client, server
            # rosmon, asking after the nodes.
            server.close()

    def deliver(self, data: bytes, pair: tuple[socket.socket, socket.socket]) -> None:
        client, server = pair
        for start in range(0, len(data), 1 << 15):
            piece = data[start : start + (1 << 15)]
            client.sendall(piece)
            server.recv(len(piece), socket.MSG_WAITALL)

    def connect(self, count: int) -> None:
        for serial in itertools.islice(self.serials, count):
            # The last ones take the ports of the first, which the filter has forgotten by then.
            row, column = divmod(serial % DISTINCT_CONNECTIONS, 1000)
            pair = self.pair((f"127.0.1.{row + 1}", FIRST_OWN_PORT + column))
            self.deliver(OPENINGS[serial % len(OPENINGS)], pair)
            for end in pair:
                if serial % 4 == 0:
                    end.setsockopt(socket.IPPROTO_TCP, TCP_REPAIR, 1)
                else:
                    end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
                end.close()

    def register(self, count: int) -> None:
        calls: Any = MultiCall(self.master)
        for serial in itertools.islice(self.serials, count):
            name = f"/crowd_{serial}"
            if serial % 5:
                forged = f"http://127.0.0.1:{FIRST_FORGED_PORT + serial % 20000}/"
                calls.registerPublisher(name, f"{name}/out", "std_msgs/String", forged)
            else:
                self.master.registerSubscriber(name, "/chatter", "std_msgs/String", self.uri)
        assert all(code == 1 for code, _, _ in calls())

    def header(self, mebibytes: int) -> None:
        self.held.append(self.pair())
        self.deliver(POST + b"Filler: " + b"x" * (mebibytes << 20), self.held[-1])

    def stall(self, count: int) -> None:
        for _ in range(count):
            self.held.append(self.pair())
            self.deliver(POST + b"Filler: " + b"x" * 60_000, self.held[-1])

    def bomb(self, count: int) -> None:
        for _ in range(count):
            self.held.append(self.pair())
            self.deliver(gzip_bomb(), self.held[-1])


def main() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    crowd = Crowd()
    for line in sys.stdin:
        order, amount = line.split()
        getattr(crowd, order)(int(amount))
        print("done")


if __name__ == "__main__":
    main()
