"""`Io`, on asyncio."""

import asyncio
import ssl
from collections.abc import Callable

from .io import READ_SIZE, Address, Socket, T, keep_alive


class _Streams:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self._loop = asyncio.get_running_loop()

    async def read(self, timeout: float | None) -> bytes:
        async with asyncio.timeout(timeout):
            return await self._reader.read(READ_SIZE)

    async def write(self, data: bytes, timeout: float) -> None:
        if self._writer.is_closing():
            raise ConnectionResetError("the connection is closed")
        self._writer.write(data)
        if self._writer.transport.get_write_buffer_size():
            async with asyncio.timeout(timeout):
                await self._writer.drain()

    async def start_tls(self, context: ssl.SSLContext, host: str, timeout: float) -> None:
        async with asyncio.timeout(timeout):
            await self._writer.start_tls(context, server_hostname=host)

    def is_stale(self) -> bool:
        is_elsewhere = self._loop is not asyncio.get_running_loop()
        return is_elsewhere or self._reader.at_eof() or self._writer.is_closing()

    def close(self) -> None:
        if not self._loop.is_closed():
            self._writer.transport.abort()


class AsyncioIo:
    async def connect(self, address: Address, timeout: float) -> Socket:
        async with asyncio.timeout(timeout):
            reader, writer = await (
                asyncio.open_connection(*address, limit=READ_SIZE)
                if isinstance(address, tuple)
                else asyncio.open_unix_connection(address, limit=READ_SIZE)
            )
        keep_alive(writer.get_extra_info("socket"))
        return _Streams(reader, writer)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def work(self, function: Callable[[], T]) -> T:
        return await asyncio.to_thread(function)
