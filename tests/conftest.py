import os
import uuid

import docker
import pytest
from hypothesis import settings

from tests.harness.engines import Gateway
from tests.harness.gateway import Home
from tests.harness.model_server import ModelServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def gateway(tmp_path_factory):
    """Shared, so a test leaves its settings and policy as it found them. It needs an engine."""
    with Gateway(tmp_path_factory.mktemp("shared")) as shared:
        yield shared
    assert "unexpected error" not in shared.log.read_text()
    assert shared.cli("audit", "verify").returncode == 0


@pytest.fixture
def start_gateway(tmp_path_factory):
    """Starts gateways that are this test's own. Keywords are settings, such as limits__cpus."""
    started = []

    def start(*flags, env=None, root=None, token="", **settings):
        overrides = {f"FUMEHOOD_{name.upper()}": str(value) for name, value in settings.items()}
        root = root or tmp_path_factory.mktemp("own")
        own = Gateway(root, overrides | (env or {}), *flags)
        own.token = token
        started.append(own.start())
        return own

    yield start
    for own in started:
        own.stop()


@pytest.fixture
def home(tmp_path):
    """A user with no gateway running."""
    return Home(tmp_path)


@pytest.fixture
def session():
    return uuid.uuid4().hex


@pytest.fixture(scope="session")
def engine_api(gateway):
    """Docker's API, once the default image is there."""
    with docker.from_env().api as api:
        yield api


@pytest.fixture(scope="session")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="session")
def needs():
    """Skips a test that this machine cannot run. In CI, that is a failure."""

    def check(is_there, what):
        if not is_there:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")

    return check
