"""The crossroads controller on ROS 2. It takes these orders of car_control.cpp:

await-subscribers COUNT
drive COUNT SPEED TURN
"""

import sys
import time

import rclpy
from geometry_msgs.msg import Twist
from vehicle import COMMAND_SECONDS


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("car_control")
    cmd_vel = node.create_publisher(Twist, "cmd_vel", 100)
    print("advertised")
    for order, count, *values in map(str.split, sys.stdin):
        if order == "drive":
            command = Twist()
            command.linear.x, command.angular.z = map(float, values)
            for _ in range(int(count)):
                cmd_vel.publish(command)
                time.sleep(COMMAND_SECONDS)
        else:
            while cmd_vel.get_subscription_count() < int(count):
                time.sleep(0.01)
        print("done")


if __name__ == "__main__":
    main()
