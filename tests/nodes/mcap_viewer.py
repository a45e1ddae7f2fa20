"""Reads a recording as a viewer would: by its index, and by its own definitions.

It prints "TOPIC LENGTH:CRC" for each ROS 1 message, all of which must be strings.
"""

import sys
import zlib
from pathlib import Path

from genpy.dynamic import generate_dynamic
from mcap.reader import SeekingReader


def main() -> None:
    with Path(sys.argv[1]).open("rb") as file:
        for schema, channel, message in SeekingReader(file, validate_crcs=True).iter_messages():
            if schema and (schema.encoding, channel.message_encoding) == ("ros1msg", "ros1"):
                kind = generate_dynamic(schema.name, schema.data.decode())[schema.name]
                text = kind().deserialize(message.data).data
                print(channel.topic, f"{len(text)}:{zlib.crc32(text.encode())}")


if __name__ == "__main__":
    main()
