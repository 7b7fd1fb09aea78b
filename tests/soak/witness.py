"""Evidence that a call ran, by a way that passes neither the gateway nor its log.

The soak's own engine mounts one socket, read-only, in each container. A call's first act is to say
its mark there, and it goes no further until the witness has noted it.
"""

import re
import secrets
import socketserver
import threading
from contextlib import suppress
from typing import NamedTuple

from fumehood_audit import VerificationError, claimed_key
from tests.harness.gateway import eventually

MARK = re.compile(r"mark-[a-z]+-[0-9a-f]{16}")

_RUNTIME = """#!/bin/sh
mount='{"destination":"/mnt","type":"bind","source":"%s","options":["bind","ro"]}'
for word; do
    [ "$last" = --bundle ] && sed -i "s|\\"mounts\\":\\[|&$mount,|" "$word/config.json"
    last=$word
done
exec runc "$@"
"""


class Heard(NamedTuple):
    mark: str
    signed: int
    """How many records the checkpoint on disk covered at that moment."""


def new_mark(kind):
    return f"mark-{kind}-{secrets.token_hex(8)}"


def code_for(mark, then=""):
    return (
        "import socket, time\n"
        "with socket.socket(socket.AF_UNIX) as witness:\n"
        f"    witness.connect('/mnt/witness'); witness.sendall(b'{mark}'); witness.recv(1)\n"
        f"print('ran')\n{then}"
    )


class Witness(socketserver.UnixStreamServer):
    request_queue_size = 256

    def __init__(self, folder, log_directory):
        folder.mkdir(mode=0o755)
        super().__init__(str(folder / "witness"), None)
        (folder / "witness").chmod(0o666)
        self.runtime = folder.with_suffix(".sh")
        self.runtime.write_text(_RUNTIME % folder)
        self.runtime.chmod(0o755)
        self.heard = []
        self._log_directory = log_directory
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def has_heard(self, mark):
        return any(heard.mark == mark for heard in self.heard)

    def finish_request(self, request, _):
        if mark := request.recv(100).decode():
            self.heard.append(Heard(mark, eventually(self._checkpoint).size))

    def _checkpoint(self):
        """Read without the log's lock, which would wait for a commit that came too late."""
        with suppress(VerificationError):  # half of a new one
            note = (self._log_directory / "checkpoint").read_text()
            return claimed_key(self._log_directory).open(note)
