"""`write BAG COUNT` makes a bag of Twists, each tenth too fast; `check BAG` counts those."""

import sys

import rosbag
from genpy import Time
from geometry_msgs.msg import Twist

SPEED_LIMIT = 16


def write(path: str, count: int) -> None:
    twist = Twist()
    with rosbag.Bag(path, "w") as bag:
        for serial in range(count):
            twist.linear.x = SPEED_LIMIT + 1 if serial % 10 == 9 else 1
            bag.write("/cmd_vel", twist, Time(1, serial * 1_000_000))


def check(path: str) -> None:
    with rosbag.Bag(path) as bag:
        messages = bag.read_messages("/cmd_vel")
        print(sum(twist.linear.x > SPEED_LIMIT for _, twist, _ in messages))


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(sys.argv[2], int(sys.argv[3]))
    else:
        check(sys.argv[2])
