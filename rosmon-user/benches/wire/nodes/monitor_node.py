"""The usual way to watch a robot: one rospy node that subscribes to each Twist topic named.

It takes the orders "await COUNT" and "exit", as load.cpp does, and prints "got COUNT FAULTS".
"""

import sys
import time

import rospy
from geometry_msgs.msg import Twist

SPEED_LIMIT = 16


class Tally:
    """Of one topic, so that no two threads share it."""

    def __init__(self, topic: str) -> None:
        self.messages = 0
        self.faults = 0
        rospy.Subscriber(topic, Twist, self.check)

    def check(self, twist: Twist) -> None:
        self.faults += twist.linear.x > SPEED_LIMIT
        self.messages += 1


def main() -> None:
    rospy.init_node("monitor")
    tallies = [Tally(topic) for topic in sys.argv[1:]]
    for order in sys.stdin:
        if order.startswith("exit"):
            break
        while (messages := sum(tally.messages for tally in tallies)) < int(order.split()[1]):
            time.sleep(0.05)
        print("got", messages, sum(tally.faults for tally in tallies))
        print("done", flush=True)


if __name__ == "__main__":
    main()
