"""What the gateway adds to a model's first token, against a server that answers at once."""

import time
from collections.abc import Iterator

from tests.harness.gateway import Json
from tests.harness.model_server import ModelServer, Reply, delta

from . import timing
from .client import Client, new_gateway

_SAMPLES = 50
_REPLY: Reply = [delta(content="first"), 0.02, delta("stop")]


def first_token() -> Iterator[str]:
    with ModelServer() as model, new_gateway() as gateway:
        gateway.configure(model__provider="openai", model__base_url=model.url, model__name="m")
        model.play(*[_REPLY] * (2 * _SAMPLES + 2))
        task = {"input": "Hello", "tools": ["shell_command", "python", "file_read"]}
        through = _first_tokens(Client(gateway.url, gateway.token), "/stream", task)
        direct = _first_tokens(Client(model.url), "/chat/completions", model.requests[0])
    yield "| first token | median ms |\n|---|--:|"
    yield f"| straight from the server | {direct:.1f} |"
    yield f"| through `/stream` | {through:.1f} |\n| added | {through - direct:.1f} |"


def _first_tokens(client: Client, path: str, body: Json) -> float:
    samples = []
    for _ in range(_SAMPLES + 1):
        time.sleep(timing.PAUSE_SECONDS)
        began, response = time.perf_counter(), client.post(path, body)
        next(line for line in response if b'"first"' in line)
        samples.append((time.perf_counter() - began) * 1000)
        response.read()
    return timing.median(samples[1:])
