"""A hand-made publisher of Strings on /chatter, whose header has no `latching` field.

It replays its last message to each new subscriber if its argument is `latched`. Orders come
on standard input, and each is answered with "done":

    await-subscribers COUNT
    say WORD LAG        each subscriber's copy follows the one before by LAG seconds
"""

from __future__ import annotations

import os
import socket
import struct
import sys
import threading
import time
from typing import Any
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

FIELDS = {
    "callerid": "/talker",
    "topic": "/chatter",
    "type": "std_msgs/String",
    "md5sum": "992ce8a1687cec8c8bd883ec73ca41d1",
    "message_definition": "string data\n",
}


def counted(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


class Publisher:
    def __init__(self, is_latched: bool) -> None:
        self.is_latched = is_latched
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.links: list[socket.socket] = []
        self.latest = b""

    def register(self) -> None:
        port = self.listener.getsockname()[1]
        api = SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False)
        api.register_function(lambda *_: [1, "", ["TCPROS", "127.0.0.1", port]], "requestTopic")
        threading.Thread(target=api.serve_forever, daemon=True).start()
        uri = f"http://127.0.0.1:{api.server_address[1]}/"
        master: Any = ServerProxy(os.environ["ROS_MASTER_URI"])
        master.registerPublisher(FIELDS["callerid"], FIELDS["topic"], FIELDS["type"], uri)

    def await_subscribers(self, count: str) -> None:
        fields = [counted(f"{key}={value}".encode()) for key, value in FIELDS.items()]
        while len(self.links) < int(count):
            link, _ = self.listener.accept()
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            (length,) = struct.unpack("<I", link.recv(4, socket.MSG_WAITALL))
            link.recv(length, socket.MSG_WAITALL)
            link.sendall(counted(b"".join(fields)))
            if self.is_latched:
                link.sendall(self.latest)
            self.links.append(link)

    def say(self, word: str, lag: str) -> None:
        self.latest = counted(counted(word.encode()))
        for link in self.links:
            link.sendall(self.latest)
            time.sleep(float(lag))


def main() -> None:
    publisher = Publisher(sys.argv[1] == "latched")
    publisher.register()
    for line in sys.stdin:
        order, *arguments = line.split()
        getattr(publisher, order.replace("-", "_"))(*arguments)
        print("done")


if __name__ == "__main__":
    main()
