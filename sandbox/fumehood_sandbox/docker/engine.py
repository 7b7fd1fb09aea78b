"""Docker as an engine: local, remote or rootless."""

import asyncio
import os
import posixpath
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from typing import TypeVar

import docker
from docker.context import ContextAPI
from docker.errors import APIError, DockerException, ImageNotFound, NotFound

from ..engine import DEFAULT_IMAGE, OWNER_LABEL, Image, Progress, Started
from ..errors import CommandError, EngineError
from ..profile import Profile
from ..runner.wire import LENT_PYTHON
from ..sources import runner_source
from . import create, etc, images
from .attach import attach

_THREADS = 32
_TIMEOUT_SECONDS = 60
_OLDEST_API = "1.41"
_BEING_REMOVED = 409

T = TypeVar("T")


class DockerEngine:
    advice = (
        "`docker info` lists what the engine cannot enforce; a rootless one needs cgroup v2 with "
        "the cpu, memory and pids controllers delegated"
    )

    def __init__(self, owner: str, runtime: str | None = None, helper: str = DEFAULT_IMAGE) -> None:
        """`owner` labels this gateway's containers, and must be the same after a restart."""
        self.parallel_starts = os.cpu_count() or 1
        self._owner = owner
        self._helper = helper
        self._runtime = runtime
        self._threads = ThreadPoolExecutor(_THREADS, "docker")
        self._client: docker.APIClient | None = None
        self._endpoint = "its default endpoint"

    async def describe(self) -> str:
        version = await self._ask(lambda api: api.version())
        return f"Docker {version['Version']} at {self._endpoint}"

    async def find_image(self, name: str, progress: Progress) -> Image:
        def find(api: docker.APIClient) -> Image:
            found = images.find(api, name, _from_any_thread(loop, progress))
            etc.provide(api, found["Id"])
            volumes = (found.get("Config") or {}).get("Volumes") or ()
            return Image(found["Id"], tuple(posixpath.normpath(f"/./{path}") for path in volumes))

        loop = asyncio.get_running_loop()
        return await self._ask(find)

    async def digest_of(self, name: str) -> str | None:
        def inspect(api: docker.APIClient) -> str | None:
            with suppress(ImageNotFound):
                return str(api.inspect_image(name)["Id"])
            return None

        return await self._ask(inspect)

    async def build_image(
        self, name: str, progress: Progress, apt: Sequence[str], pip: Sequence[str]
    ) -> str:
        """Returns the name with a tag that no other build has."""

        def build(api: docker.APIClient) -> str:
            images.build(api, name, say, apt, pip)
            tag = api.inspect_image(name)["Id"].removeprefix("sha256:")[:12]
            api.tag(name, name, tag)
            return f"{name}:{tag}"

        say = _from_any_thread(asyncio.get_running_loop(), progress)
        return await self._ask(build)

    async def lend_python(self, progress: Progress) -> str:
        """In a volume, which gateways with the same helper image share."""
        helper = (await self.find_image(self._helper, progress)).digest
        source = runner_source("lend_python")
        volume = f"fumehood-python-{sha256((helper + source).encode()).hexdigest()[:16]}"
        command = ["python3", "-Ic", source, LENT_PYTHON]
        request = create.lending_request(helper, volume, command, {OWNER_LABEL: self._owner})

        def fill(api: docker.APIClient) -> None:
            container = api.create_container_from_config(request)
            try:
                api.start(container)
                if api.wait(container, _TIMEOUT_SECONDS)["StatusCode"]:
                    words = api.logs(container, tail=1).decode(errors="replace").strip()
                    raise EngineError(f"the Python of {self._helper} cannot be copied: {words}")
            finally:
                api.remove_container(container, v=True, force=True)

        await self._ask(fill)
        return volume

    async def start(self, image: Image, profile: Profile, command: Sequence[str]) -> Started:
        volume, labels = etc.volume_of(image.digest), {OWNER_LABEL: self._owner}
        request = create.request(image, volume, profile, command, labels, self._runtime)

        def create_container(api: docker.APIClient) -> str:
            if not etc.is_there(api, image.digest):  # if it was pruned, Docker makes an empty one
                etc.provide(api, image.digest)
            return str(api.create_container_from_config(request)["Id"])

        container_id, started = await self._ask(create_container), None
        try:
            with self._translating_errors():
                async with asyncio.timeout(_TIMEOUT_SECONDS):
                    started = await attach(self._api(), self._endpoint, container_id)
            await self._ask(lambda api: _start(api, container_id))
            if create.is_gvisor(self._runtime):
                account = await self._ask(lambda api: _account(api, container_id))
                started = replace(started, account=account)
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


def _start(api: docker.APIClient, container_id: str) -> None:
    try:
        api.start(container_id)
    except APIError as error:
        raise CommandError(f"Docker said: {error.explanation}") from error


def _account(api: docker.APIClient, container_id: str) -> dict[str, str]:
    """The engine strikes from this record each limit that its host cannot enforce."""
    try:
        limits = api.inspect_container(container_id)["HostConfig"]
    except NotFound:
        return {}  # it has ended, as its channel will show
    cpu = f"{limits['CpuQuota']} {limits['CpuPeriod']}"
    return {"cpu": cpu, "memory_and_swap": str(limits["MemorySwap"])}


def _from_any_thread(loop: asyncio.AbstractEventLoop, progress: Progress) -> images.Say:
    return lambda line: loop.call_soon_threadsafe(progress, line)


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
