"""A rospy server and client that does as its standard input says, and then prints "done".

    serve SERVICE [TYPE]        TYPE is the name under which the type goes (rospy only)
    call SERVICE once|kept DEED NUMBER REQUEST_BULK RESPONSE_BULK
    probe SERVICE
    miscall SERVICE             call it with another type
    blurt SERVICE HEX           send a header and these bytes at once (rospy only)

The type is sensor_msgs/SetCameraInfo. A request has DEED as its distortion_model, and NUMBER both
as its width and, behind REQUEST_BULK floats in D, as its binning_x. The server prints "served
NUMBER" and does the deed: it answers with NUMBER and RESPONSE_BULK dots ("ok", or after 200 ms
"slow"), or else does "fail", "raise" or "hang". The client prints "answer NUMBER" or "failure".

service_puppet.cpp is its roscpp twin. Name either with __name:=NAME.
"""

from __future__ import annotations

import socket
import sys
import threading
import time
from typing import Any

import rosgraph.network
import rospy
from sensor_msgs.msg import CameraInfo
from sensor_msgs.srv import SetCameraInfo
from std_srvs.srv import Trigger


def tell(line: str) -> None:
    # One write, since handlers run on other threads.
    sys.stdout.write(line + "\n")


def handle(request: Any) -> tuple[bool, str] | None:
    info = request.camera_info
    tell(f"served {info.width}")
    if info.distortion_model == "fail":
        return None
    if info.distortion_model == "raise":
        raise ValueError(f"no calibration {info.width}")
    if info.distortion_model == "hang":
        threading.Event().wait()
    if info.distortion_model == "slow":
        time.sleep(0.2)
    return True, str(info.width) + "." * info.height


class Puppet:
    def __init__(self) -> None:
        self.kept: dict[str, rospy.ServiceProxy] = {}

    def serve(self, service: str, type_name: str = SetCameraInfo._type) -> None:
        rospy.Service(service, type("Renamed", (SetCameraInfo,), {"_type": type_name}), handle)

    def call(self, service: str, mode: str, deed: str, *numbers: str) -> None:
        number, request_bulk, response_bulk = map(int, numbers)
        proxy = rospy.ServiceProxy(service, SetCameraInfo, persistent=mode == "kept")
        if mode == "kept":
            proxy = self.kept.setdefault(service, proxy)
        info = CameraInfo(distortion_model=deed, width=number, binning_x=number)
        info.D, info.height = [0.5] * request_bulk, response_bulk
        try:
            tell("answer " + proxy(info).status_message.rstrip("."))
        except rospy.ServiceException:
            tell("failure")

    def probe(self, service: str) -> None:
        rospy.wait_for_service(service)

    def miscall(self, service: str) -> None:
        try:
            rospy.ServiceProxy(service, Trigger)()
        except rospy.ServiceException:
            tell("failure")

    def blurt(self, service: str, digits: str) -> None:
        _, _, uri = rospy.get_master().lookupService(service)
        header = {"callerid": rospy.get_name(), "service": service, "md5sum": "*", "probe": "1"}
        with socket.create_connection(rospy.parse_rosrpc_uri(uri)) as connection:
            greeting = rosgraph.network.encode_ros_handshake_header(header)
            connection.sendall(greeting + bytes.fromhex(digits))
            while connection.recv(4096):
                pass


def main() -> None:
    rospy.init_node("service_puppet")
    tell(f"up {rospy.get_node_uri()}")
    puppet = Puppet()
    for line in sys.stdin:
        order, *arguments = line.split()
        getattr(puppet, order)(*arguments)
        tell("done")


if __name__ == "__main__":
    main()
