"""Docker as an engine: local, remote or rootless."""

import asyncio
import os
import posixpath
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException, ImageNotFound, NotFound

from ..engine import Image, Progress, Started
from ..errors import EngineError
from ..profile import Profile
from . import create, default_image
from .attach import attach

OWNER_LABEL = "fumehood.gateway"

_THREADS = 32
_TIMEOUT_SECONDS = 60
_OLDEST_API = "1.41"
_BEING_REMOVED = 409

T = TypeVar("T")


class DockerEngine:
    def __init__(self, owner: str, runtime: str | None = None) -> None:
        """`owner` labels this gateway's containers, and must be the same after a restart."""
        self._owner = owner
        self._runtime = runtime
        self._threads = ThreadPoolExecutor(_THREADS, "docker")
        self._client: docker.APIClient | None = None
        self._endpoint = "its default endpoint"

    async def describe(self) -> str:
        version = await self._ask(lambda api: api.version())
        return f"Docker {version['Version']} at {self._endpoint}"

    async def find_image(self, name: str, progress: Progress) -> Image:
        def find(api: docker.APIClient) -> Image:
            try:
                found = api.inspect_image(name)
            except ImageNotFound:
                if name != default_image.NAME:
                    raise EngineError(
                        f"the engine has no image {name}; get it with: docker pull {name}"
                    ) from None
                default_image.build(api, lambda line: loop.call_soon_threadsafe(progress, line))
                found = api.inspect_image(name)
            config = found.get("Config") or {}
            volumes = tuple(
                posixpath.normpath(f"/./{path}") for path in config.get("Volumes") or ()
            )
            resolves_localhost = (config.get("Labels") or {}).get(default_image.LABEL) == "true"
            return Image(found["Id"], volumes, resolves_localhost)

        loop = asyncio.get_running_loop()
        return await self._ask(find)

    async def start(self, image: Image, profile: Profile, command: Sequence[str]) -> Started:
        request = create.request(image, profile, command, {OWNER_LABEL: self._owner}, self._runtime)
        container_id = (await self._ask(lambda api: api.create_container_from_config(request)))[
            "Id"
        ]
        started = None
        try:
            with self._translating_errors():
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    started = await attach(self._api(), self._endpoint, container_id)
            await self._ask(lambda api: api.start(container_id))
        except BaseException:
            if started:
                started.writer.close()
            with suppress(EngineError):
                await self.remove(container_id)
            raise
        return started

    async def ran_out_of_memory(self, container_id: str) -> bool:
        def has_event(api: docker.APIClient) -> bool:
            filters = {"container": container_id, "event": "oom"}
            return any(api.events(since=1, until=int(time.time()) + 1, filters=filters))

        return await self._ask(has_event)

    async def remove(self, container_id: str) -> None:
        def remove(api: docker.APIClient) -> None:
            with suppress(NotFound):
                try:
                    api.remove_container(container_id, v=True, force=True)
                except APIError as error:
                    if error.status_code != _BEING_REMOVED:
                        raise
                    api.wait(container_id, _TIMEOUT_SECONDS, "removed")

        await self._ask(remove)

    async def remove_leftovers(self) -> None:
        filters = {"label": f"{OWNER_LABEL}={self._owner}"}
        found = await self._ask(lambda api: api.containers(all=True, quiet=True, filters=filters))
        await asyncio.gather(*(self.remove(container["Id"]) for container in found))

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._client:
            self._client.close()

    async def _ask(self, request: Callable[[docker.APIClient], T]) -> T:
        with self._translating_errors():
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._threads, lambda: request(self._api()))

    def _api(self) -> docker.APIClient:
        if not self._client:
            self._endpoint = _endpoint()
            with _client(_OLDEST_API) as probe:
                self._client = _client(probe.version(api_version=False)["ApiVersion"])
        return self._client

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except APIError as error:
            raise EngineError(f"Docker at {self._endpoint} said: {error.explanation}") from error
        except (DockerException, OSError, EOFError) as error:
            raise EngineError(
                f"no answer from Docker at {self._endpoint} ({_root_cause(error)}). Start it, or "
                "name another engine with DOCKER_HOST or `docker context use`"
            ) from error


def _client(version: str) -> docker.APIClient:
    api = docker.from_env(version=version, timeout=_TIMEOUT_SECONDS, max_pool_size=_THREADS).api
    api.trust_env = False  # or proxy and CA variables meant for the web would apply to the engine
    return api


def _endpoint() -> str:
    """As the `docker` command finds it: DOCKER_HOST, then the active context."""
    endpoint = os.environ.get("DOCKER_HOST")
    if not endpoint:
        context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT") or None)
        if not context:
            raise EngineError("the active Docker context does not exist; see `docker context ls`")
        endpoint = str(context.Host).removeprefix("http+")
    if endpoint.startswith("ssh://"):
        raise EngineError(
            f"{endpoint} cannot carry a container's channel. Forward the socket instead: "
            "ssh -NL ./docker.sock:/var/run/docker.sock HOST, and set DOCKER_HOST to it"
        )
    return endpoint


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
