"""The `network_request` tool. It goes through the proxy, as any other program does."""

from __future__ import annotations

import os
import shutil
import sys
import urllib.error
import urllib.request


def fetch(url: str, method: str, headers: dict[str, str], body: str | None) -> None:
    """In a header, `$NAME` stands for a secret's placeholder."""
    headers = {name: os.path.expandvars(value) for name, value in headers.items()}
    data = None if body is None else body.encode()
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method))  # noqa: S310
    except urllib.error.HTTPError as error:
        response = error
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    print(f"HTTP {response.status}\nContent-Type: {response.headers.get_content_type()}\n")
    shutil.copyfileobj(response, sys.stdout.buffer)
    sys.exit(response.status >= 400)


if __name__ == "__main__":
    import json

    fetch(**json.load(sys.stdin))
