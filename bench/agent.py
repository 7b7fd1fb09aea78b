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
        model.play(*[_REPLY] * 4 * (_SAMPLES + 1))
        task = {"input": "Hello", "tools": ["shell_command", "python", "file_read"]}
        yield "| first token, median ms | from the server | through `/stream` | added |"
        yield "|---|--:|--:|--:|"
        for name, pause in {"one after another": 0, "0.4 s apart": timing.PAUSE_SECONDS}.items():
            through = _first_tokens(Client(gateway.url, gateway.token), "/stream", task, pause)
            direct = _first_tokens(Client(model.url), "/chat/completions", model.requests[0], pause)
            yield f"| requests {name} | {direct:.1f} | {through:.1f} | {through - direct:.1f} |"


def _first_tokens(client: Client, path: str, body: Json, pause: float) -> float:
    samples = []
    for _ in range(_SAMPLES + 1):
        time.sleep(pause)
        began, response = time.perf_counter(), client.post(path, body)
        next(line for line in response if b'"first"' in line)
        samples.append((time.perf_counter() - began) * 1000)
        response.read()
    return timing.median(samples[1:])
