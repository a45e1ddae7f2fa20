"""The usual way to watch a ROS 2 robot: one rclpy node that subscribes to each topic named.

Its first argument is "Twist" or "Image". It checks Twists, but only counts images, which it leaves
serialised as `ros2 topic hz` does. It takes the orders "await COUNT" and "exit", and prints
"got COUNT FAULTS".
"""

import sys
import threading
import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

SPEED_LIMIT = 16
DEPTH = 1000


class Tally:
    messages = 0
    faults = 0

    def check(self, twist: Twist) -> None:
        self.faults += twist.linear.x > SPEED_LIMIT
        self.messages += 1

    def count(self, _image: bytes) -> None:
        self.messages += 1


def main(kind: str, *topics: str) -> None:
    rclpy.init()
    node, tally, executor = rclpy.create_node("monitor"), Tally(), SingleThreadedExecutor()
    for topic in topics:
        if kind == "Twist":
            node.create_subscription(Twist, topic, tally.check, DEPTH)
        else:
            node.create_subscription(Image, topic, tally.count, DEPTH, raw=True)
    executor.add_node(node)
    spinner = threading.Thread(target=executor.spin, daemon=True)
    spinner.start()
    for order in sys.stdin:
        if order.startswith("exit"):
            break
        while tally.messages < int(order.split()[1]):
            time.sleep(0.05)
        print("got", tally.messages, tally.faults)
        print("done", flush=True)
    executor.shutdown()
    spinner.join()
    node.destroy_node()


if __name__ == "__main__":
    main(*sys.argv[1:])
