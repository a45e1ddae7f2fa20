"""No node: a script that asks the publisher at an API URI for /chatter by UDPROS, with no
word to the master. It prints "up PORT", then "got" for each datagram.
"""

import socket
import struct
import sys
from typing import Any
from xmlrpc.client import ServerProxy


def main() -> None:
    inbox = socket.socket(type=socket.SOCK_DGRAM)
    inbox.bind(("127.0.0.1", 0))
    port = inbox.getsockname()[1]
    fields = [b"callerid=/reader", b"topic=/chatter", b"md5sum=*", b"type=*"]
    header = b"".join(struct.pack("<I", len(field)) + field for field in fields)
    publisher: Any = ServerProxy(sys.argv[1])
    publisher.requestTopic("/reader", "/chatter", [["UDPROS", header, "127.0.0.1", port, 1500]])
    print("up", port)
    while inbox.recv(1500):
        print("got")


if __name__ == "__main__":
    main()
