"""No node: a name server on 127.0.0.11, where Docker puts a container's.

Its arguments are the one name that it knows, that name's IPv4 address, and the seconds
that it takes to give that.
"""

import socket
import struct
import sys
import time

HEADER_BYTES = 12
TYPE_A = 1
ANSWER = 0x8180
NO_SUCH_NAME = 0x8183
# Points at the name in the question.
SAME_NAME = 0xC00C


def reply(query: bytes, known: str, address: str, seconds: float) -> bytes:
    name_end = query.index(b"\0", HEADER_BYTES) + 1
    labels = b"".join(bytes([len(label)]) + label.encode() for label in known.split("."))
    is_known = query[HEADER_BYTES:name_end] == labels + b"\0"
    (kind,) = struct.unpack_from("!H", query, name_end)
    record = b""
    if is_known and kind == TYPE_A:
        time.sleep(seconds)
        record = struct.pack("!HHHIH", SAME_NAME, TYPE_A, 1, 60, 4) + socket.inet_aton(address)
    counts = struct.pack("!HHHHH", ANSWER if is_known else NO_SUCH_NAME, 1, bool(record), 0, 0)
    return query[:2] + counts + query[HEADER_BYTES : name_end + 4] + record


def main() -> None:
    known, address, seconds = sys.argv[1:]
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.11", 53))
        print("up")
        while True:
            query, client = server.recvfrom(512)
            server.sendto(reply(query, known, address, float(seconds)), client)


if __name__ == "__main__":
    main()
