"""Publishes a /clock that runs at a tenth of the wall clock's pace, to its first subscriber."""

import itertools
import time

import rospy
from rosgraph_msgs.msg import Clock


def main() -> None:
    rospy.init_node("ticker")
    clock = rospy.Publisher("clock", Clock, queue_size=1000)
    steps = itertools.count(1)
    while not rospy.is_shutdown():
        if clock.get_num_connections() > 0:
            clock.publish(rospy.Time(100, next(steps) * 1_000_000))
            print("tick")
        time.sleep(0.01)


if __name__ == "__main__":
    main()
