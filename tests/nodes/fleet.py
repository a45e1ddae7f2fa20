"""Two robots, their transforms, diagnostics and log, or a subscriber to all of those.

The publisher prints "up" once it has latched its static transform and is linked. A line on its
input then starts one healthy round and one with a fault of each kind. The subscriber prints each
message's topic.
"""

from __future__ import annotations

import sys
import time
from typing import Any

import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TransformStamped, Twist, Vector3
from rosgraph_msgs.msg import Log
from tf2_msgs.msg import TFMessage

TOPICS = {
    "/tf_static": TFMessage,
    "/tf": TFMessage,
    "/alpha/cmd_vel": Twist,
    "/beta/cmd_vel": Twist,
    "/diagnostics": DiagnosticArray,
    "/log": Log,
}


def link(parent: str, child: str, x: float, is_about_face: bool) -> Any:
    stamped = TransformStamped(child_frame_id=child)
    stamped.header.frame_id = parent
    stamped.transform.translation = Vector3(x=x, y=4 if is_about_face else 0)
    stamped.transform.rotation.z = float(is_about_face)
    stamped.transform.rotation.w = float(not is_about_face)
    return TFMessage([stamped])


def publish() -> None:
    publishers = {
        topic: rospy.Publisher(topic, kind, queue_size=0, latch=topic == "/tf_static")
        for topic, kind in TOPICS.items()
    }
    publishers["/tf_static"].publish(link("map", "odom", 10, True))
    while not all(it.get_num_connections() for it in publishers.values()):
        time.sleep(0.005)
    print("up", flush=True)
    sys.stdin.readline()
    for is_faulty in (False, True):
        publishers["/tf"].publish(link("odom", "base_link", 12 if is_faulty else 9, False))
        publishers["/alpha/cmd_vel"].publish(Twist(linear=Vector3(x=1)))
        publishers["/beta/cmd_vel"].publish(Twist(linear=Vector3(x=2 if is_faulty else 1)))
        for name, level in (("lidar", 2 * is_faulty), ("motor", 0)):
            item = DiagnosticStatus(name=name, level=level, message="no data")
            publishers["/diagnostics"].publish(DiagnosticArray(status=[item]))
        publishers["/log"].publish(Log(name="/base", msg="OVERCURRENT" if is_faulty else "fine"))


def main() -> None:
    role = sys.argv[1]
    rospy.init_node(role)
    if role == "publisher":
        publish()
    else:
        for topic, kind in TOPICS.items():
            rospy.Subscriber(topic, kind, lambda _, name: sys.stdout.write(f"{name}\n"), topic)
    rospy.spin()


if __name__ == "__main__":
    main()
