"""A script that calls the master long before it registers, on the connection that it keeps.

It asks for a parameter, prints "up" and reads a line. On "node" it becomes a node for a moment,
and on "child" a forked child does. On a URI it registers that, which is a forgery.
"""

import os
import sys

import rospy
from std_msgs.msg import String


def visit() -> None:
    rospy.init_node("late")
    rospy.Publisher("/chatter", String, queue_size=1)
    rospy.signal_shutdown("done")


def main() -> None:
    rospy.has_param("/speed_limit")
    print("up")
    deed = sys.stdin.readline().strip()
    if deed == "node":
        visit()
    elif deed != "child":
        rospy.get_master().registerPublisher("/chatter", "std_msgs/String", deed)
    elif os.fork() == 0:
        visit()
        os._exit(0)
    else:
        os.wait()
    print("left")
    sys.stdin.readline()


if __name__ == "__main__":
    main()
