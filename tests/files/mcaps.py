"""Writes the sample messages as MCAP, with the format's reference library.

mcaps.py FOLDER          the samples, from that folder's none.json
mcaps.py JSONL MCAP      one file, from the output of `bags.py read`
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from mcap.writer import CompressionType, IndexType, Writer

NO_SUMMARY: dict[str, Any] = {
    "index_types": IndexType.NONE,
    "repeat_channels": False,
    "repeat_schemas": False,
    "use_statistics": False,
    "use_summary_offsets": False,
}


def write(path: Path, messages: list[Any], foreign: dict[str, str], **options: Any) -> None:
    """`foreign` has the encoding of each topic that is not to be in ROS 1's."""
    with path.open("wb") as file:
        writer, channels = Writer(file, chunk_size=8000, **options), {}
        writer.start(profile="ros1", library="reference")
        writer.add_metadata("robot", {"name": "sample"})
        for number, message in enumerate(messages):
            topic, header, time = message["topic"], message["header"], message["nanos"]
            connection = (topic, header["callerid"])
            if connection not in channels:
                definition = header["message_definition"].encode()
                schema = writer.register_schema(header["type"], "ros1msg", definition)
                metadata = {key: header[key] for key in ("callerid", "md5sum")}
                encoding = foreign.get(topic, "ros1")
                channels[connection] = writer.register_channel(topic, encoding, schema, metadata)
            body = bytes.fromhex(message["body"])
            writer.add_message(channels[connection], time, body, time, number)
            if number == 100:
                writer.add_attachment(time, time, "notes", "text/plain", b"passed over")
        writer.finish()


def main() -> None:
    if len(sys.argv) == 3:
        lines = Path(sys.argv[1]).read_text().splitlines()
        write(Path(sys.argv[2]), [json.loads(line) for line in lines], {})
        return
    folder = Path(sys.argv[1])
    messages = json.loads((folder / "none.json").read_text())
    for name, compression in CompressionType.__members__.items():
        write(folder / f"{name.lower()}.mcap", messages, {}, compression=compression)
    write(folder / "unchunked.mcap", messages, {}, use_chunking=False)
    write(folder / "summed.mcap", messages, {}, use_chunking=False, enable_data_crcs=True)
    write(folder / "unindexed.mcap", messages, {}, **NO_SUMMARY)
    write(folder / "by_topic.mcap", sorted(messages, key=lambda it: it["topic"]), {})
    write(folder / "foreign.mcap", messages, {it["topic"]: "protobuf" for it in messages})
    write(folder / "mixed.mcap", messages, {"/imu": "protobuf"})


if __name__ == "__main__":
    main()
