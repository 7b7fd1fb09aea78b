"""Resolves a name, vets every address, and connects to an address that it vetted."""

import asyncio
import socket
import ssl
from base64 import b64encode
from contextlib import suppress
from functools import cached_property, lru_cache
from urllib.parse import urlsplit

import h11

from fumehood_secrets import Vault

from ..settings import SettingsFile, Timeouts
from .addresses import Address, may_reach, unwrap
from .authority import Authority
from .hosts import Origin, origin_of
from .peer import READ_BYTES, Peer
from .request import Headers, RefusalError
from .resolver import Resolver


class Dialer:
    def __init__(self, settings: SettingsFile, vault: Vault) -> None:
        self.own_ports: set[int] = set()
        self._settings = settings
        self._vault = vault
        self._resolver = Resolver()

    @cached_property
    def authority(self) -> Authority:
        return Authority()

    @property
    def proxy_password(self) -> str | None:
        """`user:password` for the corporate proxy."""
        name = self._settings.current.egress.upstream_proxy_secret
        if name and name not in self._vault.secrets:
            raise RefusalError(f"the upstream proxy's secret {name} is not set", 502)
        return self._vault.secrets[name].value if name else None

    def proxy_headers(self) -> Headers:
        password = self.proxy_password
        return (
            [("proxy-authorization", f"Basic {b64encode(password.encode()).decode()}")]
            if password
            else []
        )

    async def dial(self, origin: Origin, timeouts: Timeouts, key: str) -> Peer:
        egress = self._settings.current.egress
        async with asyncio.timeout(timeouts.connect_ms / 1000):
            addresses = await self._resolver.addresses_of(origin.host, key)
            self._vet(origin, addresses)
            if egress.upstream_proxy:
                url = urlsplit(egress.upstream_proxy)
                peer = await _connect([str(url.hostname)], url.port or 80, timeouts)
            else:
                peer = await _connect(list(map(str, addresses)), origin.port, timeouts)
            try:
                if origin.scheme == "https":
                    if egress.upstream_proxy:
                        await self._tunnel(peer, origin)
                    await peer.writer.start_tls(_trust(egress.ca_file), server_hostname=origin.host)
            except BaseException:
                peer.writer.transport.abort()
                raise
        return peer

    def _vet(self, origin: Origin, addresses: list[Address]) -> None:
        """Behind a corporate proxy, outside names often do not resolve here."""
        settings = self._settings.current
        if not addresses and not settings.egress.upstream_proxy:
            raise RefusalError(f"the name {origin.host} does not resolve", 502)
        url = urlsplit(settings.server.public_url or "")
        is_our_name = url.netloc and origin_of(url.scheme, url.netloc)[1:] == origin[1:]
        if is_our_name or (origin.port in self.own_ports and any(map(_is_local, addresses))):
            raise RefusalError("that is the gateway itself")
        if not all(may_reach(address, settings.egress.private_networks) for address in addresses):
            raise RefusalError(
                f"{origin.host} has an address that is not public. An admin can list its network "
                "in egress.private_networks"
            )

    async def _tunnel(self, peer: Peer, origin: Origin) -> None:
        headers = [("host", origin.authority), *self.proxy_headers()]
        connect = h11.Request(method="CONNECT", target=origin.authority, headers=headers)
        await peer.send(connect, h11.EndOfMessage())
        status = getattr(await peer.next_event(), "status_code", None)
        if status != 200:
            raise RefusalError(f"the upstream proxy answered {status}", 502)
        peer.restart()


async def _connect(hosts: list[str], port: int, timeouts: Timeouts) -> Peer:
    async def attempt(host: str) -> Peer:
        reader, writer = await asyncio.open_connection(host, port, limit=READ_BYTES)
        return Peer(reader, writer, h11.CLIENT, timeouts.idle_ms / 1000)

    for host in hosts[:-1]:
        with suppress(OSError):  # each gets a share of the time, in case it just stays silent
            return await asyncio.wait_for(attempt(host), timeouts.connect_ms / 1000 / len(hosts))
    return await attempt(hosts[-1])


def _is_local(address: Address) -> bool:
    address = unwrap(address)
    try:
        with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as probe:
            probe.bind((str(address), 0))
    except OSError:
        return False
    return True


@lru_cache(4)
def _trust(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        if ca_file:
            context.load_verify_locations(ca_file)
    except OSError:
        raise RefusalError(
            "egress.ca_file is not a readable file of PEM certificates", 502
        ) from None
    return context
