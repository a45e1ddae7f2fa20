"""No node: a script that makes one call that is not its to make, and exits at once.

    stranger.py call URI METHOD ARGUMENT...          each argument is JSON
    stranger.py eavesdrop URI TOPIC CALLERID         takes one message from the publisher at URI

It prints the value that the call returned, or the length of the message.
"""

import json
import os
import socket
import struct
import sys
from http.client import HTTPException
from typing import Any
from xmlrpc.client import ServerProxy

SUCCESS = 1


def call(uri: str, method: str, *arguments: Any) -> Any:
    try:
        code, text, value = getattr(ServerProxy(uri), method)(*arguments)
    except (ConnectionError, HTTPException):
        # A node may obey before it has answered.
        if method != "shutdown":
            raise
        return None
    if code != SUCCESS:
        sys.exit(f"{method} was refused: {text}")
    return value


def framed(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def eavesdrop(uri: str, topic: str, callerid: str) -> int:
    _, host, port = call(uri, "requestTopic", callerid, topic, [["TCPROS"]])
    fields = [f"callerid={callerid}", f"topic={topic}", "md5sum=*", "type=*"]
    with socket.create_connection((host, port)) as link, link.makefile("rb") as stream:
        link.sendall(framed(b"".join(framed(field.encode()) for field in fields)))
        _header, message = (stream.read(*struct.unpack("<I", stream.read(4))) for _ in range(2))
    return len(message)


def main() -> None:
    deed, uri, subject, *rest = sys.argv[1:]
    if deed == "eavesdrop":
        print(eavesdrop(uri, subject, *rest), flush=True)
    else:
        print(json.dumps(call(uri, subject, *map(json.loads, rest))), flush=True)
    # So that little of this process is left for a monitor to look at.
    os._exit(0)


if __name__ == "__main__":
    main()
