"""The engine that the settings name."""

from fumehood_sandbox import Engine
from fumehood_sandbox.docker import DockerEngine

from .settings import Settings


def make_engine(settings: Settings, owner: str) -> Engine:
    return DockerEngine(owner, settings.sandbox.runtime)
