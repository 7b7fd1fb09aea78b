"""The five requests that the gateway makes of a cluster. Its role needs no others."""

import asyncio
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import ClientError, ClientResponse, ClientWebSocketResponse, WSServerHandshakeError
from kubernetes_asyncio import client, config
from kubernetes_asyncio.stream import WsApiClient

from ..errors import EngineError
from .pod import CONTAINER, Json

_TIMEOUT_SECONDS = 30
_NOT_FOUND = 404
_PLAIN: dict[str, Any] = {"_preload_content": False}  # JSON as it comes, rather than as models
_PROMPT: dict[str, Any] = _PLAIN | {"_request_timeout": _TIMEOUT_SECONDS}


class Api:
    def __init__(self, configuration: client.Configuration, namespace: str) -> None:
        self.place = f"{configuration.host}, namespace {namespace}"
        self._namespace = namespace
        self._clients = client.ApiClient(configuration), WsApiClient(configuration)
        self._chores: list[asyncio.Task[None]] = []
        self._pods, self._execs = map(client.CoreV1Api, self._clients)

    @classmethod
    async def connect(cls, namespace: str) -> "Api":
        """As `kubectl` finds a cluster: KUBECONFIG, the pod's own account, or ~/.kube/config."""
        configuration = client.Configuration()
        configuration.connection_pool_maxsize = 0  # no limit, as each pod holds a connection
        file, loader = os.environ.get("KUBECONFIG"), None
        try:
            if not file and "KUBERNETES_SERVICE_HOST" in os.environ:
                config.load_incluster_config(configuration)
            else:
                loader = await config.load_kube_config(
                    file, None, configuration, persist_config=False
                )
        except Exception as error:  # noqa: BLE001 - each way of signing in has its own
            # Not the error's own words: a parser's would quote the file, and with it a credential.
            cause = error if isinstance(error, config.ConfigException) else type(error).__name__
            raise EngineError(
                f"no cluster can be found in {file or '~/.kube/config'} ({cause}). Set KUBECONFIG, "
                "or run the gateway in a pod with a service account"
            ) from None
        api = cls(configuration, namespace)
        if loader:  # a cloud's sign-in plugin gives tokens that last minutes
            api._chores.append(asyncio.create_task(config.refresh_token(loader, configuration)))
        return api

    async def create(self, manifest: Json) -> Json:
        request = self._pods.create_namespaced_pod(self._namespace, manifest, **_PROMPT)  # type: ignore[arg-type]
        async with self._answer(request) as response:
            return dict(await response.json())

    async def watch(self, name: str) -> AsyncGenerator[Json]:
        """The pod as it is, then after each change. Ends if it is deleted."""
        while True:
            request = self._pods.list_namespaced_pod(
                self._namespace, field_selector=f"metadata.name={name}", watch=True, **_PLAIN
            )
            async with self._answer(request) as response:
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] == "DELETED":
                        return
                    if event["type"] in ("ADDED", "MODIFIED"):
                        yield event["object"]

    async def exec(self, name: str, command: Sequence[str]) -> ClientWebSocketResponse:
        options: dict[str, Any] = _PLAIN | {"command": list(command), "container": CONTAINER}
        async with self._translating_errors():
            opening: Any = await self._execs.connect_get_namespaced_pod_exec(
                name, self._namespace, stdin=True, stdout=True, stderr=True, **options
            )
            return await opening  # type: ignore[no-any-return]

    async def delete(self, name: str) -> None:
        request = self._pods.delete_namespaced_pod(name, self._namespace, **_PROMPT)
        async with self._answer(request, tolerated=_NOT_FOUND) as response:
            await response.read()

    async def delete_all(self, label: str) -> None:
        request = self._pods.delete_collection_namespaced_pod(
            self._namespace, label_selector=label, **_PROMPT
        )
        async with self._answer(request) as response:
            await response.read()

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        for each in self._clients:
            await each.close()

    @asynccontextmanager
    async def _answer(self, request: Any, tolerated: int = 0) -> AsyncIterator[ClientResponse]:
        async with self._translating_errors(), await request as response:
            if not response.ok and response.status != tolerated:
                is_json = response.content_type == "application/json"
                words = (await response.json()).get("message") if is_json else response.reason
                raise EngineError(f"Kubernetes at {self.place} said: {words}")
            yield response

    @asynccontextmanager
    async def _translating_errors(self) -> AsyncIterator[None]:
        try:
            yield
        except WSServerHandshakeError as error:
            raise EngineError(
                f"Kubernetes at {self.place} refused an exec with status {error.status}. The "
                "gateway's role needs get and create on pods/exec, and the node must be reachable"
            ) from None
        except (ClientError, OSError) as error:
            cause = str(error) or type(error).__name__
            raise EngineError(f"no answer from Kubernetes at {self.place} ({cause})") from error
