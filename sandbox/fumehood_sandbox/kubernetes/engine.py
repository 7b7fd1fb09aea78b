"""A Kubernetes cluster as an engine. Each container is a pod of its own."""

import asyncio
import secrets
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress

from ..engine import DEFAULT_IMAGE, OWNER_LABEL, Image, Progress, Started
from ..errors import EngineError
from ..profile import Profile
from . import pod, status
from .api import Api
from .stream import Stream

_START_SECONDS = 180  # time for a node to pull an image
_ACCEPT_SECONDS = 10  # for a node to say that it has begun on a pod,
_STEP_SECONDS = 30  # and then to say anything more
_SHUN_SECONDS = 60  # after which the cluster itself knows that a node is lost
_EXEC_SECONDS = 30
_ENDING_SECONDS = 5
_TRIES = 3
# No limit on a pod's processes can be asked for, but one on a user's can be set from inside. So
# each pod has a user of its own, from above the ranges that hosts give out.
_USERS = range(1 << 30, 2_000_000_000)


class _SilentNodeError(EngineError):
    pass


class KubernetesEngine:
    parallel_starts = 256  # a start is seconds of waiting, and the work is the cluster's
    advice = (
        "Something on the cluster changes pods or drops their limits; docs/kubernetes.md lists "
        "what it has to provide"
    )

    def __init__(
        self, owner: str, namespace: str, runtime: str | None = None, helper: str = DEFAULT_IMAGE
    ) -> None:
        """`owner` labels this gateway's pods, and must be the same after a restart."""
        self._owner = owner
        self._namespace = namespace
        self._runtime = runtime
        self._helper = helper
        self._client: Api | None = None
        self._connecting = asyncio.Lock()
        self._silent_since: dict[str, float] = {}
        self._streams: set[asyncio.Task[None]] = set()

    async def describe(self) -> str:
        return f"Kubernetes at {(await self._api()).place}"

    async def find_image(self, name: str, progress: Progress) -> Image:
        return Image(name, volumes=None)

    async def lend_python(self, progress: Progress) -> str:
        return self._helper  # each pod's init container makes a copy

    async def start(self, image: Image, profile: Profile, command: Sequence[str]) -> Started:
        for _ in range(_TRIES - 1):
            with suppress(_SilentNodeError):
                return await self._start(image, profile, command, is_patient=False)
        return await self._start(image, profile, command, is_patient=True)

    async def ran_out_of_memory(self, container_id: str) -> bool:
        api = await self._api()
        with suppress(TimeoutError):
            async with asyncio.timeout(_ENDING_SECONDS), aclosing(api.watch(container_id)) as pods:
                async for seen in pods:
                    if ending := status.ending(seen):
                        return ending == "OOMKilled"
        return False

    async def remove(self, container_id: str) -> None:
        await (await self._api()).delete(container_id)

    async def remove_leftovers(self) -> None:
        await (await self._api()).delete_all(f"{OWNER_LABEL}={self._owner}")

    async def close(self) -> None:
        for stream in self._streams:
            stream.cancel()
        await asyncio.gather(*self._streams, return_exceptions=True)
        if self._client:
            await self._client.close()

    async def _start(
        self, image: Image, profile: Profile, command: Sequence[str], is_patient: bool
    ) -> Started:
        api, recent = await self._api(), time.monotonic() - _SHUN_SECONDS
        self._silent_since = {node: at for node, at in self._silent_since.items() if at > recent}
        placement = pod.Placement(
            name=f"sandbox-{secrets.token_hex(12)}",
            user=secrets.choice(_USERS),
            labels={OWNER_LABEL: self._owner},
            helper=self._helper,
            runtime=self._runtime,
            shunned_nodes=list(self._silent_since),
        )
        try:
            created = await api.create(pod.manifest(image, profile, command, placement))
            # A pod lands on a shunned node when there is no other, so then it is as well to wait.
            running = await self._wait_until_running(
                api, created, lambda node: is_patient or node in placement.shunned_nodes
            )
            self._helper = pod.pinned(self._helper, status.digest(running, "initContainerStatuses"))
            return await self._open_channel(api, running, command, placement.user)
        except BaseException:
            with suppress(EngineError):
                await api.delete(placement.name)
            raise

    async def _wait_until_running(
        self, api: Api, seen: pod.Json, waits_for: Callable[[str], bool]
    ) -> pod.Json:
        loop = asyncio.get_running_loop()
        deadline, watched_node = loop.time() + _START_SECONDS, None
        try:
            async with (
                asyncio.timeout_at(deadline) as timeout,
                aclosing(api.watch(seen["metadata"]["name"])) as pods,
            ):
                async for seen in pods:
                    if status.is_running(seen):
                        return seen
                    if (node := seen["spec"].get("nodeName")) and not waits_for(node):
                        has_begun = "startTime" in seen["status"]
                        seconds = _STEP_SECONDS if has_begun else _ACCEPT_SECONDS
                        timeout.reschedule(loop.time() + seconds)
                        watched_node = node
        except TimeoutError:
            if watched_node:
                raise self._shun(watched_node) from None
            raise EngineError(
                f"a pod did not start in {_START_SECONDS} s: {status.holdup(seen)}"
            ) from None
        raise EngineError("a pod was deleted as it started")

    async def _open_channel(
        self, api: Api, running: pod.Json, command: Sequence[str], user: int
    ) -> Started:
        name, node = running["metadata"]["name"], running["spec"]["nodeName"]
        try:
            async with asyncio.timeout(_EXEC_SECONDS):
                websocket = await api.exec(name, pod.exec_command(command))
        except TimeoutError:
            raise self._shun(node) from None
        stream, (ours, theirs) = Stream(websocket, lambda: self._shun(node)), socket.socketpair()
        self._streams.add(task := asyncio.create_task(stream.carry(theirs)))
        task.add_done_callback(self._streams.discard)
        reader, writer = await asyncio.open_connection(sock=ours, limit=1 << 19)
        digest, account = status.digest(running), status.account(running)
        return Started(name, reader, writer, stream.last_words, digest, user, account)

    def _shun(self, node: str) -> _SilentNodeError:
        """The scheduler goes on choosing a lost node for most of a minute."""
        self._silent_since[node] = time.monotonic()
        return _SilentNodeError(f"the node {node} does not answer")

    async def _api(self) -> Api:
        async with self._connecting:
            self._client = self._client or await Api.connect(self._namespace)
        return self._client
