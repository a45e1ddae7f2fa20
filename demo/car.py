"""The crossroads car on ROS 1: it obeys /cmd_vel."""

import rospy
from geometry_msgs.msg import Twist
from vehicle import Car


def main() -> None:
    rospy.init_node("car")
    rospy.Subscriber("cmd_vel", Twist, Car().obey)
    rospy.spin()


if __name__ == "__main__":
    main()
