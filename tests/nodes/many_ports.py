"""puppet.py with a further port, as a device's driver has. It prints "called" if that is called."""

from __future__ import annotations

import socket
import threading

import puppet


def serve(device: socket.socket) -> None:
    device.accept()
    puppet.tell("called")


if __name__ == "__main__":
    threading.Thread(target=serve, args=(socket.create_server(("", 0)),), daemon=True).start()
    puppet.main()
