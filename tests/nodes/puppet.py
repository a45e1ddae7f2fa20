"""A rospy node that does as its standard input says, and answers each order with "done".

    advertise TYPE TOPIC plain|latched
    subscribe TYPE TOPIC
    subscribe-udp TYPE TOPIC DATAGRAM_SIZE      by UDPROS (roscpp only)
    unadvertise TOPIC
    unsubscribe TOPIC
    await-subscribers TOPIC COUNT
    publish TOPIC COUNT SIZE numbered|identical
    say TOPIC WORD
    withdraw TOPIC      unsubscribe at the master, but go on listening (rospy only)

TYPE is Empty, String or Image, or Any for a subscriber. SIZE is a String's length or an
Image's width. The node prints "up API_URI" first, then "sent TOPIC DIGEST" or
"got TOPIC DIGEST" for each message. "exit" shuts it down cleanly.

puppet.cpp is its roscpp twin. Name either with __name:=NAME.
"""

from __future__ import annotations

import itertools
import sys
import time
import zlib
from typing import Any

import rospy
from sensor_msgs.msg import Image
from std_msgs.msg import Empty, String

TYPES = {"Any": rospy.AnyMsg, "Empty": Empty, "Image": Image, "String": String}
# Of prime length, so that bytes out of place change the checksum.
FILLER = "".join(chr(ord("!") + offset) for offset in range(89))
IMAGE_PIXELS = 1280 * 720


def tell(line: str) -> None:
    # One write, since callbacks run on other threads.
    sys.stdout.write(line + "\n")


def digest(message: Any) -> str:
    if isinstance(message, String):
        return f"{len(message.data)}:{zlib.crc32(message.data.encode())}"
    if isinstance(message, Image):
        return str(message.width)
    return "-"


def compose(kind: type, serial: int, size: int) -> Any:
    if kind is String:
        return String((f"{serial} " + FILLER * (size // len(FILLER) + 1))[:size])
    if kind is Image:
        image = Image(width=size, height=IMAGE_PIXELS // size, step=3 * size, encoding="rgb8")
        image.header.frame_id = "camera"
        image.data = bytes([serial % 256]) * (3 * IMAGE_PIXELS)
        return image
    return Empty()


class Puppet:
    def __init__(self) -> None:
        self.publishers: dict[str, rospy.Publisher] = {}
        self.subscribers: dict[str, rospy.Subscriber] = {}
        self.serials = itertools.count(1)

    def advertise(self, kind: str, topic: str, mode: str) -> None:
        # A queue of size 0 has no limit, so nothing is dropped.
        latch = mode == "latched"
        self.publishers[topic] = rospy.Publisher(topic, TYPES[kind], queue_size=0, latch=latch)

    def subscribe(self, kind: str, topic: str) -> None:
        def hear(message: Any) -> None:
            tell(f"got {topic} {digest(message)}")

        self.subscribers[topic] = rospy.Subscriber(topic, TYPES[kind], hear)

    def unadvertise(self, topic: str) -> None:
        self.publishers.pop(topic).unregister()

    def unsubscribe(self, topic: str) -> None:
        self.subscribers.pop(topic).unregister()

    def await_subscribers(self, topic: str, count: str) -> None:
        while self.publishers[topic].get_num_connections() != int(count):
            time.sleep(0.005)

    def publish(self, topic: str, count: str, size: str, mode: str) -> None:
        for _ in range(int(count)):
            serial = 0 if mode == "identical" else next(self.serials)
            self.send(topic, compose(self.publishers[topic].data_class, serial, int(size)))

    def say(self, topic: str, word: str) -> None:
        self.send(topic, String(word))

    def withdraw(self, topic: str) -> None:
        rospy.get_master().unregisterSubscriber(topic, rospy.get_node_uri())

    def send(self, topic: str, message: Any) -> None:
        self.publishers[topic].publish(message)
        tell(f"sent {topic} {digest(message)}")


def main() -> None:
    rospy.init_node("puppet")
    tell(f"up {rospy.get_node_uri()}")
    puppet = Puppet()
    for line in sys.stdin:
        order, *arguments = line.split()
        if order == "exit":
            break
        getattr(puppet, order.replace("-", "_"))(*arguments)
        tell("done")
    rospy.signal_shutdown("told to exit")


if __name__ == "__main__":
    main()
