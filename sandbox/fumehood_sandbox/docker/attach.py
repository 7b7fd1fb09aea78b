"""A container's stdin and stdout as asyncio streams. The `docker` package offers blocking ones."""

import asyncio
import ssl
from urllib.parse import urlsplit

from docker import APIClient

from ..engine import Started
from ..errors import EngineError

_STDOUT = 1
_HEADER_SIZE = 8
_KEPT_STDERR = 2000


class _Demultiplexer(asyncio.StreamReaderProtocol):
    """After the HTTP response, the engine sends pieces: stream number, 3 zeros, length, bytes."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self.stderr = b""
        self._unparsed = bytearray()
        self._has_response = False

    def data_received(self, data: bytes) -> None:
        unparsed = self._unparsed
        unparsed += data
        if not self._has_response:
            response, end, rest = unparsed.partition(b"\r\n\r\n")
            if not end:
                return
            self._has_response, unparsed[:] = True, rest
            super().data_received(bytes(response + end))
        while len(unparsed) >= (size := _HEADER_SIZE + int.from_bytes(unparsed[4:_HEADER_SIZE])):
            if unparsed[0] == _STDOUT:
                super().data_received(bytes(unparsed[_HEADER_SIZE:size]))
            else:
                self.stderr = (self.stderr + unparsed[_HEADER_SIZE:size])[-_KEPT_STDERR:]
            del unparsed[:size]


async def attach(api: APIClient, endpoint: str, container_id: str) -> Started:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader(limit=1 << 19)
    protocol = _Demultiplexer(reader)
    if endpoint.startswith("unix://"):
        path = endpoint.removeprefix("unix://")
        transport, _ = await loop.create_unix_connection(lambda: protocol, path)
    else:
        url = urlsplit(api.base_url)
        tls = _tls(api) if url.scheme == "https" else None
        transport, _ = await loop.create_connection(
            lambda: protocol, url.hostname or "", url.port or 0, ssl=tls
        )
    writer = asyncio.StreamWriter(transport, protocol, reader, loop)
    try:
        writer.write(
            f"POST /v{api.api_version}/containers/{container_id}/attach"
            "?stream=1&stdin=1&stdout=1&stderr=1 HTTP/1.1\r\n"
            "Host: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n".encode()
        )
        response = await reader.readuntil(b"\r\n\r\n")
        if not response.startswith(b"HTTP/1.1 101"):
            raise EngineError(f"the engine would not attach: {response.splitlines()[0].decode()}")
    except BaseException:
        transport.abort()
        raise
    return Started(container_id, reader, writer, lambda: protocol.stderr.decode(errors="replace"))


def _tls(api: APIClient) -> ssl.SSLContext:
    """The same trust as the package's own connections have."""
    context = ssl.create_default_context(cafile=api.verify if isinstance(api.verify, str) else None)
    if not api.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if isinstance(api.cert, tuple):
        context.load_cert_chain(*api.cert)
    return context
