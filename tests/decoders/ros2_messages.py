"""Prints random messages as rclpy writes them and reads them back: ros2_messages.py SEED."""

from __future__ import annotations

import importlib
import json
import math
import random
import struct
import sys
from pathlib import Path
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message
from rosidl_parser import definition as idl

SHARE = Path(sys.prefix) / "share"
PACKAGES = ["test_msgs", "sensor_msgs", "nav_msgs", "rcl_interfaces", "action_msgs", "std_srvs"]
FORMATS = {
    "boolean": "?",
    "octet": "B",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float": "f",
    "double": "d",
}
ODD_FLOATS = [0.0, -0.0, 0.1, 1.0, 1e-45, 3e38, math.inf, -math.inf, math.nan]
CHARACTERS = 'a "\\\n\x7fé你🤖'


def class_of(name: str) -> Any:
    """The parts of a service or an action are only in their own module."""
    package, folder, short = name.split("/")
    interface = getattr(importlib.import_module(f"{package}.{folder}"), short.split("_")[0])
    return getattr(sys.modules[interface.__module__], short)


def fields_of(cls: Any) -> list[tuple[str, Any]]:
    return list(zip(cls.get_fields_and_field_types(), cls.SLOT_TYPES))


def random_number(type_name: str) -> Any:
    code = "<" + FORMATS[type_name]
    if type_name == "boolean":
        return random.random() < 0.5
    if code[1] in "fd" and random.random() < 0.4:
        return random.choice(ODD_FLOATS)
    size = struct.calcsize(code)
    top_bit = 1 << (8 * size - 1)
    extreme = random.choice([0, top_bit - 1, top_bit, 2 * top_bit - 1])
    bits = extreme if random.random() < 0.3 else random.getrandbits(8 * size)
    raw = bits.to_bytes(size, "little")
    return raw if type_name == "octet" else struct.unpack(code, raw)[0]


def random_value(kind: Any) -> Any:
    if isinstance(kind, idl.Array):
        return [random_value(kind.value_type) for _ in range(kind.size)]
    if isinstance(kind, idl.AbstractSequence):
        count = random.randint(0, min(3, getattr(kind, "maximum_size", 3)))
        return [random_value(kind.value_type) for _ in range(count)]
    if isinstance(kind, idl.AbstractGenericString):
        return "".join(random.choices(CHARACTERS, k=random.randrange(6)))
    if isinstance(kind, idl.BasicType):
        return random_number(kind.typename)
    return random_message(class_of("/".join(kind.namespaced_name())))


def random_message(cls: Any) -> Any:
    return cls(**{name: random_value(kind) for name, kind in fields_of(cls)})


def plain(value: Any) -> Any:
    if hasattr(value, "SLOT_TYPES"):
        return {name: plain(getattr(value, name)) for name, _ in fields_of(value)}
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, list):
        return [plain(element) for element in value]
    if isinstance(value, bytes):
        return value[0]
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return value


class BigEndian:
    """rclpy reads that byte order, but writes only its host's."""

    def __init__(self) -> None:
        self.body = bytearray()

    def number(self, code: str, value: Any) -> None:
        self.body += bytes(-len(self.body) % struct.calcsize(code)) + struct.pack(">" + code, value)

    def message(self, message: Any) -> None:
        if not fields_of(message):
            self.number("B", 0)
        for name, kind in fields_of(message):
            self.value(kind, getattr(message, name))

    def value(self, kind: Any, value: Any) -> None:
        if isinstance(kind, idl.AbstractNestedType):
            if isinstance(kind, idl.AbstractSequence):
                self.number("I", len(value))
            for element in value:
                self.value(kind.value_type, element)
        elif isinstance(kind, idl.AbstractWString):
            units = memoryview(value.encode("utf-16")[2:]).cast("H")
            for number in [len(units), *units]:
                self.number("I", number)
        elif isinstance(kind, idl.AbstractString):
            self.number("I", len(value.encode()) + 1)
            self.body += value.encode() + b"\0"
        elif isinstance(kind, idl.BasicType):
            self.number(FORMATS[kind.typename], value[0] if isinstance(value, bytes) else value)
        else:
            self.message(value)


def type_hashes() -> dict[str, str]:
    """Those that rosidl computed, but not of a whole service or action, which is never sent."""
    files = (file for package in PACKAGES for file in (SHARE / package).glob("*/*.json"))
    listed = (entry for file in files for entry in json.loads(file.read_text())["type_hashes"])
    hashes = {entry["type_name"]: entry["hash_string"] for entry in listed}
    return {name: hashes[name] for name in sorted(hashes) if hasattr(class_of(name), "SLOT_TYPES")}


def main() -> None:
    random.seed(int(sys.argv[1]))
    for name, type_hash in type_hashes().items():
        cls = class_of(name)
        is_small_test = name.startswith("test_msgs/msg") and "MultiNested" not in name
        for _ in range(4 if is_small_test else 1):
            message, swapped = random_message(cls), BigEndian()
            swapped.message(message)
            for body in [serialize_message(message), bytes(4) + swapped.body]:
                case = {
                    "type": name,
                    "hash": type_hash,
                    "body": [*body],
                    "spare": len(body) - 4 - len(swapped.body),
                    "value": plain(deserialize_message(body, cls)),
                }
                print(json.dumps(case))


if __name__ == "__main__":
    main()
