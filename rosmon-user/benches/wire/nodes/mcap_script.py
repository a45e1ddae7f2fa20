"""`write FOLDER COUNT` makes an MCAP of Twists, each tenth too fast. `check FOLDER` counts them."""

import sys
from pathlib import Path

from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

SPEED_LIMIT = 16
TWIST = "geometry_msgs/msg/Twist"
STORE = get_typestore(Stores.ROS2_JAZZY)


def write(path: Path, count: int) -> None:
    vector = STORE.types["geometry_msgs/msg/Vector3"]
    slow, fast = (
        STORE.serialize_cdr(STORE.types[TWIST](vector(speed, 0, 0), vector(0, 0, 0)), TWIST)
        for speed in (1, SPEED_LIMIT + 1)
    )
    with rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        topic = writer.add_connection("/cmd_vel", TWIST, typestore=STORE)
        for serial in range(count):
            writer.write(topic, 10**9 + serial * 10**6, fast if serial % 10 == 9 else slow)


def check(path: Path) -> None:
    with rosbag2.Reader(path) as reader:
        twists = (STORE.deserialize_cdr(data, TWIST) for _, _, data in reader.messages())
        print(sum(twist.linear.x > SPEED_LIMIT for twist in twists))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        check(Path(sys.argv[2]))
