"""A token, or a key pair that signs."""

import itertools
import os
import time

from . import signing
from .errors import FumehoodError

_COUNT = itertools.count()


class Credentials:
    def __init__(self, token: str | None, access_key: str | None, secret_key: str | None) -> None:
        if bool(token) == bool(access_key) or bool(access_key) != bool(secret_key):
            raise FumehoodError("unauthenticated", "give a token, or access_key and secret_key")
        given = [(text or "").strip() for text in (token, access_key, secret_key)]
        if not ((joined := "".join(given)).isascii() and joined.isprintable() and joined):
            raise FumehoodError("unauthenticated", "the token is empty, or has stray characters")
        self._token, self._access_key, self._secret_key = given
        self.can_sign = not self._token

    def sign(self, covered: object) -> dict[str, str]:
        """A signature is good once, so the timestamp's last digits tell like requests apart."""
        timestamp = f"{time.time():.6f}{os.getpid() % 10**4:04}{next(_COUNT) % 10**4:04}"
        signature = signing.signature(self._secret_key, timestamp, covered)
        return {"access_key": self._access_key, "timestamp": timestamp, "signature": signature}

    def headers(self, covered: object) -> dict[str, str]:
        if not self.can_sign:
            return {"Authorization": f"Bearer {self._token}"}
        return {signing.HEADERS[part]: value for part, value in self.sign(covered).items()}
