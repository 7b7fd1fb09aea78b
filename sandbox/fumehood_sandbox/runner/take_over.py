# In a pod, the text of this file comes before that of `boot.py`.
#
# A node logs all that PID 1 writes, and nothing that an exec does. But the runner must be PID 1. So
# it waits for the gateway's one exec, `hand_over.py`, and takes that process's stream for its own.

import os
import sys


def take_over(address: str, seconds: int, open_files: int) -> None:
    """Ends the pod if the gateway does not come. No other process exists yet that could."""
    modules = set(sys.modules)
    import _socket
    import resource

    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind("\0" + address)
    listener.listen(1)
    listener.settimeout(seconds)
    peer = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined, unused-ignore]
    ((_, _, descriptors),) = peer.recvmsg(1, _socket.CMSG_SPACE(12))[1]
    for standard, received in enumerate(memoryview(descriptors).cast("i")):
        os.dup2(received, standard)
        os.close(received)
    peer.close()
    listener.close()

    resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for name in [name for name in os.environ if name.startswith("KUBERNETES_")]:
        del os.environ[name]
    for name in set(sys.modules) - modules:
        del sys.modules[name]


take_over(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
