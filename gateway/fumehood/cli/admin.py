"""One request to the gateway, as the `owner` key or with FUMEHOOD_TOKEN."""

from pathlib import Path
from typing import Any

from .connect import connect
from .options import data_directory


def request(data_dir: Path | None, method: str, /, *parts: str, **body: object) -> dict[str, Any]:
    with connect(data_directory(data_dir), "owner") as client:
        from fumehood_sdk import url_path

        return client.request(method, url_path("v1", *parts), body or None)
