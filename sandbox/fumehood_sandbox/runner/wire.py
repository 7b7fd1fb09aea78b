"""What the gateway and the runner agree on.

A frame is a kind (1 byte), a length (4 bytes, big-endian) and a payload. The runner trusts the
gateway, whose payloads are `marshal` data. The gateway trusts nothing, so the runner's payloads are
plain bytes, or fields with NUL between them.
"""

HEADER_SIZE = 5
CHUNK_SIZE = 1 << 18
MAX_PAYLOAD = 1 << 20  # towards the gateway
MAX_PATH = 4000

WORKSPACE = "/workspace"
HOME = "/home/sandbox"
TMP = "/tmp"  # noqa: S108
SHM = "/dev/shm"  # noqa: S108
WRITABLE = (WORKSPACE, HOME, TMP, SHM)
KEPT = (WORKSPACE, HOME)
CACHES = (HOME + "/.cache", HOME + "/.npm")  # not kept
SCRIPTS = TMP + "/.call"
PROXY_PORT = 3128
LENT = "/.fumehood"  # mounted read-only in an image that has no Python
LENT_PYTHON = LENT + "/python"
MAX_PROCESSES = 512
USER = 65534

# From the gateway.
SEED = 1  # [(path, kind, mode, size, mtime_ns, digest or target, offset, data), ...]
CALL = 2  # (action, arguments, stdin, environment, additions to it, files for SCRIPTS), then a
#           byte for each of: open the proxy's door; how many of KEPT to report the changes of
STOP = 3  # end the call's processes now
PREPARE = 4  # another call may follow
COMPILED = 5  # send back the runner's own bytecode, to spare later containers the compiling
WARM_UP = 6  # no call is waiting, so there is time to make the first one quicker
SEEDED = 7  # no more SEED frames follow

# From the runner.
FACTS = 16  # name, value, name, value, ...
BYTECODE = 17
STDOUT = 18
STDERR = 19
EXIT = 20  # exit code, then each limit that the call ran into
ENTRY = 21  # path, kind, mode, size, mtime_ns, link target; a file's DATA frames follow
DATA = 22
TOUCHED = 23  # path, mode, mtime_ns of a file whose content is as it was
REMOVED = 24  # path
SKIPPED = 25  # path, reason
DONE = 26

# From either. Each payload begins with the connection's number, in 4 bytes.
TUNNEL_OPEN = 32
TUNNEL_DATA = 33
TUNNEL_ROOM = 34  # this many more bytes may be sent
TUNNEL_END = 35
TUNNELS = (TUNNEL_OPEN, TUNNEL_DATA, TUNNEL_ROOM, TUNNEL_END)


def frame(kind: int, payload: bytes = b"") -> bytes:
    return bytes([kind]) + len(payload).to_bytes(4, "big") + payload


def fields(*values: object) -> bytes:
    return b"\0".join(v if isinstance(v, bytes) else str(v).encode() for v in values)
