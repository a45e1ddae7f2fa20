"""Commands a speed under the name that it is given, until it is stopped."""

import sys

import rospy
from geometry_msgs.msg import Point


def main() -> None:
    rospy.init_node(sys.argv[1])
    command = rospy.Publisher("cmd_vel", Point, queue_size=1000)
    while not rospy.is_shutdown():
        if command.get_num_connections() > 0:
            command.publish(x=1)
            rospy.logerr_throttle(0.1, "driving")
            print("sent")
        rospy.sleep(0.02)


if __name__ == "__main__":
    main()
