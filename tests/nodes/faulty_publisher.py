"""A hand-made publisher of /faulty that gets TCPROS wrong, for its first subscriber only.

Its argument names the fault: header, definition, frame or length. Orders on standard input,
each answered with "done":

    misbehave   accept the subscriber, and commit the fault
    say WORD    send a well-formed std_msgs/String
"""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import sys
import threading
from typing import Any
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

NAME = "/faulty_publisher"
TOPIC = "/faulty"
STRING_TYPE = {
    "type": "std_msgs/String",
    "md5sum": "992ce8a1687cec8c8bd883ec73ca41d1",
    "message_definition": "string data\n",
}
JUNK_TYPE = {
    "type": "nowhere_msgs/Junk",
    "md5sum": "0123456789abcdef0123456789abcdef",
    "message_definition": "this is [ no definition\n",
}


def counted(body: bytes, count: int | None = None) -> bytes:
    return struct.pack("<I", len(body) if count is None else count) + body


def header(message_type: dict[str, str]) -> bytes:
    fields = {"callerid": NAME, "topic": TOPIC, "latching": "0", **message_type}
    return counted(b"".join(counted(f"{key}={value}".encode()) for key, value in fields.items()))


def frame(word: str) -> bytes:
    return counted(counted(word.encode()))


# Faults are repeated where they can be, since a monitor should report them only once.
FAULTS = {
    "header": counted(counted(b"callerid=" + NAME.encode(), count=5000)),
    "definition": header(JUNK_TYPE) + 3 * frame("go"),
    "frame": header(STRING_TYPE) + 3 * counted(counted(b"too short", count=5000)),
    "length": header(STRING_TYPE) + 3 * counted(b"not four gigabytes", count=0xFFFFFFF0),
}


def register(port: int, message_type: dict[str, str]) -> None:
    """Serves the node API, and tells the master of it."""
    api = SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False)
    api.register_function(lambda *_: [1, "", ["TCPROS", "127.0.0.1", port]], "requestTopic")
    threading.Thread(target=api.serve_forever, daemon=True).start()
    uri = f"http://127.0.0.1:{api.server_address[1]}/"
    master: Any = ServerProxy(os.environ["ROS_MASTER_URI"])
    master.registerPublisher(NAME, TOPIC, message_type["type"], uri)


def main() -> None:
    fault = sys.argv[1]
    if sys.stdin.readline() != "misbehave\n":
        sys.exit("the first order must be `misbehave`")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        register(listener.getsockname()[1], JUNK_TYPE if fault == "definition" else STRING_TYPE)
        link, _ = listener.accept()
    with contextlib.closing(link):
        (length,) = struct.unpack("<I", link.recv(4, socket.MSG_WAITALL))
        link.recv(length, socket.MSG_WAITALL)
        link.sendall(FAULTS[fault])
        print("done")
        for line in sys.stdin:
            _, word = line.split()
            link.sendall(frame(word))
            print("done")


if __name__ == "__main__":
    main()
