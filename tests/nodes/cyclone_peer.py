"""A Cyclone DDS program that takes these orders of ros2_puppet.py, for String and Image:

    advertise, subscribe, await-subscribers, await-publishers, await-acknowledgements,
    publish, say, serve, call, exit

On a topic of Transforms, "move TOPIC SECOND X" says where base_link is.

With a node's full name as its argument, it announces that node as rmw_cyclonedds does. Without
one it is a plain DDS program. Its services have rmw_cyclonedds's header, so it can only call
another of its kind.
"""

# Cyclone reads the annotations as the program runs, so they can't be postponed.
import itertools
import json
import queue
import sys
import threading
import time
from dataclasses import dataclass
from typing import Any, Callable, Dict, List

from cyclonedds.core import Listener, Policy, Qos
from cyclonedds.domain import DomainParticipant
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import array, float64, int32, int64, sequence, uint8, uint32
from cyclonedds.pub import DataWriter
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from cyclonedds.util import duration
from ros2_samples import IMAGE_PIXELS, tell, text, text_digest


@dataclass
class String(IdlStruct, typename="std_msgs::msg::dds_::String_"):
    data: str


@dataclass
class Image(IdlStruct, typename="sensor_msgs::msg::dds_::Image_"):
    sec: int32
    nanosec: uint32
    frame_id: str
    height: uint32
    width: uint32
    encoding: str
    is_bigendian: uint8
    step: uint32
    # A string has the layout of a sequence of bytes, and Python packs it far faster.
    data: str


@dataclass
class Transform(IdlStruct, typename="geometry_msgs::msg::dds_::TransformStamped_"):
    sec: int32
    nanosec: uint32
    frame_id: str
    child_frame_id: str
    translation: array[float64, 3]
    rotation: array[float64, 4]


@dataclass
class Transforms(IdlStruct, typename="tf2_msgs::msg::dds_::TFMessage_"):
    transforms: sequence[Transform]


@dataclass
class Request(IdlStruct, typename="std_srvs::srv::dds_::SetBool_Request_"):
    client: int64
    number: int64
    data: bool


@dataclass
class Response(IdlStruct, typename="std_srvs::srv::dds_::SetBool_Response_"):
    client: int64
    number: int64
    success: bool
    message: str


@dataclass
class Node(IdlStruct, typename="rmw_dds_common::msg::dds_::NodeEntitiesInfo_"):
    namespace: str
    name: str
    readers: sequence[array[uint8, 16]]
    writers: sequence[array[uint8, 16]]


@dataclass
class Nodes(IdlStruct, typename="rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_"):
    participant: array[uint8, 16]
    nodes: sequence[Node]


TYPES = {"Image": Image, "String": String, "Transforms": Transforms}
PATIENCE = duration(seconds=60)
RELIABLE = Policy.Reliability.Reliable(PATIENCE)
CDR = Policy.DataRepresentation(use_cdrv0_representation=True)
QOS = {
    "plain": Qos(CDR, RELIABLE, Policy.History.KeepAll),
    "best-effort": Qos(CDR, Policy.Reliability.BestEffort, Policy.History.KeepAll),
    "latched": Qos(CDR, RELIABLE, Policy.Durability.TransientLocal),
    "shallow": Qos(CDR, RELIABLE),
}


def digest(message: Any) -> str:
    if isinstance(message, String):
        return text_digest(message.data)
    return str(message.width) if isinstance(message, Image) else "-"


def wait_until(is_met: Callable[[], bool]) -> None:
    while not is_met():
        time.sleep(0.005)


