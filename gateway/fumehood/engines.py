"""The engine that the settings name. Each client library is slow to import, so just one is."""

from fumehood_sandbox import Engine

from .errors import StartError
from .settings import Settings


def make_engine(settings: Settings, owner: str) -> Engine:
    sandbox = settings.sandbox
    if sandbox.engine == "docker":
        from fumehood_sandbox.docker import DockerEngine

        return DockerEngine(owner, sandbox.runtime, sandbox.helper_image)
    try:
        from fumehood_sandbox.kubernetes import KubernetesEngine
    except ModuleNotFoundError as error:
        raise StartError(
            f'sandbox.engine "kubernetes" needs {error.name}; in a clone of fumehood, run: '
            'pip install ".[kubernetes]"'
        ) from None
    return KubernetesEngine(owner, sandbox.namespace, sandbox.runtime, sandbox.helper_image)
