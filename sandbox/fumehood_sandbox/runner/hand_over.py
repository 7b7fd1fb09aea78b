# Run by the gateway's exec in a pod. It gives its stream to PID 1, in `take_over.py`, and ends.

import _socket
import sys
import time

door = _socket.socket(_socket.AF_UNIX)
while door.connect_ex("\0" + sys.argv[1]):
    time.sleep(0.01)
standard = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in range(3))
door.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, standard)])
