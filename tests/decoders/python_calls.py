"""Python's XML-RPC client and server, joined by a socket pair.

python_calls.py record SEED    prints random calls, and the bytes sent each way
python_calls.py read           prints the call on standard input as JSON
"""

from __future__ import annotations

import contextlib
import http.client
import json
import random
import socket
import sys
import threading
import xmlrpc.client
from typing import Any
from xmlrpc.server import SimpleXMLRPCDispatcher, SimpleXMLRPCRequestHandler

PIECES = ["a", " ", "\n", "\t", "<", ">", "&", "&amp;", "'", '"', "]]>", "</value>", "é你🤖"]
OTHERS = [None, b"\0\xff", xmlrpc.client.DateTime("20200101T00:00:00")]


class Handler(SimpleXMLRPCRequestHandler):
    # As rosgraph sets it.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = False


class Server(SimpleXMLRPCDispatcher):
    logRequests = False  # noqa: N815


class RecordingConnection(http.client.HTTPConnection):
    """Sends to a real request handler, and keeps a copy of both directions."""

    def __init__(self) -> None:
        super().__init__("master")
        self.requests, self.responses = bytearray(), bytearray()
        self.sock, near = socket.socketpair()
        far, served = socket.socketpair()
        server: Any = Server(allow_none=True)
        server.register_multicall_functions()
        server.register_function(lambda *params: [1, "", params], "echo")
        threading.Thread(target=Handler, args=(served, ("client", 0), server), daemon=True).start()
        threading.Thread(target=relay, args=(near, far, self.requests), daemon=True).start()
        threading.Thread(target=relay, args=(far, near, self.responses), daemon=True).start()


class Transport(xmlrpc.client.Transport):
    def __init__(self) -> None:
        super().__init__()
        self.connection = RecordingConnection()

    def make_connection(self, host: Any) -> http.client.HTTPConnection:
        return self.connection


def relay(source: socket.socket, sink: socket.socket, copy: bytearray) -> None:
    while data := source.recv(65536):
        copy.extend(data)
        sink.sendall(data)


def random_text() -> str:
    return "".join(random.choices(PIECES, k=random.randrange(6)))


def random_values(depth: int) -> list[Any]:
    return [random_value(depth) for _ in range(random.randrange(5))]


def random_value(depth: int) -> Any:
    kind = random.randrange(7 if depth else 5)
    if kind == 5:
        return random_values(depth - 1)
    if kind == 6:
        return {random_text(): value for value in random_values(depth - 1)}
    return [
        random.randrange(-(2**31), 2**31),
        random.random() < 0.5,
        random.uniform(-1, 1) * 10.0 ** random.randrange(-30, 30),
        random_text(),
        random.choice(OTHERS),
    ][kind]


def record(seed: int) -> None:
    random.seed(seed)
    transport = Transport()
    proxy = xmlrpc.client.ServerProxy("http://master/", transport, allow_none=True)
    calls = []
    for _ in range(100):
        methods = random.choices(["echo", "unknown"], [4, 1], k=random.choice([1, 1, 3]))
        batch = [(method, random_values(3)) for method in methods]
        calls += batch
        caller = xmlrpc.client.MultiCall(proxy) if len(batch) > 1 else proxy
        for method, params in batch:
            with contextlib.suppress(xmlrpc.client.Fault):
                getattr(caller, method)(*params)
        if isinstance(caller, xmlrpc.client.MultiCall):
            caller()
    wire = transport.connection
    result = {"calls": calls, "requests": [*wire.requests], "responses": [*wire.responses]}
    print(json.dumps(result, default=lambda it: [*it] if isinstance(it, bytes) else None))


if __name__ == "__main__":
    if sys.argv[1] == "record":
        record(int(sys.argv[2]))
    else:
        params, method = xmlrpc.client.loads(sys.stdin.buffer.read())
        print(json.dumps([method, params]))
