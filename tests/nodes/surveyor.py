"""Latches one map, and publishes its position until it is stopped."""

import itertools

import rospy
from geometry_msgs.msg import Point
from std_msgs.msg import String


def main() -> None:
    rospy.init_node("surveyor")
    chart = rospy.Publisher("map", String, queue_size=1, latch=True)
    position = rospy.Publisher("position", Point, queue_size=1000)
    chart.publish("the only map")
    print("up")
    for step in itertools.takewhile(lambda _: not rospy.is_shutdown(), itertools.count()):
        position.publish(x=step)
        rospy.sleep(0.02)


if __name__ == "__main__":
    main()
