"""Answers its subscriber's header only when it has read a line, and then says three words."""

import sys
import time
from typing import Any

import rospy
from rospy.impl.tcpros import get_tcpros_handler
from std_msgs.msg import String


def main() -> None:
    handler = get_tcpros_handler()
    greet = handler.topic_connection_handler

    def greet_when_told(*connection: Any) -> Any:
        sys.stdin.readline()
        return greet(*connection)

    handler.topic_connection_handler = greet_when_told
    rospy.init_node("slow_greeter")
    chatter = rospy.Publisher("/chatter", String, queue_size=3)
    while not chatter.get_num_connections():
        time.sleep(0.01)
    for word in ("sorry", "so", "late"):
        chatter.publish(word)
    rospy.spin()


if __name__ == "__main__":
    main()
