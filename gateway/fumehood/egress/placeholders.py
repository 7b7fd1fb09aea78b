"""A call holds random stand-ins for its secrets. They become values here, on the way out."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Mapping

from fumehood_secrets import Secret

from .hosts import is_listed
from .request import Headers, RefusalError, Request


class Placeholders:
    def __init__(self, names: Iterable[str]) -> None:
        self.by_name = {name: f"fumehood_{secrets.token_hex(16)}" for name in names}

    def used_in(self, request: Request) -> list[str]:
        return [name for name in self.by_name if self._places(name, request)]

    def check(self, request: Request, stored: Mapping[str, Secret]) -> None:
        """A value goes over TLS, to its own hosts, in its own header, and nowhere else."""
        for name in self.used_in(request):
            secret = stored.get(name)
            if not secret or not secret.fits_a_header:
                raise RefusalError(f"the secret {name} is gone, or cannot go in a header")
            if not is_listed(request.origin, secret.hosts):
                raise RefusalError(
                    f"the secret {name} is not bound to {request.origin.host_header}"
                )
            if request.origin.scheme != "https":
                raise RefusalError(f"the secret {name} is sent over https alone")
            if self._places(name, request) != {secret.header.lower()}:
                raise RefusalError(f"the secret {name} goes in the header {secret.header} alone")

    def swapped(self, headers: Headers, value_of: Callable[[str], str]) -> Headers:
        def swap(text: str) -> str:
            plain, is_basic = _open(text)
            found = {name: stand_in for name, stand_in in self.by_name.items() if stand_in in plain}
            for name, stand_in in found.items():
                plain = plain.replace(stand_in, value_of(name))
            if not found:
                return text
            return f"Basic {b64encode(plain.encode('latin-1')).decode()}" if is_basic else plain

        return [(name, swap(value)) for name, value in headers]

    def _places(self, name: str, request: Request) -> set[str]:
        parts = [(":target", request.target.text), *request.headers]
        return {place for place, text in parts if self.by_name[name] in _open(text)[0]}


def _open(text: str) -> tuple[str, bool]:
    """A header's value, or what is inside it if it is Basic authentication."""
    if text[:6].lower() == "basic ":
        try:
            return b64decode(text[6:].strip(), validate=True).decode("latin-1"), True
        except ValueError:
            pass
    return text, False
