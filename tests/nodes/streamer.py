"""A rospy node that publishes numbered images on /image. Each is numbered by its `width`.

Orders come on standard input, and each is answered with "done":

    await-subscribers COUNT
    start HZ BYTES      publish at this rate until `stop`
    stop                prints "sent LAST LONGEST": the last number, and the longest silence
    mark                prints "marked NUMBER", of the first image whose `height` is 1
    unmark              prints "unmarked NUMBER", of the first whose `height` is 0 again
"""

import contextlib
import os
import sys
import threading
import time

import rospy
from sensor_msgs.msg import Image


class Streamer:
    def __init__(self) -> None:
        # A queue of size 0 has no limit, so nothing is dropped.
        self.images = rospy.Publisher("image", Image, queue_size=0)
        self.lock = threading.Lock()
        self.stopping = threading.Event()
        self.thread = threading.Thread()
        self.last = 0
        self.height = 0
        self.longest_silence = 0.0

    def await_subscribers(self, count: str) -> None:
        while self.images.get_num_connections() != int(count):
            time.sleep(0.005)

    def start(self, rate: str, size: str) -> None:
        self.stopping.clear()
        self.thread = threading.Thread(target=self.stream, args=(float(rate), int(size)))
        self.thread.daemon = True
        self.thread.start()

    def stream(self, rate: float, size: int) -> None:
        previous = time.monotonic()
        while not self.stopping.wait(max(0.0, previous + 1 / rate - time.monotonic())):
            with self.lock:
                self.last += 1
                self.images.publish(width=self.last, height=self.height, data=bytes(size))
            now = time.monotonic()
            self.longest_silence = max(self.longest_silence, now - previous)
            previous = now

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()
        print(f"sent {self.last} {self.longest_silence}")

    def mark(self) -> None:
        with self.lock:
            self.height = 1
            print(f"marked {self.last + 1}")

    def unmark(self) -> None:
        with self.lock:
            self.height = 0
            print(f"unmarked {self.last + 1}")


def main() -> None:
    # Other tests keep the cores busy.
    if "urgent" in sys.argv:
        with contextlib.suppress(PermissionError):
            os.nice(-15)
    rospy.init_node("streamer")
    streamer = Streamer()
    for line in sys.stdin:
        order, *arguments = line.split()
        getattr(streamer, order.replace("-", "_"))(*arguments)
        print("done")


if __name__ == "__main__":
    main()
