"""rosmaster, without the XML-RPC methods that its arguments name. It prints "up"."""

import sys
import threading

import rosmaster.master
import rosmaster.master_api


def main() -> None:
    master = rosmaster.master.Master()
    master.start()
    for method in sys.argv[1:]:
        if master.master_node.server.funcs.pop(method, None) is None:
            setattr(rosmaster.master_api.ROSMasterHandler, method, None)
    print("up")
    threading.Event().wait()


if __name__ == "__main__":
    main()
