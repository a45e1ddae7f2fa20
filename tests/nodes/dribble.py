"""Makes COUNT connections to itself. Each starts as ROS might, in pieces, and most then differ."""

from __future__ import annotations

import itertools
import socket
import struct
import sys

OPENINGS = [
    [b"P", b"U", b"T /"],
    [struct.pack("<I", 200)],
    [struct.pack("<I", 200), struct.pack("<I", 20), b"SELECT 1"],
    [b"\x00", b"\x01"],
]


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    for serial, pieces in zip(range(int(sys.argv[1])), itertools.cycle(OPENINGS)):
        source = (f"127.0.2.{serial % 200 + 1}", 0)
        with socket.create_connection(listener.getsockname(), source_address=source) as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for piece in pieces:
                client.send(piece)
            listener.accept()[0].close()


if __name__ == "__main__":
    main()
