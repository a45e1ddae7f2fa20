"""An actionlib "server" or "client" of /move_base, in simulated time.

A goal's number says what the server does with it. The client keeps the clock, sends the goals
that its other arguments name, lets ten minutes pass, and prints the id and state of each.
"""

from __future__ import annotations

import sys
import time
from typing import Any, Callable

import actionlib
import rospy
from actionlib.msg import TestAction, TestGoal
from rosgraph_msgs.msg import Clock

FATES = ["succeed", "abort", "reject", "preempt", "drop"]


def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(0.005)


def serve() -> None:
    def take(goal: Any) -> None:
        fate = FATES[goal.get_goal().goal]
        if fate == "reject":
            goal.set_rejected()
            return
        goal.set_accepted()
        if fate == "succeed":
            goal.set_succeeded()
        elif fate == "abort":
            goal.set_aborted()

    def cancel(goal: Any) -> None:
        goal.set_canceled()

    server = actionlib.ActionServer("/move_base", TestAction, take, cancel, auto_start=False)
    server.start()
    rospy.spin()


def ask(fates: list[str]) -> None:
    clock = rospy.Publisher("/clock", Clock, queue_size=10, latch=True)

    def move_clock(seconds: int) -> None:
        clock.publish(rospy.Time(seconds))
        wait_until(lambda: rospy.Time.now().secs == seconds)

    move_clock(1000)
    client = actionlib.ActionClient("/move_base", TestAction)
    client.wait_for_server()

    def send(fate: str) -> Any:
        goal = client.send_goal(TestGoal(FATES.index(fate)))
        if fate in ("preempt", "drop"):
            wait_until(lambda: goal.get_comm_state() == actionlib.CommState.ACTIVE)
        if fate == "preempt":
            goal.cancel()
        if fate != "drop":
            wait_until(lambda: goal.get_result() is not None)
        return goal

    goals = [send(fate) for fate in fates]
    for seconds in range(1004, 1601, 4):
        move_clock(seconds)
    for goal in goals:
        state = actionlib.GoalStatus.to_string(goal.get_goal_status())
        print(state, goal.comm_state_machine.action_goal.goal_id.id)
    rospy.spin()


def main() -> None:
    role, *fates = sys.argv[1:]
    rospy.init_node(role)
    if role == "server":
        serve()
    else:
        ask(fates)


if __name__ == "__main__":
    main()
