"""What the Docker engine prepares for an image: a copy of its /etc, and perhaps a new build."""

import io
import tarfile
import uuid
from concurrent.futures import ThreadPoolExecutor

import docker
import pytest

from fumehood_sandbox.docker import create, etc, images
from fumehood_sandbox.errors import EngineError

USERS = (
    b"root:x:0:0::/root:/bin/sh\nnobody:x:99:99::/:/bin/false\nnfs:x:65534:1::/:\ncaf\xe9:x:7:7::/:"
)


@pytest.fixture
def api():
    with docker.from_env().api as opened:
        yield opened


@pytest.fixture
def make_image(api):
    made = []

    def make(*changes):
        with tarfile.open(fileobj=(root := io.BytesIO()), mode="w") as archive:
            for name, kind, target, data in [
                ("etc/passwd", tarfile.REGTYPE, "", USERS),
                ("etc/private", tarfile.REGTYPE, "", uuid.uuid4().bytes),
                ("etc/twin", tarfile.LNKTYPE, "etc/private", b""),
                ("etc/localtime", tarfile.SYMTYPE, "../../usr/share/zoneinfo/UTC", b""),
            ]:
                member = tarfile.TarInfo(name)
                member.type, member.linkname, member.size = kind, target, len(data)
                member.mode, member.uid = 0o640, 7
                archive.addfile(member, io.BytesIO(data))
        made.append(name := f"fumehood/test-{uuid.uuid4().hex}")
        api.import_image_from_data(root.getvalue(), name, changes=list(changes))
        return name, api.inspect_image(name)["Id"]

    yield make
    for name in made:
        api.remove_image(name, force=True)


def files_in_volume(api, image):
    container = api.create_container_from_config(create.idle_request(image, etc.volume_of(image)))
    packed = b"".join(api.get_archive(container, "/.fumehood/.")[0])
    api.remove_container(container)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return {
            m.name[2:]: (m.mode, m.uid, m.linkname if m.issym() else archive.extractfile(m).read())
            for m in archive
            if not m.isdir()
        }


def test_gateways_that_start_together_get_one_faithful_copy(api, make_image):
    _, image = make_image()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: etc.provide(api, image), range(4)))
    files = files_in_volume(api, image)
    assert files["passwd"][2].splitlines() == [
        b"root:x:0:0::/root:/bin/sh",
        b"caf\xe9:x:7:7::/:",
        b"nobody:x:65534:65534::/home/sandbox:/bin/sh",
    ]
    assert files["hosts"][2].startswith(b"127.0.0.1 localhost\n")
    assert files["twin"] == files["private"] == (0o100640, 7, files["private"][2])
    assert files["localtime"][2] == "../../usr/share/zoneinfo/UTC"


def test_a_copy_that_a_killed_gateway_began_is_finished(api, make_image, monkeypatch):
    _, image = make_image()
    api.create_container_from_config(create.idle_request(image), etc.volume_of(image))
    api.create_volume(etc.volume_of(image))
    monkeypatch.setattr(etc, "_PATIENCE_SECONDS", 0.1)
    etc.provide(api, image)
    assert b"/home/sandbox" in files_in_volume(api, image)["passwd"][2]
    assert not api.containers(all=True, filters={"name": etc.volume_of(image)})


def test_the_copy_for_an_image_that_is_gone_is_removed(api, make_image):
    api.create_volume(etc.volume_of(gone := uuid.uuid4().hex))
    etc.provide(api, image := make_image()[1])
    assert (etc.is_there(api, gone), etc.is_there(api, image)) == (False, True)


@pytest.mark.parametrize(
    ("label", "builds"),
    [("fumehood.resolves-localhost=true", 1), (f"fumehood.recipe={images._RECIPE}", 0), ("a=b", 0)],
    ids=["of an earlier release", "of this one", "the operator's own"],
)
def test_an_outdated_default_image_is_built_again_and_serves_if_that_fails(
    api, make_image, monkeypatch, label, builds
):
    def build(*_):
        raise EngineError("no network")

    name, image = make_image(f"LABEL {label}")
    monkeypatch.setattr(images, "DEFAULT_IMAGE", name)
    monkeypatch.setattr(images, "build", build)
    said = []
    assert images.find(api, name, said.append)["Id"] == image
    assert ["no network" in line for line in said] == [True] * builds
