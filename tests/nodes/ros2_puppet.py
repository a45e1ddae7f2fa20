"""An rclpy node that does as its standard input says, and answers each order with "done".

    advertise TYPE TOPIC [QOS]
    subscribe TYPE TOPIC [QOS]
    unadvertise TOPIC
    unsubscribe TOPIC
    await-subscribers TOPIC COUNT
    await-publishers TOPIC COUNT
    await-acknowledgements TOPIC
    publish TOPIC COUNT SIZE numbered|identical
    say TOPIC WORD
    send TOPIC JSON                 the message's fields
    serve SERVICE                   a SetBool that succeeds if it is asked for true
    call SERVICE true|false         prints "answer SERVICE SUCCESS"
    serve-action ACTION             a Fibonacci; it aborts order 1, and never ends order 0
    goal ACTION ORDER               prints "result ACTION STATUS", but for order 0
    declare PARAMETER JSON
    set-parameter NODE PARAMETER JSON
    change-state NODE               calls its change_state
    serve-states                    offers ~/change_state
    become NAME                     adds a node to the process, for which later orders are
    await-nodes COUNT
    census TOPIC                    prints "census SUBSCRIBERS NODE..."

TYPE is Empty, String, Image, or a name such as geometry_msgs/msg/Twist. QOS is one of QOS below.
SIZE is a String's length or an Image's width. The node prints "up NAME" first, then
"sent TOPIC DIGEST" or "got TOPIC DIGEST" for each message. "exit" shuts it down cleanly.

Its first argument is its full name, and ROS's own arguments may follow.
"""

from __future__ import annotations

import array
import importlib
import itertools
import json
import queue
import sys
import threading
from typing import Any, Callable

import rclpy
from lifecycle_msgs.srv import ChangeState
from rclpy.action import ActionClient, ActionServer
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.parameter_client import AsyncParameterClient
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from ros2_samples import IMAGE_PIXELS, tell, text, text_digest
from sensor_msgs.msg import Image
from std_msgs.msg import Empty, String
from std_srvs.srv import SetBool
from test_msgs.action import Fibonacci

TYPES = {"Empty": Empty, "Image": Image, "String": String}
QOS = {
    # Reliable, and nothing is dropped.
    "plain": QoSProfile(history=HistoryPolicy.KEEP_ALL),
    "best-effort": QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT),
    "latched": QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    "shallow": QoSProfile(depth=1),
    "punctual": QoSProfile(depth=1, deadline=Duration(seconds=1)),
}


def message_type(name: str) -> Any:
    if name in TYPES:
        return TYPES[name]
    package, _, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def digest(message: Any) -> str:
    if isinstance(message, String):
        return text_digest(message.data)
    if isinstance(message, Image):
        return str(message.width)
    return "-"


