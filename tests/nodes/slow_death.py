"""Publishes /chatter until it reads a line. Then it dies as on a busy machine, its API last."""

import contextlib
import os
import socket
import sys
import time
from urllib.parse import urlsplit

import rospy
from std_msgs.msg import String


def main() -> None:
    rospy.init_node("slow_death")
    chatter = rospy.Publisher("/chatter", String, queue_size=1)
    sys.stdin.readline()
    while not chatter.get_num_connections():
        time.sleep(0.01)
    api_port = urlsplit(rospy.get_node_uri()).port
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as own:
            if own.family == socket.AF_INET and own.getsockname()[1] != api_port:
                own.shutdown(socket.SHUT_RDWR)
    time.sleep(0.05)
    os._exit(1)


if __name__ == "__main__":
    main()
