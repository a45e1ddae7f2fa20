"""Prints random messages as genpy writes them and reads them back: messages.py SEED."""

from __future__ import annotations

import io
import json
import logging
import math
import random
import struct
import sys
from typing import Any

import genmsg.msgs
import genpy
import genpy.dynamic
from definitions import generated_classes

FORMATS = {
    "int8": "b",
    "byte": "b",
    "uint8": "B",
    "char": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
    "float64": "d",
}
ODD_FLOATS = [0.0, -0.0, 0.1, 1.0, 1e-45, 3e38, math.inf, -math.inf, math.nan]
PIECES = [b"a", b" ", b'"', b"\\", b"\n", b"\0", b"\x7f", b"\xff", b"\xe4\xbd", "é你🤖".encode()]


class RawText(str):
    """Makes genpy send bytes that need not be UTF-8, as roscpp may."""

    def encode(self, encoding: str = "", errors: str = "") -> bytes:
        return bytes(map(ord, self))


def every_shape(types: list[str]) -> str:
    shapes = [("one", ""), ("fixed", "[3]"), ("many", "[]")]
    return "".join(f"{t}{suffix} {shape}_{t.lower()}\n" for t in types for shape, suffix in shapes)


def everything() -> str:
    """A type that holds each builtin, and each kind of struct, alone and in both arrays."""
    sections = [
        every_shape([*genmsg.msgs.BUILTIN_TYPES, "Builtins", "Rigid", "Loose", "Nothing"]),
        "MSG: test_msgs/Builtins\n" + every_shape(genmsg.msgs.BUILTIN_TYPES),
        "MSG: test_msgs/Rigid\nint16 a\nuint8 LIMIT=3\nfloat32[2] b\nduration c",
        "MSG: test_msgs/Loose\nuint8 a\nstring b\nRigid[] c\nint32 d",
        "MSG: test_msgs/Nothing\n",
    ]
    return ("\n" + "=" * 80 + "\n").join(sections)


def random_number(type_name: str) -> Any:
    code = "<" + FORMATS[type_name]
    size = struct.calcsize(code)
    if type_name.startswith("float") and random.random() < 0.4:
        return random.choice(ODD_FLOATS)
    top_bit = 1 << (8 * size - 1)
    extreme = random.choice([0, top_bit - 1, top_bit, 2 * top_bit - 1])
    bits = extreme if random.random() < 0.3 else random.getrandbits(8 * size)
    return struct.unpack(code, bits.to_bytes(size, "little"))[0]


def random_value(field_type: str, classes: dict[str, Any]) -> Any:
    base, is_array, length = genmsg.msgs.parse_type(field_type)
    if is_array:
        count = random.randrange(4) if length is None else length
        values = [random_value(base, classes) for _ in range(count)]
        return bytes(values) if base in ("uint8", "char") else values
    if base in FORMATS:
        return random_number(base)
    if base == "bool":
        return random.random() < 0.5
    if base == "string":
        return RawText(b"".join(random.choices(PIECES, k=random.randrange(6))).decode("latin-1"))
    if base == "time":
        return genpy.Time(random_number("uint32"), random.randrange(10**9))
    if base == "duration":
        return genpy.Duration(random_number("int32"), random.randrange(10**9))
    cls = classes[base]
    return cls(*(random_value(slot_type, classes) for slot_type in cls._slot_types))


def plain(value: Any) -> Any:
    if isinstance(value, (genpy.Time, genpy.Duration)):
        return {"secs": value.secs, "nsecs": value.nsecs}
    if isinstance(value, genpy.Message):
        return {name: plain(getattr(value, name)) for name in value.__slots__}
    if isinstance(value, (list, tuple, bytes)):
        return [plain(element) for element in value]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


def show(name: str, text: str, classes: dict[str, Any]) -> None:
    body = io.BytesIO()
    random_value(name, classes).serialize(body)
    read_back = plain(classes[name]().deserialize(body.getvalue()))
    print(json.dumps({"type": name, "text": text, "body": [*body.getvalue()], "value": read_back}))


def main() -> None:
    # genpy logs each string that is not UTF-8.
    logging.disable()
    random.seed(int(sys.argv[1]))
    installed = {cls._type: cls for cls in generated_classes()}
    for name, cls in installed.items():
        for _ in range(3):
            show(name, cls._full_text, installed)
    made = genpy.dynamic.generate_dynamic("test_msgs/Everything", everything())
    for _ in range(30):
        show("test_msgs/Everything", everything(), made)


if __name__ == "__main__":
    main()