def compose(kind: type, serial: int, size: int) -> Any:
    if kind is String:
        return String(data=text(serial, size))
    if kind is Image:
        image = Image(width=size, height=IMAGE_PIXELS // size, step=3 * size, encoding="rgb8")
        image.header.frame_id = "camera"
        image.data = array.array("B", [serial % 128]) * (3 * IMAGE_PIXELS)
        return image
    return kind()


def fill(message: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        else:
            setattr(message, name, value)
    return message


class Puppet:
    """Orders and callbacks share one thread, since rclpy can't end what another is waiting on."""

    def __init__(self, full_name: str) -> None:
        self.executor = SingleThreadedExecutor()
        self.become(full_name)
        self.publishers: dict[str, Any] = {}
        self.subscriptions: dict[str, Any] = {}
        self.clients: dict[str, Any] = {}
        self.servers: list[Any] = []
        self.serials = itertools.count(1)

    def become(self, full_name: str) -> None:
        namespace, _, name = full_name.rpartition("/")
        self.node = rclpy.create_node(name, namespace=namespace or "/")
        self.executor.add_node(self.node)

    def spin_until(self, is_met: Callable[[], bool]) -> None:
        while not is_met():
            self.executor.spin_once(timeout_sec=0.01)

    def result(self, future: Any) -> Any:
        self.spin_until(future.done)
        return future.result()

    def client(self, name: str, create: Callable[[], Any]) -> Any:
        if name not in self.clients:
            self.clients[name] = create()
        return self.clients[name]

    def advertise(self, kind: str, topic: str, qos: str = "plain") -> None:
        self.publishers[topic] = self.node.create_publisher(message_type(kind), topic, QOS[qos])

    def subscribe(self, kind: str, topic: str, qos: str = "plain") -> None:
        self.subscriptions[topic] = self.node.create_subscription(
            message_type(kind), topic, lambda got: tell(f"got {topic} {digest(got)}"), QOS[qos]
        )

    def unadvertise(self, topic: str) -> None:
        self.node.destroy_publisher(self.publishers.pop(topic))

    def unsubscribe(self, topic: str) -> None:
        self.node.destroy_subscription(self.subscriptions.pop(topic))

    def await_subscribers(self, topic: str, count: str) -> None:
        self.spin_until(lambda: self.publishers[topic].get_subscription_count() == int(count))

    def await_publishers(self, topic: str, count: str) -> None:
        self.spin_until(lambda: self.subscriptions[topic].get_publisher_count() == int(count))

    def await_acknowledgements(self, topic: str) -> None:
        self.publishers[topic].wait_for_all_acked()

    def publish(self, topic: str, count: str, size: str, mode: str) -> None:
        for _ in range(int(count)):
            serial = 0 if mode == "identical" else next(self.serials)
            self.emit(topic, compose(self.publishers[topic].msg_type, serial, int(size)))

    def say(self, topic: str, word: str) -> None:
        self.emit(topic, String(data=word))

    def send(self, topic: str, *fields: str) -> None:
        self.emit(topic, fill(self.publishers[topic].msg_type(), json.loads(" ".join(fields))))

    def emit(self, topic: str, message: Any) -> None:
        self.publishers[topic].publish(message)
        tell(f"sent {topic} {digest(message)}")

    def serve(self, service: str) -> None:
        def answer(request: Any, response: Any) -> Any:
            response.success = request.data
            response.message = "armed" if request.data else "refused"
            return response

        self.servers.append(self.node.create_service(SetBool, service, answer))

    def call(self, service: str, value: str) -> None:
        client = self.client(service, lambda: self.node.create_client(SetBool, service))
        self.spin_until(client.service_is_ready)
        answer = self.result(client.call_async(SetBool.Request(data=json.loads(value))))
        tell(f"answer {service} {json.dumps(answer.success)}")

    def serve_action(self, action: str) -> None:
        def accept(goal: Any) -> None:
            if goal.request.order != 0:
                goal.execute()

        def execute(goal: Any) -> Any:
            sequence = [0, 1]
            while len(sequence) <= goal.request.order:
                sequence.append(sequence[-2] + sequence[-1])
                goal.publish_feedback(Fibonacci.Feedback(sequence=sequence))
            if goal.request.order == 1:
                goal.abort()
            else:
                goal.succeed()
            return Fibonacci.Result(sequence=sequence)

        self.servers.append(
            ActionServer(self.node, Fibonacci, action, execute, handle_accepted_callback=accept)
        )

    def goal(self, action: str, order: str) -> None:
        client = self.client(action, lambda: ActionClient(self.node, Fibonacci, action))
        self.spin_until(client.server_is_ready)
        goal = self.result(client.send_goal_async(Fibonacci.Goal(order=int(order))))
        result = goal.get_result_async()
        if int(order) != 0:
            tell(f"result {action} {self.result(result).status}")

    def declare(self, parameter: str, value: str) -> None:
        self.node.declare_parameter(parameter, json.loads(value))

    def set_parameter(self, node: str, parameter: str, value: str) -> None:
        client = self.client(node, lambda: AsyncParameterClient(self.node, node))
        self.spin_until(client.services_are_ready)
        answer = self.result(client.set_parameters([Parameter(parameter, value=json.loads(value))]))
        assert answer.results[0].successful, answer

    def serve_states(self) -> None:
        service = self.node.create_service(ChangeState, "~/change_state", lambda _, reply: reply)
        self.servers.append(service)

    def change_state(self, node: str) -> None:
        name = f"{node}/change_state"
        client = self.client(name, lambda: self.node.create_client(ChangeState, name))
        self.spin_until(client.service_is_ready)
        self.result(client.call_async(ChangeState.Request()))

    def nodes(self) -> list[str]:
        names = self.node.get_node_names_and_namespaces()
        return sorted(f"{namespace.rstrip('/')}/{name}" for name, namespace in names)

    def await_nodes(self, count: str) -> None:
        self.spin_until(lambda: len(self.nodes()) == int(count))

    def census(self, topic: str) -> None:
        tell(f"census {self.node.count_subscribers(topic)} {' '.join(self.nodes())}")


def main() -> None:
    rclpy.init()
    puppet = Puppet(sys.argv[1])
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    alarm = puppet.node.create_guard_condition(lambda: None)

    def read_orders() -> None:
        for line in itertools.chain(sys.stdin, ["exit"]):
            lines.put(line)
            alarm.trigger()
            if line.strip() == "exit":
                return

    reader = threading.Thread(target=read_orders, daemon=True)
    reader.start()
    tell(f"up {sys.argv[1]}")
    while True:
        while lines.empty():
            puppet.executor.spin_once()
        order, *arguments = lines.get().split()
        if order == "exit":
            break
        getattr(puppet, order.replace("-", "_"))(*arguments)
        tell("done")
    reader.join()
    puppet.node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main()
