"""A node that writes what another client library writes. It speaks std_msgs/String only.

    other_library.py LIBRARY NAME

    rosrust     writes a header's length, and each field's length and text, one by one, with the
                definition first. It has a port for each topic, and refuses getBusInfo
    rosjava     writes a header's length by itself. getBusInfo has five columns, so no ports
    rosnodejs   getBusInfo has no ports, and names a subscriber by its socket's address
    bytewise    as rosjava, but each byte of a header or a call is a segment
    odd         as rosjava, but its headers start with a field of its own

Orders on standard input, each answered with "done":

    advertise String TOPIC plain
    subscribe String TOPIC
    eavesdrop TOPIC API_URI     connect to a publisher without a word to the master
    await-subscribers TOPIC COUNT
    say TOPIC WORD
    call-service SERVICE SIZE   with a request of so many zeros

It prints what puppet.py prints, so a `Puppet` can stand for it.
"""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import sys
import threading
import time
import zlib
from collections.abc import Callable
from typing import Any
from urllib.parse import urlparse
from xmlrpc.client import dumps, loads
from xmlrpc.server import SimpleXMLRPCServer

TYPE = {"type": "std_msgs/String", "md5sum": "992ce8a1687cec8c8bd883ec73ca41d1"}
DEFINITION = {"message_definition": "string data\n"}
HOST = "127.0.0.1"


def tell(line: str) -> None:
    sys.stdout.write(line + "\n")


def length_of(data: bytes) -> bytes:
    return struct.pack("<I", len(data))


def read_frame(peer: socket.socket) -> bytes | None:
    length = peer.recv(4, socket.MSG_WAITALL)
    return peer.recv(int.from_bytes(length, "little"), socket.MSG_WAITALL) if length else None


def read_header(peer: socket.socket) -> dict[str, str]:
    rest, fields = read_frame(peer) or b"", {}
    while rest:
        end = 4 + struct.unpack_from("<I", rest)[0]
        key, value = rest[4:end].decode().split("=", 1)
        rest, fields[key] = rest[end:], value
    return fields


def write_pieces(peer: socket.socket, pieces: list[bytes]) -> None:
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for piece in pieces:
        peer.send(piece, socket.MSG_EOR)


def digest(text: bytes) -> str:
    return f"{len(text)}:{zlib.crc32(text)}"


