"""No node: a script that makes one registerPublisher call as /talker.

Its arguments are the URI to name, or "just-closed" for a port on which it has itself just
stopped listening, and a topic other than /chatter if one is wanted.
"""

import os
import socket
import sys
from typing import Any
from xmlrpc.client import ServerProxy


def main() -> None:
    master: Any = ServerProxy(os.environ["ROS_MASTER_URI"])
    uri, topic = [*sys.argv[1:], "/chatter"][:2]
    if uri == "just-closed":
        with socket.create_server(("127.0.0.1", 0)) as listener:
            uri = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    code, _, _ = master.registerPublisher("/talker", topic, "std_msgs/String", uri)
    # At once, so that little of this process is left for a monitor to look at.
    os._exit(0 if code == 1 else 1)


if __name__ == "__main__":
    main()
