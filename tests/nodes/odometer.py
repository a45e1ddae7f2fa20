"""Publishes numbered readings on /odometer without pause, in a type that is on no disk.

Readings vary in size and come in bunches, so TCP segments start and end inside them. The
node prints "subscriber" for each one that connects. Orders on standard input, each answered
with "count N", the readings published so far, and "done":

    count
    halt    stop publishing
"""

from __future__ import annotations

import sys
import threading
import time
from typing import Any

import rospy
from genpy.dynamic import generate_dynamic

TYPE = "nowhere_msgs/Reading"
READING = generate_dynamic(TYPE, "string wheel\nfloat64[] samples\nuint32 serial\n")[TYPE]
BUNCH = 20


class Odometer(rospy.SubscribeListener):
    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.linked = threading.Event()
        self.halted = threading.Event()
        self.publisher = rospy.Publisher("odometer", READING, self, queue_size=0)

    def peer_subscribe(self, *_: Any) -> None:
        sys.stdout.write("subscriber\n")
        self.linked.set()

    def stream(self) -> None:
        self.linked.wait()
        while not self.halted.is_set():
            for _ in range(BUNCH):
                self.count += 1
                samples = [self.count / 8] * (self.count * 37 % 100)
                self.publisher.publish(wheel="left", samples=samples, serial=self.count)
            time.sleep(0.01)


def main() -> None:
    rospy.init_node("odometer")
    odometer = Odometer()
    stream = threading.Thread(target=odometer.stream, daemon=True)
    stream.start()
    for line in sys.stdin:
        if line == "halt\n":
            odometer.halted.set()
            stream.join()
        sys.stdout.write(f"count {odometer.count}\ndone\n")


if __name__ == "__main__":
    main()
