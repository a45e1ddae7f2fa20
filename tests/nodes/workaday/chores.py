"""Short-lived rospy nodes. The first argument names one of the functions in CHORES."""

import os
import sys
from typing import Any
from xmlrpc.client import ServerProxy
from xmlrpc.server import SimpleXMLRPCServer

import actionlib
import rospy
from actionlib.msg import TestAction, TestGoal
from dynamic_reconfigure.client import Client
from std_msgs.msg import String


def fresh_master() -> Any:
    return ServerProxy(os.environ["ROS_MASTER_URI"])


def reach() -> None:
    """Sends the arm a goal, and prints the result."""
    rospy.init_node("reacher", anonymous=True)
    arm = actionlib.SimpleActionClient("/arm/reach", TestAction)
    arm.wait_for_server()
    # A goal sent while the links are still opening can be lost.
    while arm.get_result() is None:
        arm.send_goal(TestGoal(21))
        arm.wait_for_result(rospy.Duration(2))
    print("result", arm.get_result().result)


def tune() -> None:
    """Reconfigures the arm, and prints its new setting."""
    rospy.init_node("tuner", anonymous=True)
    print("int_", Client("/arm").update_configuration({"int_": 7})["int_"])


def glance() -> None:
    """Subscribes and unsubscribes over and over, hanging up each time."""
    rospy.init_node("glancer", anonymous=True)
    for _ in range(3):
        print(rospy.wait_for_message("/chatter", String).data)


def fork() -> None:
    """A child, which shares the node's sockets, registers a topic for it and exits."""
    rospy.init_node("forker")
    registration = (rospy.get_name(), "/from_child", "std_msgs/String", rospy.get_node_uri())
    if os.fork() == 0:
        os._exit(fresh_master().registerPublisher(*registration)[0])
    print("the child's call gave", os.WEXITSTATUS(os.wait()[1]))
    _, _, removed = fresh_master().unregisterPublisher(*registration[:2], rospy.get_node_uri())
    print("the parent removed", removed)


def linger() -> None:
    """Shuts down, leaving its parameter subscription behind, and lives on until told."""
    rospy.init_node("lingerer")
    rospy.get_param_cached("/speed_limit")
    rospy.signal_shutdown("done")
    print("the master's lookup gave", fresh_master().lookupNode("/", "/lingerer")[0])
    sys.stdin.readline()


def inherit() -> None:
    """Takes the name in the second argument, by a subscribeParam and nothing else."""
    name, master = sys.argv[2], fresh_master()
    with SimpleXMLRPCServer((os.environ["ROS_IP"], 0)) as api:
        uri = f"http://{os.environ['ROS_IP']}:{api.socket.getsockname()[1]}/"
        before = master.lookupNode("/", name)[2]
        master.subscribeParam(name, uri, "/speed_limit")
        print("taken:", bool(before) and master.lookupNode("/", name)[2] == uri)
        master.unsubscribeParam(name, uri, "/speed_limit")


CHORES = {chore.__name__: chore for chore in (reach, tune, glance, fork, linger, inherit)}

if __name__ == "__main__":
    CHORES[sys.argv[1]]()
