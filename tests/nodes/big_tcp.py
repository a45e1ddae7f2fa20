"""Lets loopback carry TCP packets of SIZE bytes. Debian 12's `ip` can't say so for IPv4."""

from __future__ import annotations

import socket
import struct
import sys

RTM_SETLINK = 19
REQUEST_WITH_ACK = 5
IFLA_GSO_MAX_SIZE = 41
IFLA_GSO_IPV4_MAX_SIZE = 63


def main() -> None:
    body = struct.pack("BxHiII", socket.AF_UNSPEC, 0, socket.if_nametoindex("lo"), 0, 0)
    for attribute in (IFLA_GSO_MAX_SIZE, IFLA_GSO_IPV4_MAX_SIZE):
        body += struct.pack("HHI", 8, attribute, int(sys.argv[1]))
    header = struct.pack("IHHII", 16 + len(body), RTM_SETLINK, REQUEST_WITH_ACK, 1, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(header + body)
        (error,) = struct.unpack_from("i", kernel.recv(4096), 16)
    sys.exit(-error)


if __name__ == "__main__":
    main()
