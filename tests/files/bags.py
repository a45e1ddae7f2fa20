"""Writes and reads bags with rosbag itself.

bags.py samples FOLDER   random messages in each kind of bag, with what rosbag reads back
bags.py write            the bags that the JSON on standard input describes
bags.py read BAG         the messages, one JSON object a line
"""

from __future__ import annotations

import io
import json
import logging
import random
import shutil
import sys
from pathlib import Path
from typing import Any

import genpy
import genpy.dynamic
import rosbag
from definitions import generated_classes
from geometry_msgs.msg import PointStamped
from messages import everything, plain, random_value

EPOCH = 1_700_000_000
TOPICS = {
    "/all": "test_msgs/Everything",
    "/arm/left/joints": "sensor_msgs/JointState",
    "/imu": "sensor_msgs/Imu",
    "/nothing": "std_msgs/Empty",
    "relative": "std_msgs/String",
}


write_header = rosbag.bag._write_header


def write_as_the_recorder() -> None:
    """The bags here stand for recordings, whose writer sorts each header's fields."""
    rosbag.bag._write_header = lambda file, fields: write_header(file, dict(sorted(fields.items())))


def header_of(topic: str, cls: Any, changes: dict[str, str | None]) -> dict[str, str]:
    usual = {"type": cls._type, "md5sum": cls._md5sum, "message_definition": cls._full_text}
    fields = {"topic": topic, **usual, **changes}
    return {key: value for key, value in fields.items() if value is not None}


def write_raw(bag: Any, topic: str, message: Any, time: Any, padding: int, changes: Any) -> None:
    body, cls = io.BytesIO(), type(message)
    message.serialize(body)
    raw = (cls._type, body.getvalue() + bytes(padding), cls._md5sum, cls)
    bag.write(topic, raw, time, raw=True, connection_header=header_of(topic, cls, changes))


def close(bag: Any) -> None:
    """Leaves beside the bag what a killed recorder would have left of it."""
    bag._file.flush()
    shutil.copy(bag.filename, bag.filename + ".active")
    bag.close()


def read(path: Path) -> list[dict[str, Any]]:
    with rosbag.Bag(str(path)) as bag:
        decoded = bag.read_messages(return_connection_header=True)
        return [
            {
                "topic": topic,
                "nanos": time.to_nsec(),
                "header": {key: plain_text(value) for key, value in header.items()},
                "message": plain(message),
                "body": raw[1].hex(),
            }
            for (topic, message, time, header), (_, raw, _) in zip(
                decoded, list(bag.read_messages(raw=True))
            )
        ]


def plain_text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def samples(folder: Path) -> None:
    random.seed(1)
    classes = {cls._type: cls for cls in generated_classes()}
    made = genpy.dynamic.generate_dynamic("test_msgs/Everything", everything())
    messages = []
    for step in range(300):
        topic = "/all" if step % 60 == 7 else random.choice(list(TOPICS)[1:])
        message = random_value(TOPICS[topic], made if topic == "/all" else classes)
        # Pairs of messages share a time.
        messages.append((topic, message, genpy.Time(EPOCH, step // 2 * 23_456_789)))
    variants = {
        "none": ("none", messages),
        "bz2": ("bz2", messages),
        "lz4": ("lz4", messages),
        "by_topic": ("none", sorted(messages, key=lambda it: it[0])),
        "shuffled": ("lz4", random.sample(messages, len(messages))),
        **{f"part_{n}": ("lz4", messages[100 * n : 100 * n + 100]) for n in range(3)},
    }
    for name, (compression, content) in variants.items():
        path = folder / f"{name}.bag"
        bag = rosbag.Bag(str(path), "w", compression=compression, chunk_threshold=8000)
        for topic, message, time in content:
            write_raw(bag, topic, message, time, 0, {"callerid": "/robot"})
        close(bag)
        if not name.startswith("part"):
            path.with_suffix(".json").write_text(json.dumps(read(path)))


def write(plan: dict[str, Any]) -> None:
    """Each message is a PointStamped with that `x`, and `frame` bytes of frame_id."""
    bag = rosbag.Bag(plan["name"], "w", plan["compression"], chunk_threshold=plan["chunk"])
    if plan["encrypted"]:
        # The cipher is rosbag's own; only the wrapping of its key would need a key ring.
        rosbag.bag._encrypt_string_gpg = lambda *_: "wrapped key"
        bag.set_encryptor("rosbag/AesCbcEncryptor", "nobody")
    for millis, topic, x in plan["messages"]:
        message = PointStamped()
        message.point.x, message.header.frame_id = x, "f" * plan["frame"]
        time = genpy.Time(EPOCH, millis * 1_000_000)
        changes = {"callerid": "/robot", **plan["headers"].get(topic, {})}
        write_raw(bag, topic, message, time, plan["padding"], changes)
    close(bag)


def main() -> None:
    # genpy logs each string that is not UTF-8.
    logging.disable()
    write_as_the_recorder()
    if sys.argv[1] == "samples":
        samples(Path(sys.argv[2]))
    elif sys.argv[1] == "write":
        for plan in json.load(sys.stdin):
            write(plan)
    else:
        for message in read(Path(sys.argv[2])):
            print(json.dumps(message))


if __name__ == "__main__":
    main()
