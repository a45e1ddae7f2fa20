"""The filter's walk through RTPS, on the traffic of Cyclone DDS."""

from __future__ import annotations

import platform
from typing import Callable

from stage import NODES, PYTHON, TRIAL, Node, Puppet, Rosmon, counts, expect, shell

IMAGE_BYTES = 1280 * 800 * 3
SCENARIO = """
Source:
    topic: /dds/chatter, /dds/image
Property:
    ltl polite: [] chatter.data != "rude"
    ltl wide: [] image.width >= 1280
"""


class Peer(Puppet):
    """tests/nodes/cyclone_peer.py."""

    def __init__(self, name: str) -> None:
        Node.__init__(self, PYTHON, f"{NODES}/cyclone_peer.py", name, PYTHONPATH=f"{TRIAL}/peers")


def samples_are_counted_and_trimmed_with_and_without_ip_fragments() -> None:
    talker, listener = Peer("/dds/talker"), Peer("/dds/listener")
    for kind, topic in [("String", "chatter"), ("String", "gossip"), ("Image", "image")]:
        talker.link(kind, f"/dds/{topic}", listener)

    for mtu in (1500, 65536):
        shell(f"ip link set lo mtu {mtu}")
        rosmon = Rosmon(SCENARIO, "--no-guards")
        talker.order("publish /dds/chatter 2 20000 numbered")
        talker.say("/dds/chatter", "hello rude sorry", listener)
        for topic, size in [("gossip", 1000000), ("image", 1280), ("image", 640), ("image", 1280)]:
            talker.order(f"publish /dds/{topic} 1 {size} numbered")
            listener.hears_all(f"/dds/{topic}", talker)

        summary = rosmon.stop()
        expect((counts(summary, "polite"), counts(summary, "wide")), ((5, 1), (3, 1)), rosmon)
        expect(rosmon.blindness(), [], rosmon)
        assert summary["bytes_copied"] < IMAGE_BYTES / 10, summary
    talker.exit()
    listener.exit()


# The tests' Cyclone DDS is built for x86-64 alone.
TESTS: list[Callable[[], None]] = (
    [samples_are_counted_and_trimmed_with_and_without_ip_fragments]
    if platform.machine() == "x86_64"
    else []
)
