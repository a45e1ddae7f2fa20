"""puppet.py, with a hop-by-hop header in each packet of the connections that it accepts."""

from __future__ import annotations

import socket
from typing import Any

import puppet

# The next header is the kernel's to fill in. The one option is six bytes of padding.
OPTIONS = bytes([0, 0, 1, 4, 0, 0, 0, 0])


class Socket(socket.socket):
    def accept(self) -> tuple[socket.socket, Any]:
        peer, address = super().accept()
        peer.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_HOPOPTS, OPTIONS)
        return peer, address


if __name__ == "__main__":
    vars(socket)["socket"] = Socket
    puppet.main()
