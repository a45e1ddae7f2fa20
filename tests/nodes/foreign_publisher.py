"""Publishes /spot with its definition as another client library sends it.

Its argument is the library. rosjava sends the text of the type's own .msg file, without the
types in it. rosnodejs sends the whole text as gennodejs wrote it into a class: each line
indented by four spaces, after a line break. Neither type has a .msg file on the host.

Each subscriber gets a message with an x of 9 in the same segment as the header. Each line on
standard input sends another to all, and is answered with "done".
"""

from __future__ import annotations

import contextlib
import io
import os
import socket
import struct
import sys
import threading
from typing import Any
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

import genpy.dynamic
from geometry_msgs.msg import PointStamped

NAME, TOPIC, TYPE = "/foreigner", "/spot", "own_msgs/Spot"
OWN_TEXT = "string FRAME=map\nHeader header\ngeometry_msgs/Point point\n"
WHOLE_TEXT = OWN_TEXT + PointStamped._full_text[PointStamped._full_text.index("\n====") :]
SPOT = genpy.dynamic.generate_dynamic(TYPE, WHOLE_TEXT)[TYPE]
DEFINITIONS = {
    "rosjava": OWN_TEXT,
    "rosnodejs": "".join(f"\n    {line}" for line in WHOLE_TEXT.split("\n")),
}


def counted(body: bytes) -> bytes:
    return struct.pack("<I", len(body)) + body


def frame() -> bytes:
    spot, body = SPOT(), io.BytesIO()
    spot.header.frame_id, spot.point.x = "map", 9
    spot.serialize(body)
    return counted(body.getvalue())


def greet(listener: socket.socket, links: list[socket.socket]) -> None:
    fields = {"callerid": NAME, "topic": TOPIC, "type": TYPE, "md5sum": SPOT._md5sum}
    fields["message_definition"] = DEFINITIONS[sys.argv[1]]
    header = b"".join(counted(f"{key}={value}".encode()) for key, value in fields.items())
    while True:
        link, _ = listener.accept()
        (length,) = struct.unpack("<I", link.recv(4, socket.MSG_WAITALL))
        link.recv(length, socket.MSG_WAITALL)
        link.sendall(counted(header) + frame())
        links.append(link)
        print("linked")


def main() -> None:
    links: list[socket.socket] = []
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=greet, args=(listener, links), daemon=True).start()
    port = listener.getsockname()[1]
    api = SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False)
    api.register_function(lambda *_: [1, "", ["TCPROS", "127.0.0.1", port]], "requestTopic")
    api.register_function(lambda *_: [1, "", os.getpid()], "getPid")
    bus_info = [[1, "/listener", "o", "TCPROS", TOPIC]]
    api.register_function(lambda *_: [1, "", bus_info], "getBusInfo")
    threading.Thread(target=api.serve_forever, daemon=True).start()
    master: Any = ServerProxy(os.environ["ROS_MASTER_URI"])
    master.registerPublisher(NAME, TOPIC, TYPE, f"http://127.0.0.1:{api.server_address[1]}/")
    for _ in sys.stdin:
        for link in links:
            with contextlib.suppress(ConnectionError):
                link.sendall(frame())
        print("done")


if __name__ == "__main__":
    main()
