"""Web servers on loopback, and a gateway for which `*.test` resolves to them."""

import os
import socket
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any

import trustme

from .loopback import LoopbackServer, QuietHandler

ADDRESS = "127.0.0.2"
_OTHER_NAMES = ("other.test", "xn--fa-hia.test", "127.0.0.1", ADDRESS)

# Installed in the gateway's process. It notes each lookup, and asks no real resolver.
# A name that begins with `slow` gets no answer while the file `stall` lies beside it.
_RESOLVER = f"""
import pathlib, socket, time
real = socket.getaddrinfo
def resolve(host, *rest, **named):
    if str(host).endswith(".test"):
        with pathlib.Path(__file__).with_name("lookups").open("a") as notes:
            print(host, file=notes)
        while host.startswith("slow") and pathlib.Path(__file__).with_name("stall").exists():
            time.sleep(0.05)
        host = "127.0.0.3" if host.startswith("private") else "{ADDRESS}"
    return real(host, *rest, **named)
socket.getaddrinfo = resolve
"""


def prepare(folder: Path) -> tuple[dict[str, str], ssl.SSLContext]:
    """The gateway's environment, and a server's TLS that it trusts."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("good.test", *_OTHER_NAMES).configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    (folder / "sitecustomize.py").write_text(_RESOLVER)
    (folder / "lookups").touch()
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    env = {"PYTHONPATH": path, "FUMEHOOD_EGRESS__PRIVATE_NETWORKS": ADDRESS}
    return env | {"FUMEHOOD_EGRESS__CA_FILE": str(folder / "ca.pem")}, tls


class Handler(QuietHandler):
    server: "Web"

    def serve(self) -> None:
        self.body = self.read_body()
        self.path = self.requestline.split()[1]  # the base class merges the slashes at its start
        self.server.seen.append(
            {"line": f"{self.command} {self.path}", "body": self.body}
            | {name.lower(): value for name, value in self.headers.items()}
            | {"client": self.client_address, "names": list(self.headers)}
        )
        self.server.answer(self)

    do_GET = do_POST = do_PUT = do_HEAD = do_CONNECT = serve  # noqa: N815

    def reply(self, *chunks: bytes, status: int = 200, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": str(sum(map(len, chunks))), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        for chunk in chunks if self.command != "HEAD" else ():
            self.wfile.write(chunk)


class Web(LoopbackServer):
    def __init__(self, tls: ssl.SSLContext | None) -> None:
        # Held so that no gateway gets the same number: its proxy refuses its own port.
        self._reserved = socket.socket()
        self._reserved.bind(("127.0.0.1", 0))
        super().__init__((ADDRESS, self._reserved.getsockname()[1]), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.host = f"good.test:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.reset()

    def server_close(self) -> None:
        super().server_close()
        self._reserved.close()

    def reset(self) -> None:
        self.seen: list[dict[str, Any]] = []
        self.answer: Callable[[Handler], None] = lambda handler: handler.reply(b"hello")
