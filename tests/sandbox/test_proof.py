"""Each restriction is taken away in turn, on the real engine, and the proof must notice."""

import uuid

import pytest

from fumehood_sandbox import Launcher, Profile, ProfileError
from fumehood_sandbox.docker import DockerEngine, create
from tests.harness.engines import IS_GVISOR

pytestmark = pytest.mark.anyio

PROFILE = Profile("fumehood/default", 128, 0.5)
UNLIMITED_TMP = PROFILE.tmpfs | {"/tmp": "rw,exec"}


@pytest.mark.parametrize(
    ("loosening", "lack"),
    [
        (
            {"NetworkMode": "host", "NetworkDisabled": False, "Hostname": "", "Dns": []},
            "no network",
        ),
        ({"ReadonlyRootfs": False}, "a read-only root"),
        ({"Tmpfs": PROFILE.tmpfs | {"/extra": "rw,mode=1777"}}, "no writable mount"),
        ({"Tmpfs": UNLIMITED_TMP}, "size-limited tmpfs"),
        ({"User": "65534:0"}, "an unprivileged user"),
        ({"CapDrop": []}, "no capabilities"),
        ({"SecurityOpt": []}, "no-new-privileges"),
        ({"SecurityOpt": ["no-new-privileges", "seccomp=unconfined"]}, "a seccomp filter"),
        ({"Memory": 0, "MemorySwap": 0}, "a memory limit"),
        ({"CpuQuota": 0}, "a CPU limit"),
        ({"PidsLimit": 0}, "a process limit"),
        ({"Ulimits": [{"Name": "nofile", "Soft": 4096, "Hard": 4097}]}, "a limit on open files"),
    ],
)
async def test_a_looser_container_is_refused_and_removed(engine_api, monkeypatch, loosening, lack):
    if IS_GVISOR and lack in ("no network", "a seccomp filter", "a process limit"):
        pytest.skip("gVisor keeps this whatever Docker asks")
    strict, owner = create.request, uuid.uuid4().hex

    def loose(*arguments):
        request = strict(*arguments)
        for name, value in loosening.items():
            (request if name in request else request["HostConfig"])[name] = value
        return request

    monkeypatch.setattr(create, "request", loose)
    engine = DockerEngine(owner, "runsc" if IS_GVISOR else None)
    with pytest.raises(ProfileError, match=lack):
        await Launcher(engine).launch(PROFILE, print)
    assert not engine_api.containers(filters={"label": f"fumehood.gateway={owner}"})
    await engine.close()


async def test_a_runtime_is_not_taken_for_gvisor_by_its_name(engine_api, monkeypatch):
    monkeypatch.setattr(create, "is_gvisor", lambda runtime: True)
    engine = DockerEngine(uuid.uuid4().hex)
    with pytest.raises(ProfileError, match=r"lack: a process limit\."):
        await Launcher(engine).launch(PROFILE, print)
    await engine.close()
