"""What ros2_puppet.py and cyclone_peer.py send, and how they report it."""

import sys
import zlib

# Of prime length, so that bytes out of place change the checksum.
FILLER = "".join(chr(ord("!") + offset) for offset in range(89))
# Three bytes each.
IMAGE_PIXELS = 1280 * 800


def tell(line: str) -> None:
    # One write, since callbacks may run on other threads.
    sys.stdout.write(line + "\n")


def text(serial: int, size: int) -> str:
    return (f"{serial} " + FILLER * (size // len(FILLER) + 1))[:size]


def text_digest(data: str) -> str:
    return f"{len(data)}:{zlib.crc32(data.encode())}"
