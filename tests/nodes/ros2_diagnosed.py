"""An rclpy node that prints each status on /diagnostics, as "NAME LEVEL MESSAGE"."""

from __future__ import annotations

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from ros2_samples import tell


def show(array: DiagnosticArray) -> None:
    for status in array.status:
        tell(f"{status.name} {status.level[0]} {status.message}")


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("robot_monitor")
    node.create_subscription(DiagnosticArray, "/diagnostics", show, 100)
    rclpy.spin(node)


if __name__ == "__main__":
    main()
