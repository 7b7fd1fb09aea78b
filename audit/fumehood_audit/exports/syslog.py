"""Sends messages to a syslog server: RFC 5424, framed by length, over TCP or TLS."""

import fcntl
import socket
import ssl
import sys
import termios
from collections.abc import Iterable
from contextlib import suppress

_LOG_AUDIT_INFO = 13 * 8 + 6
_TIMEOUT_SECONDS = 10


def frame(time: str, kind: str, body: bytes) -> bytes:
    host = socket.gethostname().encode("idna")
    head = b"<%d>1 %b %b fumehood - %b - " % (_LOG_AUDIT_INFO, time.encode(), host, kind.encode())
    return b"%d %b%b" % (len(head) + len(body), head, body)


def send(host: str, port: int, tls: ssl.SSLContext | None, frames: Iterable[bytes]) -> None:
    """Raises `OSError` unless the server read all of it.

    Syslog has no acknowledgement. But a server that closes in answer to our close has read up to
    it, whereas one that drops what it has not read resets the connection.
    """
    connection = socket.create_connection((host, port), _TIMEOUT_SECONDS)
    with (
        connection,
        tls.wrap_socket(connection, server_hostname=host) if tls else connection as peer,
    ):
        peer.sendall(b"".join(frames))
        if isinstance(peer, ssl.SSLSocket):
            with suppress(ssl.SSLEOFError, ssl.SSLZeroReturnError):  # it closed with no goodbye
                peer.unwrap()
        with suppress(OSError):  # if it has reset the connection, what follows says so
            peer.shutdown(socket.SHUT_WR)
        if socket.socket.recv(peer, 1):
            raise ConnectionError("the server answered, as no syslog server does; is it using TLS?")
        if peer.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) or _unacknowledged(peer) > 1:
            raise ConnectionError("the server closed the connection before it had read everything")


def _unacknowledged(connection: socket.socket) -> int:
    """Bytes that the peer's kernel has not confirmed. Our own close counts as one."""
    if sys.platform != "linux":
        return 0
    return int.from_bytes(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)), sys.byteorder)
