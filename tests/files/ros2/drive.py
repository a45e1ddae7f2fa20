"""The messages of a 12 s drive, on the topics that the cookbook's rules read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

EPOCH_NANOS = 1_700_000_000 * 10**9
TYPES = {
    "/battery_state": "sensor_msgs/msg/BatteryState",
    "/cmd_vel": "geometry_msgs/msg/Twist",
    "/estop": "std_msgs/msg/Bool",
    "/fix": "sensor_msgs/msg/NavSatFix",
    "/image": "sensor_msgs/msg/Image",
    "/joint_states": "sensor_msgs/msg/JointState",
    "/odom": "nav_msgs/msg/Odometry",
    "/scan": "sensor_msgs/msg/LaserScan",
    "/tf": "tf2_msgs/msg/TFMessage",
}
LATCHED = "/estop"


class Sent(NamedTuple):
    nanos: int
    topic: str
    # Whatever is left out is zero.
    fields: dict[str, Any]


def header(nanos: int, frame: str) -> dict[str, Any]:
    return {"stamp": {"sec": nanos // 10**9, "nanosec": nanos % 10**9}, "frame_id": frame}


def messages_at(tick: int, is_faulty: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    now, is_failing = EPOCH_NANOS + tick * 10**8, is_faulty and tick >= 60
    yield "/battery_state", {"voltage": 21.5 if is_faulty else 24.25}
    yield "/cmd_vel", {"linear": {"x": 3.0 if is_failing else 0.25}}
    if tick == 0 or (is_faulty and tick == 60):
        yield "/estop", {"data": is_failing}
    if not is_failing:
        yield "/fix", {"header": header(now, "gps"), "latitude": 48.125}
    if tick % 10 == 0:
        pixels = [(tick + index) % 251 for index in range(9000)]
        yield "/image", {"header": header(now, "camera"), "width": 90, "data": pixels}
    lift = 0.5 if is_failing else 0.25
    yield "/joint_states", {"name": ["wrist", "lift"], "position": [3.0, lift]}
    twist = {"twist": {"linear": {"x": 1.5 if is_failing else 0.25}}}
    yield "/odom", {"header": header(now, "odom"), "twist": twist}
    if not (is_faulty and 100 <= tick < 110):
        ranges = [2.0, 0.25 if is_failing else 2.0, 2.0]
        scan = {"angle_min": -0.5, "angle_increment": 0.5, "range_min": 0.125, "ranges": ranges}
        yield "/scan", {"header": header(now - is_failing * 10**9, "laser"), **scan}
    moved = {"translation": {"x": tick / 40 + is_failing * 5}}
    base = {"header": header(now, "odom"), "child_frame_id": "/base_link", "transform": moved}
    yield "/tf", {"transforms": [{"child_frame_id": "odom"}, base]}


def drive(is_faulty: bool) -> Iterator[Sent]:
    """A faulty one breaks each of those rules."""
    for tick in range(120):
        for place, (topic, fields) in enumerate(messages_at(tick, is_faulty)):
            yield Sent(EPOCH_NANOS + tick * 10**8 + place * 10**6, topic, fields)
