"""No node: forwards a TCP port, with a child process for each connection, as socat and sshd do.

    forwarder.py PORT TARGET_HOST TARGET_PORT [KEY]

With a KEY from 1 to 255 it scrambles the bytes, and a second one with that key restores them.
Such a pair is a tunnel that can't be read, like that of `ssh -L`. It prints "up".
"""

import os
import select
import signal
import socket
import sys


def pass_on(client: socket.socket, server: socket.socket, table: bytes) -> None:
    others = {client: server, server: client}
    while True:
        for end in select.select(list(others), [], [])[0]:
            data = end.recv(65536)
            if not data:
                return
            others[end].sendall(data.translate(table))


def main() -> None:
    port, host, target_port, *key = sys.argv[1:]
    table = bytes(byte ^ int(key[0] if key else 0) for byte in range(256))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.create_server(("", int(port))) as listener:
        print("up", flush=True)
        while True:
            client, _ = listener.accept()
            if os.fork() == 0:
                try:
                    listener.close()
                    pass_on(client, socket.create_connection((host, int(target_port))), table)
                finally:
                    os._exit(0)
            client.close()


if __name__ == "__main__":
    main()
