"""The usual way to stop a robot: a node that answers each bad command on /estop.

Its argument is "rospy" or "rclpy". It says "done" once it is linked to both sides.
"""

import sys
import time
from typing import Callable

from geometry_msgs.msg import Twist


def judge(command: Twist, publish: Callable[[Twist], None]) -> None:
    if 0 <= command.linear.y < 100:
        publish(command)


def say_once_linked(count_links: Callable[[], int]) -> None:
    while count_links() == 0:
        time.sleep(0.05)
    # The other side learns of a link a little later.
    time.sleep(1)
    print("done", flush=True)


def with_rospy() -> None:
    import rospy

    rospy.init_node("stopper")
    stops = rospy.Publisher("/estop", Twist, queue_size=100, tcp_nodelay=True)
    commands = rospy.Subscriber("/cmd_vel", Twist, judge, stops.publish, tcp_nodelay=True)
    say_once_linked(lambda: stops.get_num_connections() * commands.get_num_connections())
    rospy.spin()


def with_rclpy() -> None:
    import rclpy

    rclpy.init()
    node = rclpy.create_node("stopper")
    stops = node.create_publisher(Twist, "/estop", 100)
    node.create_subscription(Twist, "/cmd_vel", lambda it: judge(it, stops.publish), 100)
    say_once_linked(lambda: stops.get_subscription_count() * node.count_publishers("/cmd_vel"))
    rclpy.spin(node)


if __name__ == "__main__":
    {"rospy": with_rospy, "rclpy": with_rclpy}[sys.argv[1]]()
