#!/usr/bin/python3
"""A node with a registration of each kind, which runs until it is shut down.

It publishes /chatter ten times a second, subscribes to /commands, serves /reset and subscribes
to the parameter /speed_limit. It prints "up NAME PID API_URI SERVICE_URI", then
"limit VALUE" whenever that parameter has changed.
"""

import os

import rospy
from std_msgs.msg import String
from std_srvs.srv import Trigger


def main() -> None:
    rospy.init_node("resident")
    chatter = rospy.Publisher("/chatter", String, queue_size=10)
    rospy.Subscriber("/commands", String)
    reset = rospy.Service("/reset", Trigger, lambda _: (True, f"reset by {rospy.get_name()}"))
    if not rospy.has_param("/speed_limit"):
        rospy.set_param("/speed_limit", 1)
    limit = rospy.get_param_cached("/speed_limit")
    print("up", rospy.get_name(), os.getpid(), rospy.get_node_uri(), reset.uri, flush=True)
    while not rospy.is_shutdown():
        try:
            chatter.publish("still here")
        except rospy.ROSException:
            # rospy closes its topics a moment before is_shutdown() turns true.
            if not rospy.core.is_shutdown_requested():
                raise
        if (latest := rospy.get_param_cached("/speed_limit")) != limit:
            limit = latest
            print("limit", limit, flush=True)
        rospy.rostime.wallsleep(0.1)


if __name__ == "__main__":
    main()
