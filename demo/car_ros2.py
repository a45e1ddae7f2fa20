"""The crossroads car on ROS 2: it obeys /cmd_vel."""

import rclpy
from geometry_msgs.msg import Twist
from vehicle import Car


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("car")
    subscription = node.create_subscription(Twist, "cmd_vel", Car().obey, 100)
    # Each end learns of the other by itself, and a command before that would be lost.
    while subscription.get_publisher_count() == 0:
        rclpy.spin_once(node, timeout_sec=0.01)
    print("listening")
    rclpy.spin(node)


if __name__ == "__main__":
    main()
