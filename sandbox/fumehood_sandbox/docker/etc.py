"""A volume with a copy of an image's /etc, in which the user has its HOME and localhost resolves.

Docker hides an image's /etc/hosts, and writes one of its own just for a container that it gives
networking, which doubles the cost of a start. It mounts no single file but from the host. So each
image gets one volume, which its containers mount read-only, and which gateways share.
"""

import io
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from docker import APIClient
from docker.errors import APIError, NotFound

from ..profile import HOSTS, USER, passwd
from ..runner.wire import LENT
from . import create

_PREFIX = "fumehood-etc-1-"  # the number changes when the contents do
_PATIENCE_SECONDS = 20
_NAME_IS_TAKEN = 409


def volume_of(image: str) -> str:
    return _PREFIX + image.removeprefix("sha256:")[:32]


def is_there(api: APIClient, image: str) -> bool:
    return _exists(api.inspect_volume, volume_of(image))


def provide(api: APIClient, image: str) -> None:
    """While the volume is being filled, a container of the same name exists. It never starts.

    That container is the lock between gateways. If it stays, its maker died and the work is redone.
    """
    name, deadline = volume_of(image), time.monotonic() + _PATIENCE_SECONDS
    while True:
        has_volume, is_locked = is_there(api, image), _exists(api.inspect_container, name)
        if has_volume and not is_locked:
            return
        if time.monotonic() > deadline if is_locked else _lock(api, image, name):
            break
        time.sleep(0.05)
    with tempfile.TemporaryFile() as original, tempfile.TemporaryFile() as copy:
        original.writelines(api.get_archive(name, "/etc")[0])
        original.seek(0)
        _rewrite(original, copy)
        copy.seek(0)
        with _container_on(api, image, name) as filler:
            api.put_archive(filler, "/", copy)
    with suppress(NotFound):
        api.remove_container(name, v=True)
    _remove_orphans(api)


def _lock(api: APIClient, image: str, name: str) -> bool:
    try:
        api.create_container_from_config(create.idle_request(image), name)
    except APIError as error:
        if error.status_code != _NAME_IS_TAKEN:
            raise
        return False
    return True


@contextmanager
def _container_on(api: APIClient, image: str, volume: str) -> Iterator[str]:
    container = api.create_container_from_config(create.idle_request(image, volume))["Id"]
    try:
        yield container
    finally:
        api.remove_container(container, v=True)


def _rewrite(original: IO[bytes], copy: IO[bytes]) -> None:
    """Moves the archive's `etc` to where the volume is mounted, and replaces two of its files."""

    def moved(name: str) -> str:
        return LENT[1:] + name.removeprefix("etc")

    users = ""
    with tarfile.open(fileobj=original) as old, tarfile.open(fileobj=copy, mode="w") as new:
        for member in old.getmembers():
            content = old.extractfile(member) if member.isreg() else None
            if member.name == "etc/passwd" and content:
                users = content.read().decode(errors="surrogateescape")
                content.seek(0)
            member.name, member.pax_headers = moved(member.name), {}
            member.linkname = moved(member.linkname) if member.islnk() else member.linkname
            new.addfile(member, content)
        for name, text in (("etc/hosts", HOSTS), ("etc/passwd", passwd(USER, users))):
            data, member = text.encode(errors="surrogateescape"), tarfile.TarInfo(moved(name))
            member.size = len(data)
            new.addfile(member, io.BytesIO(data))


def _remove_orphans(api: APIClient) -> None:
    """The volumes of images that are gone. The engine refuses to remove one that is in use."""
    volumes = api.volumes({"name": _PREFIX})["Volumes"] or ()
    wanted = set(map(volume_of, api.images(quiet=True, all=True)))
    for volume in volumes:
        if volume["Name"].startswith(_PREFIX) and volume["Name"] not in wanted:
            with suppress(APIError):
                api.remove_volume(volume["Name"])


def _exists(inspect: Callable[[str], object], name: str) -> bool:
    try:
        inspect(name)
    except NotFound:
        return False
    return True
