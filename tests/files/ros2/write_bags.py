"""Writes one drive as each kind of ROS 2 bag: write_bags.py FOLDER SHARE.

rosbags serialises the messages, and writes the kinds that it knows. SQLite writes the older ones.
SHARE has the installed `.idl` files.
"""

from __future__ import annotations

import json
import re
import shutil
import sqlite3
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy
from drive import LATCHED, TYPES, drive
from rosbags import interfaces, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
NEVER = interfaces.QosTime(0, 0)
TRANSIENT_LOCAL = interfaces.Qos(
    interfaces.QosHistory.KEEP_LAST,
    1,
    interfaces.QosReliability.RELIABLE,
    interfaces.QosDurability.TRANSIENT_LOCAL,
    NEVER,
    NEVER,
    interfaces.QosLiveliness.AUTOMATIC,
    NEVER,
    False,
)


class Recorded(NamedTuple):
    nanos: int
    topic: str
    body: bytes
    value: Any


def filled(kind: Any, given: Any) -> tuple[Any, Any]:
    """A field as rosbags takes it, and as JSON has it."""
    node, details = kind
    if node == Nodetype.BASE:
        zero = "" if details[0] == "string" else False if details[0] == "bool" else 0
        value = given or (0.0 if details[0].startswith("float") else zero)
        return value, value
    if node == Nodetype.NAME:
        fields = STORE.fielddefs[details][1]
        pairs = {name: filled(inner, (given or {}).get(name)) for name, inner in fields}
        message = STORE.types[details](**{name: pair[0] for name, pair in pairs.items()})
        return message, {name: pair[1] for name, pair in pairs.items()}
    element, length = details
    elements = [filled(element, it) for it in given or [None] * length * (node == Nodetype.ARRAY)]
    own, plain = [it[0] for it in elements], [it[1] for it in elements]
    is_numeric = element[0] == Nodetype.BASE and element[1][0] != "string"
    return numpy.array(own, element[1][0]) if is_numeric else own, plain


def record(is_faulty: bool) -> list[Recorded]:
    recorded = []
    for nanos, topic, fields in drive(is_faulty):
        message, value = filled((Nodetype.NAME, TYPES[topic]), fields)
        body = bytes(STORE.serialize_cdr(message, TYPES[topic]))
        recorded.append(Recorded(nanos, topic, body, value))
    return recorded


def idl_of(type_name: str, share: Path, seen: set[str]) -> str:
    """As rosbag2 joins them."""
    seen.add(type_name)
    text = (share / f"{type_name}.idl").read_text(encoding="latin-1")
    included = re.findall(r'#include "(.*)\.idl"', text)
    rest = "".join(idl_of(name, share, seen) for name in included if name not in seen)
    return f"{'=' * 80}\nIDL: {type_name}\n{text}\n{rest}"


def write_folder(
    path: Path, messages: list[Recorded], mode: str = "NONE", idl_share: Path | None = None
) -> None:
    """Its name says which storage it has."""
    storage = rosbag2.StoragePlugin["MCAP" if "mcap" in path.name else "SQLITE3"]
    writer = rosbag2.Writer(path, version=9, storage_plugin=storage)
    writer.set_compression(rosbag2.CompressionMode[mode], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for topic, name in TYPES.items():
            text = STORE.generate_msgdef(name, ros_version=2)[0]
            if idl_share and topic != "/tf":
                text = idl_of(name, idl_share, set())
            profiles = [TRANSIENT_LOCAL] * (topic == LATCHED)
            connections[topic] = writer.add_connection(
                topic,
                name,
                msgdef=text,
                rihs01=STORE.hash_rihs01(name),
                offered_qos_profiles=profiles,
            )
        for nanos, topic, body, _ in messages:
            writer.write(connections[topic], nanos, body)


def write_old(
    path: Path, messages: list[Recorded], version: int, pragma: str
) -> sqlite3.Connection:
    """Schemas 1 to 3 have no definitions. Gives the open database."""
    database = sqlite3.connect(path)
    profiles = ", offered_qos_profiles TEXT NOT NULL" * (version >= 2)
    database.executescript(f"""
        PRAGMA synchronous = OFF; PRAGMA {pragma};
        {"CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro);" * (version == 3)}
        CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
            serialization_format TEXT NOT NULL{profiles});
        CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL,
            timestamp INTEGER NOT NULL, data BLOB NOT NULL);
        CREATE INDEX timestamp_idx ON messages (timestamp ASC);
    """)
    ids = {topic: number for number, topic in enumerate(TYPES, 1)}
    for topic, name in TYPES.items():
        offered = f"- history: 3\n  durability: {1 if topic == LATCHED else 2}\n  liveliness: 1"
        row = [ids[topic], topic, name, "cdr", *[offered] * (version >= 2)]
        database.execute(f"INSERT INTO topics VALUES ({','.join('?' * len(row))})", row)
    for count, (nanos, topic, body, _) in enumerate(messages):
        database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", [ids[topic], nanos, body])
        if count % 25 == 0:
            database.commit()
    database.commit()
    return database


def write_killed(folder: Path, messages: list[Recorded]) -> None:
    """Its newest pages are in the log, with frames from before the last checkpoint after them."""
    folder.mkdir()
    pragma = "journal_mode = WAL; PRAGMA wal_autocheckpoint = 70"
    database = write_old(folder.with_suffix(".open"), messages, 2, pragma)
    for ending in ["", "-wal"]:
        shutil.copy(f"{folder}.open{ending}", folder / f"killed_0.db3{ending}")
    database.close()


def write_split(folder: Path, messages: list[Recorded]) -> None:
    """Metadata of version 3 puts the folder's first name before each file's."""
    folder.mkdir()
    third = len(messages) // 3 + 1
    for part in range(3):
        own = messages[part * third :][:third]
        write_old(folder / f"drive_{part}.db3", own, 2, "page_size = 4096").close()
    listed = "".join(f"    - drive/drive_{part}.db3\n" for part in range(3))
    text = f"rosbag2_bagfile_information:\n  version: 3\n  relative_file_paths:\n{listed}"
    (folder / "metadata.yaml").write_text(text)


def main() -> None:
    folder, share, healthy = Path(sys.argv[1]), Path(sys.argv[2]), record(False)
    listed = [{"nanos": it.nanos, "topic": it.topic, "message": it.value} for it in healthy]
    (folder / "healthy.json").write_text(json.dumps(listed))
    for storage in ["sqlite", "mcap"]:
        for mode in ["none", "file", "message"]:
            write_folder(folder / f"{storage}_{mode}", healthy, mode.upper())
        write_folder(folder / f"{storage}_idl", healthy, idl_share=share)
    write_folder(folder / "mcap_storage", healthy, "STORAGE")
    write_folder(folder / "faulty_mcap", record(True))
    for version, page_size in [(1, 512), (2, 65536), (3, 4096)]:
        path = folder / f"schema_{version}.db3"
        write_old(path, healthy, version, f"page_size = {page_size}").close()
    write_old(folder / "short.db3", healthy[:40], 2, "page_size = 512").close()
    write_killed(folder / "killed", healthy)
    write_split(folder / "split", healthy)


if __name__ == "__main__":
    main()
