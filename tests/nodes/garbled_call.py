"""Sends the master a registration whose XML is broken, and prints the reply."""

import os
from urllib.request import urlopen

CALL = b"""<?xml version="1.0"?>
<methodCall><methodName>registerPublisher</methodName>
<params><param><value><string>/garbled</value></string></param><param><value><array>
"""


def main() -> None:
    with urlopen(os.environ["ROS_MASTER_URI"], data=CALL, timeout=60) as reply:
        print(reply.read().decode())


if __name__ == "__main__":
    main()
