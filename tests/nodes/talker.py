"""A talker as ROS's tutorial shapes it: anonymous, with its Publisher made before init_node.

With --briefly, it exits as soon as it has registered.
"""

import sys

import rospy
from std_msgs.msg import String


def main() -> None:
    chatter = rospy.Publisher("chatter", String, queue_size=10)
    rospy.init_node("talker", anonymous=True)
    print("up", rospy.get_name())
    while "--briefly" not in sys.argv and not rospy.is_shutdown():
        chatter.publish("still here")
        rospy.sleep(0.1)


if __name__ == "__main__":
    main()
