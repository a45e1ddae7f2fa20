"""No node, but it has ROS's variables, two ports and a connection, as a node would.

It answers each line of standard input with "callers N", the others that have connected, and "done".
"""

from __future__ import annotations

import select
import socket
import sys


def main() -> None:
    listeners = [socket.create_server(("0.0.0.0", 0)) for _ in range(2)]
    with socket.create_connection(listeners[0].getsockname()), listeners[0].accept()[0]:
        print("up")
        for _ in sys.stdin:
            print(f"callers {len(select.select(listeners, [], [], 0)[0])}\ndone")


if __name__ == "__main__":
    main()
