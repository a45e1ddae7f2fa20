"""Writes a drive with rosbag, and prints its counts: write_drive.py BAG MEGABYTES COMPRESSION."""

import os
import sys

import genpy
import rosbag
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Image

WIDTH, HEIGHT = 320, 240
COMMANDS_PER_FRAME = 5


def main() -> None:
    path, megabytes, compression = sys.argv[1:]
    # Noise, so that a compressed bag is as long.
    frame = Image(width=WIDTH, height=HEIGHT, data=os.urandom(WIDTH * HEIGHT))
    commands = int(megabytes) * 10**6 // len(frame.data) * COMMANDS_PER_FRAME
    command, too_fast = Twist(), 0
    with rosbag.Bag(path, "w", compression) as bag:
        for step in range(commands):
            time = genpy.Time(1_700_000_000 + step // 100, step % 100 * 10**7)
            command.linear.x = 17 if step % 1000 == 500 else 1
            too_fast += command.linear.x > 16
            bag.write("/cmd_vel", command, time)
            if step % COMMANDS_PER_FRAME == 0:
                bag.write("/image", frame, time)
    print(commands, too_fast, commands // COMMANDS_PER_FRAME)


if __name__ == "__main__":
    main()