def in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Node:
    def __init__(self, library: str, name: str) -> None:
        self.library, self.name = library, name
        self.ports: dict[str, int] = {}
        self.subscribers: dict[str, list[tuple[str, socket.socket]]] = {}
        self.publishers: set[tuple[str, str]] = set()
        self.lock = threading.Lock()
        self.shared_port = self.listen()
        api: Any = SimpleXMLRPCServer((HOST, 0), logRequests=False)
        api.register_function(self.bus_info, "getBusInfo")
        api.register_function(self.request_topic, "requestTopic")
        api.register_function(self.publisher_update, "publisherUpdate")
        self.uri = f"http://{HOST}:{api.server_address[1]}/"
        in_background(api.serve_forever)

    def cut(self, pieces: list[bytes]) -> list[bytes]:
        whole = b"".join(pieces)
        if self.library == "bytewise":
            return [bytes([byte]) for byte in whole]
        if self.library == "rosnodejs":
            return [whole]
        return pieces if self.library == "rosrust" else [pieces[0], b"".join(pieces[1:])]

    def write_header(self, peer: socket.socket, fields: dict[str, str]) -> None:
        own = {"secret": "1"} if self.library == "odd" else {}
        texts = [f"{key}={value}".encode() for key, value in {**own, **fields}.items()]
        pieces = [piece for text in texts for piece in (length_of(text), text)]
        write_pieces(peer, self.cut([length_of(b"".join(pieces)), *pieces]))

    def call(self, uri: str, method: str, *arguments: Any) -> Any:
        body = dumps((self.name, *arguments), method).encode()
        head = b"POST / HTTP/1.0\r\nContent-Length: %d\r\n\r\n" % len(body)
        with connect(uri) as peer:
            write_pieces(peer, self.cut([head, body]))
            _, reply = peer.makefile("rb").read().split(b"\r\n\r\n", 1)
        answer: Any = loads(reply.decode())[0][0]
        assert answer[0] == 1, answer
        return answer[2]

    def ask_master(self, method: str, *arguments: Any) -> Any:
        return self.call(os.environ["ROS_MASTER_URI"], method, *arguments)

    def bus_info(self, _: str) -> Any:
        if self.library == "rosrust":
            return [0, "Method not implemented", 0]
        rows = [[uri, "i", "TCPROS", topic] for topic, uri in self.publishers]
        for topic, links in self.subscribers.items():
            rows += [[peer, "o", "TCPROS", topic] for peer, _ in links]
        if self.library == "rosnodejs":
            return [1, self.name, [[number, *row, True] for number, row in enumerate(rows)]]
        return [1, "bus info", [[str(number), *row] for number, row in enumerate(rows)]]

    def request_topic(self, _: str, topic: str, __: Any) -> Any:
        return [1, "", ["TCPROS", HOST, self.ports[topic]]]

    def publisher_update(self, _: str, topic: str, uris: Any) -> Any:
        for uri in uris:
            in_background(self.eavesdrop, topic, uri)
        return [1, "", 0]

    def listen(self) -> int:
        listener = socket.create_server((HOST, 0))
        in_background(self.accept, listener)
        return int(listener.getsockname()[1])

    def accept(self, listener: socket.socket) -> None:
        while True:
            peer, (address, port) = listener.accept()
            request = read_header(peer)
            topic = request["topic"]
            own = {} if self.library == "rosrust" else {"latching": "0"}
            self.write_header(peer, {**DEFINITION, **TYPE, "callerid": self.name, **own})
            # Node.js listens on IPv6 too.
            by_address = f"::ffff:{address}:{port}"
            name = by_address if self.library == "rosnodejs" else request["callerid"]
            self.subscribers[topic].append((name, peer))
            in_background(self.await_hang_up, topic, name, peer)

    def await_hang_up(self, topic: str, name: str, peer: socket.socket) -> None:
        with contextlib.suppress(OSError):
            peer.recv(1)
        self.subscribers[topic].remove((name, peer))

    def advertise(self, _: str, topic: str, __: str) -> None:
        self.subscribers[topic] = []
        self.ports[topic] = self.listen() if self.library == "rosrust" else self.shared_port
        self.ask_master("registerPublisher", topic, TYPE["type"], self.uri)

    def subscribe(self, _: str, topic: str) -> None:
        for uri in self.ask_master("registerSubscriber", topic, TYPE["type"], self.uri):
            self.eavesdrop(topic, uri)

    def eavesdrop(self, topic: str, uri: str) -> None:
        with self.lock:
            if (topic, uri) in self.publishers:
                return
            self.publishers.add((topic, uri))
        _, host, port = self.call(uri, "requestTopic", topic, [["TCPROS"]])
        peer = socket.create_connection((host, port))
        self.write_header(peer, {**DEFINITION, "callerid": self.name, **TYPE, "topic": topic})
        read_header(peer)
        in_background(self.hear, topic, peer)

    def hear(self, topic: str, peer: socket.socket) -> None:
        while message := read_frame(peer):
            tell(f"got {topic} {digest(message[4:])}")

    def await_subscribers(self, topic: str, count: str) -> None:
        while len(self.subscribers[topic]) != int(count):
            time.sleep(0.005)

    def say(self, topic: str, word: str) -> None:
        message = length_of(word.encode()) + word.encode()
        for _, peer in list(self.subscribers[topic]):
            with contextlib.suppress(OSError):
                peer.sendall(length_of(message) + message)
        tell(f"sent {topic} {digest(word.encode())}")

    def call_service(self, service: str, size: str) -> None:
        with connect(self.ask_master("lookupService", service)) as peer:
            self.write_header(peer, {"callerid": self.name, "md5sum": "*", "service": service})
            read_header(peer)
            peer.sendall(length_of(bytes(int(size))) + bytes(int(size)))
            assert peer.recv(1) == b"\x01"
            read_frame(peer)


def connect(uri: str) -> socket.socket:
    parts = urlparse(uri)
    return socket.create_connection((parts.hostname, parts.port or 0))


def main() -> None:
    node = Node(*sys.argv[1:])
    tell(f"up {node.uri}")
    for line in sys.stdin:
        order, *arguments = line.split()
        getattr(node, order.replace("-", "_"))(*arguments)
        tell("done")


if __name__ == "__main__":
    main()
