"""Makes calls with introspection on, and records their events as rosbag2 would, in calls.db3.

/both tells of its calls from each end, /server and /client from one, and /bare without contents.
Of three goals, the first is refused, the second succeeds and the third never ends.
"""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import rclpy
from action_msgs.msg import GoalStatusArray
from rclpy.action import ActionClient, ActionServer, GoalResponse
from rclpy.qos import QoSProfile, qos_profile_action_status_default
from rclpy.service_introspection import ServiceIntrospectionState as State
from test_msgs.action import Fibonacci
from test_msgs.srv import Arrays, BasicTypes
from unique_identifier_msgs.msg import UUID

QOS = QoSProfile(depth=100)
# Each service's type, and what its server and its client tell.
SERVICES = {
    "/both": (BasicTypes, State.CONTENTS, State.CONTENTS),
    "/server": (Arrays, State.CONTENTS, State.OFF),
    "/client": (BasicTypes, State.OFF, State.CONTENTS),
    "/bare": (BasicTypes, State.METADATA, State.METADATA),
}
ACTION = "/navigate_to_pose"


class Recorder:
    def __init__(self, node: Any) -> None:
        self.node, self.database, self.count = node, sqlite3.connect("calls.db3"), 0
        self.database.executescript("""
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);
        """)

    def declare(self, topic: str, type_name: str) -> Any:
        insert = "INSERT INTO topics VALUES (NULL, ?, ?, 'cdr')"
        return self.database.execute(insert, [topic, type_name]).lastrowid

    def record(self, topic: str, cls: Any, qos: Any = QOS) -> None:
        type_name = "/".join([*cls.__module__.split(".")[:2], cls.__name__])
        write = partial(self.write, self.declare(topic, type_name), 0)
        self.node.create_subscription(cls, topic, write, qos, raw=True)

    def write(self, topic: int, later_seconds: int, body: bytes) -> None:
        row = [topic, time.time_ns() + later_seconds * 10**9, body]
        self.database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)
        self.count += 1

    def wait(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            rclpy.spin_once(self.node, timeout_sec=0.01)


def echo(request: Any, response: Any) -> Any:
    for name in request.get_fields_and_field_types():
        setattr(response, name, getattr(request, name))
    return response


def call_services(node: Any, recorder: Recorder) -> None:
    for name, (cls, by_server, by_client) in SERVICES.items():
        recorder.record(f"{name}/_service_event", cls.Event)
        server = node.create_service(cls, name, echo)
        server.configure_introspection(node.get_clock(), QOS, by_server)
        # Both clients number their calls from one.
        for client in [node.create_client(cls, name) for _ in range(2)]:
            client.configure_introspection(node.get_clock(), QOS, by_client)
            recorder.wait(client.service_is_ready)
            for number in [1, 2]:
                request = cls.Request()
                if cls is Arrays:
                    request.float64_values, request.string_values = (
                        [0.5, number, 3],
                        ["a", "", "bc"],
                    )
                else:
                    request.float64_value, request.string_value = number / 4, "hello"
                events = 2 * [by_server, by_client].count(State.OFF)
                total = recorder.count + 4 - events
                client.call_async(request)
                recorder.wait(lambda total=total: recorder.count == total)  # type: ignore[misc]


def send_goals(node: Any, recorder: Recorder) -> None:
    def succeed(goal: Any) -> Any:
        goal.succeed()
        return Fibonacci.Result()

    server = ActionServer(
        node,
        Fibonacci,
        ACTION,
        succeed,
        goal_callback=lambda it: GoalResponse.REJECT if it.order == 1 else GoalResponse.ACCEPT,
        handle_accepted_callback=lambda goal: goal.request.order == 2 and goal.execute(),
    )
    recorder.record(
        f"{ACTION}/_action/send_goal/_service_event", Fibonacci.Impl.SendGoalService.Event
    )
    status = QoSProfile(depth=100, durability=qos_profile_action_status_default.durability)
    recorder.record(f"{ACTION}/_action/status", GoalStatusArray, status)
    server.configure_introspection(node.get_clock(), QOS, State.CONTENTS)
    client = ActionClient(node, Fibonacci, ACTION)
    recorder.wait(client.server_is_ready)
    for order in [1, 2, 3]:
        sent = client.send_goal_async(
            Fibonacci.Goal(order=order), goal_uuid=UUID(uuid=[order] * 16)
        )
        recorder.wait(sent.done)
        # All of it happens in this process, so a few more turns see it out.
        for _ in range(20):
            rclpy.spin_once(node, timeout_sec=0.01)


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("introspected")
    recorder = Recorder(node)
    call_services(node, recorder)
    send_goals(node, recorder)
    recorder.write(recorder.declare("/later", "std_msgs/msg/Empty"), 600, b"\0\1\0\0\0")
    recorder.database.commit()


if __name__ == "__main__":
    main()
