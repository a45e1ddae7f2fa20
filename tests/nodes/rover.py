"""The parts of a small robot, one to a process. Each prints "up" once it is linked.

    lidar       publishes /scan at 20 Hz, by ROS time
    base        subscribes to /scan and /cmd_vel
    pilot       publishes /cmd_vel; it stops at an e-stop unless it has been told to "dawdle"
    button      publishes /estop
    simulator   publishes /clock, until it is told to "pause"

Orders come on standard input, and each is answered with "done".
"""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable

import rospy
from geometry_msgs.msg import Twist, Vector3
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

Orders = dict[str, Callable[[], object]]


def tell(line: str) -> None:
    sys.stdout.write(line + "\n")


def linked(topic: str, kind: type, subscribers: int = 1) -> rospy.Publisher:
    publisher = rospy.Publisher(topic, kind, queue_size=0)
    while publisher.get_num_connections() < subscribers:
        time.sleep(0.005)
    return publisher


def lidar() -> Orders:
    scans = linked("scan", LaserScan)
    rospy.Timer(rospy.Duration(0.05), lambda _: scans.publish(ranges=[2.0] * 180))
    return {}


def base() -> Orders:
    rospy.Subscriber("scan", LaserScan, lambda _: tell("scan"))
    rospy.Subscriber("cmd_vel", Twist, lambda twist: tell(f"speed {twist.linear.x}"))
    return {}


def pilot() -> Orders:
    commands = linked("cmd_vel", Twist)
    dawdles = threading.Event()

    def drive(speed: float) -> None:
        commands.publish(linear=Vector3(x=speed))

    def on_estop(estop: Bool) -> None:
        if estop.data and not dawdles.is_set():
            drive(0.0)

    rospy.Subscriber("estop", Bool, on_estop)
    return {"drive": lambda: drive(1.0), "stop": lambda: drive(0.0), "dawdle": dawdles.set}


def button() -> Orders:
    estop = linked("estop", Bool)
    return {"press": lambda: estop.publish(True), "release": lambda: estop.publish(False)}


def simulator() -> Orders:
    clock = rospy.Publisher("clock", Clock, queue_size=0)
    running = threading.Event()

    def tick() -> None:
        now = rospy.Time(100)
        while running.wait():
            now += rospy.Duration(0.005)
            clock.publish(now)
            time.sleep(0.01)

    running.set()
    threading.Thread(target=tick, daemon=True).start()
    return {"pause": running.clear, "resume": running.set}


def main() -> None:
    parts = {part.__name__: part for part in (lidar, base, pilot, button, simulator)}
    rospy.init_node(sys.argv[1])
    orders = parts[sys.argv[1]]()
    tell("up")
    for line in sys.stdin:
        orders[line.strip()]()
        tell("done")
    rospy.signal_shutdown("no more orders")


if __name__ == "__main__":
    main()
