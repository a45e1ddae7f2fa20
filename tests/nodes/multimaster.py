"""Stands in for multimaster_fkie's nodes, with the calls by which they change a graph.

    multimaster.py discovery
    multimaster.py sync OTHER_MASTER_URI

Both print "up". master_discovery only offers what the real one does from its start.
master_sync takes these orders, and answers each with "done":

    sync            mirrors the other graph's own registrations on /chatter and /reset
    claim URI       registers a publisher at that URI, which the real one never would
"""

from __future__ import annotations

import sys
from typing import Any
from urllib.parse import urlsplit
from xmlrpc.client import MultiCall, ServerProxy

import rosgraph
import rospy
from std_msgs.msg import String
from std_srvs.srv import Trigger

MIRRORED = ("/chatter", "/reset")
TEXT = "std_msgs/String"
# The role, the node, its topic or service, and its URI.
Registration = tuple[str, str, str, str]


class MasterState(String):
    _type = "fkie_multimaster_msgs/MasterState"


class Sync:
    def __init__(self, other_uri: str) -> None:
        self.other: Any = ServerProxy(other_uri)
        self.other_host = urlsplit(other_uri).hostname
        self.mirrored: dict[Registration, str] = {}

    def read_other(self) -> dict[Registration, str]:
        """Each with its type, or a service's URI."""
        found = {}
        tables = self.other.getSystemState(rospy.get_name())[2]
        for role, table in zip(("Publisher", "Subscriber", "Service"), tables):
            for key, nodes in table:
                for node in nodes if key in MIRRORED else ():
                    uri = self.other.lookupNode(rospy.get_name(), node)[2]
                    is_service = role == "Service"
                    detail = self.other.lookupService(node, key)[2] if is_service else TEXT
                    if urlsplit(uri).hostname == self.other_host:
                        found[role, node, key, uri] = detail
        return found

    def sync(self) -> None:
        found = self.read_other()
        batch: Any = MultiCall(ServerProxy(rosgraph.get_master_uri()))
        for (role, node, key, uri), detail in found.items():
            getattr(batch, f"register{role}")(node, key, detail, uri)
        for (role, node, key, uri), detail in self.mirrored.items():
            if (role, node, key, uri) not in found:
                getattr(batch, f"unregister{role}")(node, key, detail if role == "Service" else uri)
        self.mirrored = found
        # A master tells a new subscriber of its publishers in the reply, which came here instead.
        for (role, _, key, uri), (_, _, publishers) in zip(found, batch()):
            if role == "Subscriber" and publishers:
                ServerProxy(uri).publisherUpdate("/master", key, publishers)

    def claim(self, uri: str) -> None:
        ServerProxy(rosgraph.get_master_uri()).registerPublisher("/ghost", "/orders", TEXT, uri)


def main() -> None:
    role, *other_uri = sys.argv[1:]
    rospy.init_node(f"master_{role}")
    if role == "discovery":
        rospy.Publisher("~changes", MasterState, queue_size=10)
    else:
        rospy.Service("~get_sync_info", Trigger, lambda _: (True, ""))
    sync = [Sync(uri) for uri in other_uri]
    print("up")
    for line in sys.stdin:
        order, *arguments = line.split()
        getattr(sync[0], order)(*arguments)
        print("done")


if __name__ == "__main__":
    main()
