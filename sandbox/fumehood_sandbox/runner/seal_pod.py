"""A pod's init container: does what a pod's manifest has no words for, and ends.

It runs in the helper image, as root with NET_ADMIN and CHOWN, before the runner's container exists.
"""

import json
import os
import socket
import struct
import sys

_RTM_DELLINK = 17
_NLM_F_REQUEST = 1


def remove_interfaces() -> None:
    """A cluster may ignore a NetworkPolicy. If an interface stays, the proof refuses the pod."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        for index, name in socket.if_nameindex():
            if name != "lo":
                header = struct.pack("=IHHII", 32, _RTM_DELLINK, _NLM_F_REQUEST, 0, 0)
                kernel.send(header + struct.pack("=BxHiII", socket.AF_UNSPEC, 0, index, 0, 0))


def lay_out(files: "dict[str, str]", folders: "dict[str, tuple[int, int, int]]") -> None:
    for path, text in files.items():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w") as file:
            file.write(text)
    for path, (mode, user, group) in folders.items():
        os.chmod(path, mode)
        os.chown(path, user, group)


if __name__ == "__main__":
    remove_interfaces()
    lay_out(*json.loads(sys.argv[1]))
