"""The proxy, against the same curl going straight to the same HTTPS server on loopback."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.harness import web
from tests.harness.gateway import shell

from . import timing
from .client import Client, new_gateway

_MEGABYTE = bytes(range(250)) * 4000
_CURL = "curl -sf -o /dev/null -w '%{time_total}\\n'"


def through_the_proxy() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        env, tls = web.prepare(Path(folder))
        with web.Web(tls) as site, new_gateway(**env) as gateway:
            site.answer = lambda h: h.reply(*[_MEGABYTE] * 500 if h.path == "/big" else [b"small"])
            url, client = (
                f"https://{web.ADDRESS}:{site.server_port}",
                Client(gateway.url, gateway.token),
            )
            gateway.owner.request("POST", "/v1/policy/allow", {"key": "ci", "host": web.ADDRESS})

            def both(command: str) -> list[float]:
                direct = subprocess.check_output(
                    ["sh", "-c", f"export CURL_CA_BUNDLE={folder}/ca.pem; {command}"]
                )
                task = shell(
                    command, sandbox={"http_allowlist": [url]}, timeouts={"tool_ms": 99_000}
                )
                printed = direct.decode(), client.run(task)["final"]
                return [timing.median([float(n) * 1000 for n in text.split()]) for text in printed]

            yield "| median | direct | through the proxy |\n|---|--:|--:|"
            for name, command in {
                "a connection's first request": f"for n in $(seq 30); do {_CURL} {url}; done",
                "a request on an open connection": f"{_CURL} '{url}/[1-300]'",
            }.items():
                yield "| {} | {:.1f} ms | {:.1f} ms |".format(name, *both(command))
            before = gateway.peak_memory_mb()
            for name in ("a 500 MB download", "the same, masked for a secret"):
                rates = (500_000 / milliseconds for milliseconds in both(f"{_CURL} {url}/big"))
                yield "| {} | {:.0f} MB/s | {:.0f} MB/s |".format(name, *rates)
                gateway.cli("secrets", "set", "S", "--host", url, stdin=b"dummy-0123456789abcdef")
            yield f"| gateway memory added | | {gateway.peak_memory_mb() - before:.0f} MB |"
