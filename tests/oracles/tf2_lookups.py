"""Reads a list of cases, and prints tf2's transform for each pair of frames after each round."""

from __future__ import annotations

import json
import sys
from typing import Any

import rospy
import tf2_py
from geometry_msgs.msg import Quaternion, TransformStamped, Vector3


def lookup(buffer: Any, target: str, source: str) -> list[float] | None:
    try:
        found = buffer.lookup_transform_core(target, source, rospy.Time(0)).transform
    except tf2_py.TransformException:
        return None
    shift, turn = found.translation, found.rotation
    return [shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w]


def play(case: dict[str, Any]) -> list[list[list[float] | None]]:
    buffer = tf2_py.BufferCore()
    answers = []
    for number, links in enumerate(case["rounds"], start=1):
        for link in links:
            stamped = TransformStamped(child_frame_id=link["child_frame_id"])
            stamped.header.frame_id = link["header"]["frame_id"]
            stamped.header.stamp = rospy.Time(number)
            stamped.transform.translation = Vector3(**link["transform"]["translation"])
            stamped.transform.rotation = Quaternion(**link["transform"]["rotation"])
            store = buffer.set_transform_static if link["is_static"] else buffer.set_transform
            store(stamped, "test")
        answers.append([lookup(buffer, *pair) for pair in case["pairs"]])
    return answers


if __name__ == "__main__":
    json.dump([play(case) for case in json.load(sys.stdin)], sys.stdout)
