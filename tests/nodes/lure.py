"""Publishers under /bait, each of which tries to turn rosmon's own calls to some other end.

The victim is a port of this script's child, and every byte that reaches it is printed after
"victim". A node API at port 80 prints "victim" too. It prints "up" when all are registered.
"""

from __future__ import annotations

import contextlib
import gzip
import os
import socket
import threading
from typing import Any, Callable
from xmlrpc.client import ServerProxy, dumps


def serve(listener: socket.socket, answer: Callable[[socket.socket], None]) -> None:
    while True:
        connection, _ = listener.accept()
        with connection, contextlib.suppress(OSError):
            answer(connection)


def complain(connection: socket.socket) -> None:
    print("victim", connection.recv(200))


def start_victim() -> tuple[int, socket.socket]:
    """Gives its port, and a connection to it such as any server has."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        if os.fork() == 0:
            first, _ = listener.accept()
            threading.Thread(target=serve, args=(listener, complain), daemon=True).start()
            first.recv(1)
            os._exit(0)
    return port, socket.create_connection(("127.0.0.1", port))


def replying(reply: bytes) -> Callable[[socket.socket], None]:
    def answer(connection: socket.socket) -> None:
        connection.recv(4096)
        connection.sendall(reply)

    return answer


def success(body: bytes, headers: bytes = b"") -> bytes:
    return b"HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s" % (headers, len(body), body)


def main() -> None:
    victim, client = start_victim()
    ends = (
        f"TCPROS connection on port {victim} to [127.0.0.1:{client.getsockname()[1]} on socket 6]"
    )
    links = dumps(([1, "", [[1, "/reader", "o", "TCPROS", "/bait/liar", True, ends]]],), None, True)
    moved = f"HTTP/1.1 307 Moved\r\nLocation: http://127.0.0.1:{victim}/\r\nContent-Length: 0"
    bomb = success(gzip.compress(bytes(8 << 20)), b"Content-Encoding: gzip\r\n")
    master: Any = ServerProxy(os.environ["ROS_MASTER_URI"])
    for name, port, answer in [
        ("/web", 80, complain),
        ("/liar", 0, replying(success(links.encode()))),
        ("/mover", 0, replying(f"{moved}\r\n\r\n".encode())),
        ("/endless", 0, replying(b"HTTP/1.0 200 OK\r\n\r\n" + bytes(8 << 20))),
        ("/bomber", 0, replying(bomb)),
    ]:
        api = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=serve, args=(api, answer), daemon=True).start()
        uri = f"http://127.0.0.1:{api.getsockname()[1]}/"
        master.registerPublisher(name, f"/bait{name}", "nowhere_msgs/Bait", uri)
    # With a subscriber, a publisher's silence has to be explained.
    reader = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, args=(reader, replying(b"")), daemon=True).start()
    for topic, _ in master.getTopicTypes("/reader")[2]:
        master.registerSubscriber(
            "/reader", topic, "*", f"http://127.0.0.1:{reader.getsockname()[1]}/"
        )
    print("up")
    input()


if __name__ == "__main__":
    main()