class Peer:
    def __init__(self, full_name: str) -> None:
        self.full_name = full_name
        qos = Qos(Policy.Userdata(b"enclave=/;")) if full_name else None
        self.participant = DomainParticipant(qos=qos)
        self.writers: Dict[str, Any] = {}
        self.readers: Dict[str, Any] = {}
        self.answers: List[Response] = []
        self.serials = itertools.count(1)
        if full_name:
            topic = Topic(self.participant, "ros_discovery_info", Nodes)
            self.announcer = DataWriter(self.participant, topic, QOS["latched"])
        self.announce()

    def announce(self) -> None:
        if self.full_name:
            namespace, _, name = self.full_name.rpartition("/")
            readers = [reader.guid.bytes for reader in self.readers.values()]
            writers = [writer.guid.bytes for writer in self.writers.values()]
            node = Node(namespace or "/", name, readers, writers)
            self.announcer.write(Nodes(self.participant.guid.bytes, [node]))

    def write_to(self, topic: str, kind: type, qos: str = "plain") -> None:
        self.writers[topic] = DataWriter(
            self.participant, Topic(self.participant, topic, kind), QOS[qos]
        )
        self.announce()

    def read_from(
        self, topic: str, kind: type, hear: Callable[[Any], None], qos: str = "plain"
    ) -> None:
        def take(reader: Any) -> None:
            while samples := reader.take(N=64):
                for sample in samples:
                    if sample.sample_info.valid_data:
                        hear(sample)

        self.readers[topic] = DataReader(
            self.participant,
            Topic(self.participant, topic, kind),
            QOS[qos],
            Listener(on_data_available=take),
        )
        self.announce()

    def stop_listening(self) -> None:
        # A Python that is ending kills a thread that enters a listener, and Cyclone waits for it.
        for reader in self.readers.values():
            reader.set_listener(None)

    def advertise(self, kind: str, topic: str, qos: str = "plain") -> None:
        self.write_to(f"rt{topic}", TYPES[kind], qos)

    def subscribe(self, kind: str, topic: str, qos: str = "plain") -> None:
        self.read_from(
            f"rt{topic}", TYPES[kind], lambda got: tell(f"got {topic} {digest(got)}"), qos
        )

    def await_readers(self, topic: str, count: int) -> None:
        wait_until(
            lambda: self.writers[topic].get_publication_matched_status().current_count == count
        )

    def await_writers(self, topic: str, count: int) -> None:
        wait_until(
            lambda: self.readers[topic].get_subscription_matched_status().current_count == count
        )

    def await_subscribers(self, topic: str, count: str) -> None:
        self.await_readers(f"rt{topic}", int(count))

    def await_publishers(self, topic: str, count: str) -> None:
        self.await_writers(f"rt{topic}", int(count))

    def await_acknowledgements(self, topic: str) -> None:
        assert self.writers[f"rt{topic}"].wait_for_acks(PATIENCE)

    def publish(self, topic: str, count: str, size: str, mode: str) -> None:
        for _ in range(int(count)):
            serial, width = 0 if mode == "identical" else next(self.serials), int(size)
            if self.writers[f"rt{topic}"].topic.data_type is String:
                self.emit(topic, String(text(serial, width)))
            else:
                height, pixels = IMAGE_PIXELS // width, "x" * (3 * IMAGE_PIXELS - 1)
                self.emit(topic, Image(0, 0, "camera", height, width, "rgb8", 0, 3 * width, pixels))

    def say(self, topic: str, word: str) -> None:
        self.emit(topic, String(word))

    def move(self, topic: str, second: str, x: str) -> None:
        places = {"laser": 100.0 * int(second), "base_link": float(x)}
        transforms = [
            Transform(int(second), 0, "odom", frame, [place, 0, 0], [0, 0, 0, 1])
            for frame, place in places.items()
        ]
        self.emit(topic, Transforms(transforms))

    def emit(self, topic: str, message: Any) -> None:
        self.writers[f"rt{topic}"].write(message)
        tell(f"sent {topic} {digest(message)}")

    def serve(self, service: str) -> None:
        requests, replies = f"rq{service}Request", f"rr{service}Reply"

        def can_reach_each_client() -> bool:
            readers = self.writers[replies].get_publication_matched_status()
            writers = self.readers[requests].get_subscription_matched_status()
            return bool(readers.current_count >= writers.current_count)

        # Not in the listener, whose thread also receives the clients' announcements.
        def answer() -> None:
            while request := pending.get():
                wait_until(can_reach_each_client)
                words = "armed" if request.data else "refused"
                response = Response(request.client, request.number, request.data, words)
                self.writers[replies].write(response)

        pending: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self.write_to(replies, Response)
        self.read_from(requests, Request, pending.put)
        threading.Thread(target=answer, daemon=True).start()

    def call(self, service: str, value: str) -> None:
        requests, replies = f"rq{service}Request", f"rr{service}Reply"
        if requests not in self.writers:
            self.write_to(requests, Request)
            self.read_from(replies, Response, self.answers.append)
        self.await_readers(requests, 1)
        self.await_writers(replies, 1)
        client, number = self.writers[requests].instance_handle, next(self.serials)
        self.writers[requests].write(Request(client, number, json.loads(value)))

        def own() -> List[Response]:
            return [it for it in self.answers if (it.client, it.number) == (client, number)]

        wait_until(lambda: bool(own()))
        tell(f"answer {service} {json.dumps(own()[0].success)}")


def main() -> None:
    peer = Peer("".join(sys.argv[1:]))
    tell(f"up {peer.full_name}")
    for line in sys.stdin:
        order, *arguments = line.split()
        if order == "exit":
            break
        getattr(peer, order.replace("-", "_"))(*arguments)
        tell("done")
    peer.stop_listening()


if __name__ == "__main__":
    main()
