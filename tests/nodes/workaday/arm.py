#!/usr/bin/python3
"""An action server, /arm/reach, that doubles its goal, and a dynamic_reconfigure server."""

from typing import Any

import actionlib
import rospy
from actionlib.msg import TestAction, TestFeedback, TestResult
from dynamic_reconfigure.cfg import TestConfig
from dynamic_reconfigure.server import Server


def main() -> None:
    def reach(goal: Any) -> None:
        action.publish_feedback(TestFeedback(goal.goal))
        action.set_succeeded(TestResult(2 * goal.goal))

    def reconfigure(config: Any, _level: int) -> Any:
        print("arm has int_ =", config["int_"], flush=True)
        return config

    rospy.init_node("arm")
    action = actionlib.SimpleActionServer("~reach", TestAction, reach, auto_start=False)
    action.start()
    Server(TestConfig, reconfigure)
    print("arm is up", flush=True)
    rospy.spin()


if __name__ == "__main__":
    main()
