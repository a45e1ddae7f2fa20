"""Publishes a Point with x = 1 and y = 9 on /point, and true once on the latched /fault.

    axes.py busy|idle

When busy it publishes /point at 100 Hz, and else for each line of standard input, which it answers
with "done". It prints "subscriber TOPIC" for each one that connects.
"""

from __future__ import annotations

import sys
from typing import Any

import rospy
from geometry_msgs.msg import Point
from std_msgs.msg import Bool


class Doorman(rospy.SubscribeListener):
    def peer_subscribe(self, topic: str, *_: Any) -> None:
        sys.stdout.write(f"subscriber {topic}\n")


def main() -> None:
    rospy.init_node("axes")
    fault = rospy.Publisher("fault", Bool, Doorman(), latch=True, queue_size=1)
    fault.publish(True)
    point = rospy.Publisher("point", Point, Doorman(), queue_size=0)
    if sys.argv[1] == "busy":
        rospy.Timer(rospy.Duration(0.01), lambda _: point.publish(x=1, y=9))
    for _ in sys.stdin:
        point.publish(x=1, y=9)
        sys.stdout.write("done\n")


if __name__ == "__main__":
    main()
