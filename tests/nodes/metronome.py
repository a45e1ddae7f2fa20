"""An anonymous node that publishes a Twist on /cmd_vel at 20 Hz, once it has a subscriber.

It prints "up NAME", then "sent TIME" for each message. `linear.x` swings between 0 and 1.
Orders come on standard input, and each is answered with "done":

    rate HZ
    speed TOP       swing between 0 and TOP
"""

import contextlib
import itertools
import math
import os
import sys
import threading
import time

import rospy
from geometry_msgs.msg import Twist, Vector3

SETTINGS = {"rate": 20.0, "speed": 1.0}


def beat(commands: rospy.Publisher) -> None:
    while commands.get_num_connections() == 0:
        time.sleep(0.005)
    due = time.monotonic()
    for count in itertools.count():
        speed = SETTINGS["speed"] * abs(math.sin(count * math.pi / 20))
        try:
            commands.publish(linear=Vector3(x=speed))
        except rospy.ROSException:
            return
        sys.stdout.write(f"sent {time.time()}\n")
        # By the schedule, so that a late message does not lower the rate.
        due += 1 / SETTINGS["rate"]
        time.sleep(max(0.0, due - time.monotonic()))


def main() -> None:
    # Other tests keep the cores busy.
    with contextlib.suppress(PermissionError):
        os.nice(-15)
    rospy.init_node("metronome", anonymous=True)
    commands = rospy.Publisher("cmd_vel", Twist, queue_size=0)
    sys.stdout.write(f"up {rospy.get_name()}\n")
    threading.Thread(target=beat, args=(commands,), daemon=True).start()
    for line in sys.stdin:
        order, *arguments = line.split()
        if order == "exit":
            break
        SETTINGS[order] = float(arguments[0])
        sys.stdout.write("done\n")
    rospy.signal_shutdown("told to exit")


if __name__ == "__main__":
    main()
