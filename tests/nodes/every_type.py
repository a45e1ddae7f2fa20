"""Both ends of /sample, whose type holds every builtin type alone and in both kinds of array.

As "publisher", it sends three samples to its first subscriber. As "subscriber", it prints
each one as rospy decoded it: "got", then JSON in the form that rosmon documents.
"""

from __future__ import annotations

import json
import math
import sys
import time
from typing import Any

import genpy
import rospy
from genpy.dynamic import generate_dynamic

# Three values of each type: its extremes where it has any, and one in between.
VALUES: dict[str, list[Any]] = {
    "bool": [False, True, True],
    "byte": [-128, 127, -1],
    "char": [0, 255, 65],
    **{f"int{n}": [-(2 ** (n - 1)), 2 ** (n - 1) - 1, -2] for n in (8, 16, 32, 64)},
    **{f"uint{n}": [0, 2**n - 1, 2 ** (n - 1) + 1] for n in (8, 16, 32, 64)},
    "float32": [-math.inf, math.nan, 0.1],
    "float64": [5e-324, math.inf, -1 / 3],
    "string": ["", 'a "quote", a \\, a\nnewline and a \0', "crossroads 十字路口 🚗"],
    "time": [genpy.Time(0, 0), genpy.Time(2**32 - 1, 999999999), genpy.Time(1700000000, 5)],
    "duration": [genpy.Duration(-(2**31), 0), genpy.Duration(2**31 - 1, 1), genpy.Duration(-1.5)],
}
SAMPLE = "\n".join(
    [
        "Header header",
        "int32 ANSWER=42  # Constants take no bytes.",
        "string MOTTO=all # of = this",
        *(f"{t} one_{t}\n{t}[3] fixed_{t}\n{t}[] many_{t}" for t in VALUES),
        "Branch branch",
        "Branch[2] fixed_branch",
        "nowhere_msgs/Branch[] many_branch",
        "int16 last",
    ]
)
DEPENDENCIES = {
    "std_msgs/Header": "uint32 seq\ntime stamp\nstring frame_id",
    "nowhere_msgs/Branch": "string name\nLeaf[] leaves\nLeaf tip",
    "nowhere_msgs/Leaf": "float64 weight\nuint8[2] colour",
}
TYPES = generate_dynamic(
    "nowhere_msgs/Sample",
    SAMPLE + "".join(f"\n{'=' * 80}\nMSG: {name}\n{text}" for name, text in DEPENDENCIES.items()),
)


def branch(leaf_count: int) -> Any:
    leaves = [TYPES["nowhere_msgs/Leaf"](n + 0.25, [n, 200]) for n in range(leaf_count + 1)]
    return TYPES["nowhere_msgs/Branch"]("b" * leaf_count, leaves[1:], leaves[-1])


def sample(index: int) -> Any:
    message = TYPES["nowhere_msgs/Sample"](last=-index)
    message.header.stamp = genpy.Time(12, index)
    message.header.frame_id = "base" * index
    for name, values in VALUES.items():
        setattr(message, f"one_{name}", values[index])
        setattr(message, f"fixed_{name}", values[index:] + values[:index])
        setattr(message, f"many_{name}", values * index)
    message.branch = branch(index)
    message.fixed_branch = [branch(2), branch(0)]
    message.many_branch = [branch(n) for n in range(2 * index)]
    return message


def plain(value: Any) -> Any:
    if isinstance(value, genpy.TVal):
        return {"secs": value.secs, "nsecs": value.nsecs}
    if isinstance(value, genpy.Message):
        return {name: plain(getattr(value, name)) for name in value.__slots__}
    if isinstance(value, (bytes, list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        # "NaN", "Infinity" or "-Infinity".
        return json.dumps(value)
    return value


def main() -> None:
    role = sys.argv[1]
    rospy.init_node(role)
    kind = TYPES["nowhere_msgs/Sample"]
    if role == "subscriber":
        rospy.Subscriber("sample", kind, lambda message: print("got", json.dumps(plain(message))))
    else:
        publisher = rospy.Publisher("sample", kind, queue_size=0)
        while publisher.get_num_connections() == 0:
            time.sleep(0.005)
        for index in range(3):
            publisher.publish(sample(index))
    rospy.spin()


if __name__ == "__main__":
    main()
