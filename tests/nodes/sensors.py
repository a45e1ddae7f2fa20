"""Publishes seeded scans, joint states, transforms and fixes, or subscribes to them.

For each message, the subscriber prints what a rule about it should find: "TOPIC good",
"TOPIC bad", or "TOPIC none" if the rule has no match.
"""

from __future__ import annotations

import math
import random
import sys
import time
from typing import Any

import rospy
from genpy.dynamic import generate_dynamic
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import JointState, LaserScan, NavSatFix, NavSatStatus

MESSAGES = 40
TF_TYPE = "tf2_msgs/TFMessage"
TF_TEXT = (
    f"geometry_msgs/TransformStamped[] transforms\n{'=' * 80}\n"
    f"MSG: geometry_msgs/TransformStamped\n{TransformStamped._full_text}"
)
TF_MESSAGE = generate_dynamic(TF_TYPE, TF_TEXT)[TF_TYPE]
RANDOM = random.Random(3)


def scan() -> Any:
    # Long enough for the kernel to trim, with the sector far from the start.
    ranges = [RANDOM.choice([5.0, math.inf, math.nan]) for _ in range(4000)]
    ranges[RANDOM.randrange(3870, 3910)] = 0.25
    return LaserScan(ranges=ranges, intensities=[1.0] * len(ranges))


def is_clear(message: Any) -> bool:
    return not any(distance < 0.4 for distance in message.ranges[3881:3900])


def joints() -> Any:
    names = RANDOM.sample(["pan", "lift", "elbow", "wrist"], RANDOM.randrange(5))
    return JointState(name=names, position=[RANDOM.uniform(0, 2) for _ in names])


def is_lift_low(message: Any) -> bool | None:
    lift = dict(zip(message.name, message.position)).get("lift")
    return None if lift is None else bool(lift < 1)


def transforms() -> Any:
    pairs = [("map", "odom"), ("earth", "odom"), ("odom", "base_link"), ("map", "dock")]
    message = TF_MESSAGE()
    for parent, child in RANDOM.sample(pairs, RANDOM.randrange(5)):
        transform = TransformStamped(child_frame_id=child)
        transform.header.frame_id = parent
        transform.transform.translation.x = RANDOM.uniform(0, 2)
        message.transforms.append(transform)
    return message


def is_odom_near(message: Any) -> bool | None:
    for transform in message.transforms:
        if (transform.header.frame_id, transform.child_frame_id) == ("map", "odom"):
            return bool(transform.transform.translation.x < 1)
    return None


def fix() -> Any:
    status = NavSatStatus(status=RANDOM.randrange(-1, 3))
    return NavSatFix(status=status, position_covariance_type=RANDOM.randrange(4))


def is_fixed(message: Any) -> bool:
    return bool(
        message.status.status != NavSatStatus.STATUS_NO_FIX
        and message.position_covariance_type != NavSatFix.COVARIANCE_TYPE_KNOWN
    )


def report(message: Any, rule: tuple[str, Any]) -> None:
    topic, judge = rule
    verdict = {True: "good", False: "bad", None: "none"}[judge(message)]
    sys.stdout.write(f"{topic} {verdict}\n")


def main() -> None:
    role = sys.argv[1]
    rospy.init_node(role)
    topics = [
        ("scan", LaserScan, scan, is_clear),
        ("joints", JointState, joints, is_lift_low),
        ("tf", TF_MESSAGE, transforms, is_odom_near),
        ("fix", NavSatFix, fix, is_fixed),
    ]
    for topic, kind, make, judge in topics:
        if role == "subscriber":
            rospy.Subscriber(topic, kind, report, (topic, judge))
            continue
        publisher = rospy.Publisher(topic, kind, queue_size=0)
        while publisher.get_num_connections() == 0:
            time.sleep(0.005)
        for _ in range(MESSAGES):
            publisher.publish(make())
    rospy.spin()


if __name__ == "__main__":
    main()
