"""What a pod's status says."""

from ..errors import CommandError, EngineError
from .pod import Json

_HOPELESS = {
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
}
_IMAGE_REMEDY = (
    "Push the image to a registry that the nodes can reach, and name it in sandbox.images or "
    "sandbox.helper_image"
)


def is_running(pod: Json) -> bool:
    """Raises if it never will be."""
    seal, sandbox = _state(pod, "initContainerStatuses"), _state(pod, "containerStatuses")
    for waiting in (seal.get("waiting", {}), sandbox.get("waiting", {})):
        if (reason := waiting.get("reason")) in _HOPELESS:
            remedy = f". {_IMAGE_REMEDY}" if "Image" in reason else ""
            raise EngineError(f"a pod cannot start: {_words(waiting)}{remedy}")
    if pod["metadata"].get("deletionTimestamp"):
        raise EngineError("a pod was deleted as it started")
    if seal.get("terminated", {}).get("exitCode"):
        raise EngineError(
            "a pod could not be sealed, for which sandbox.helper_image needs python3 and ldd: "
            + _words(seal["terminated"])
        )
    if pod["status"].get("reason"):
        raise EngineError(f"a pod's node gave it up: {_words(pod['status'])}")
    if "terminated" in sandbox:
        raise CommandError(f"the pod's command ended: {_words(sandbox['terminated'])}")
    return "running" in sandbox


def holdup(pod: Json) -> str:
    conditions = [each for each in pod["status"].get("conditions", ()) if each["status"] != "True"]
    return _words(conditions[-1]) if conditions else "no node has been chosen for it"


def digest(pod: Json, statuses: str = "containerStatuses") -> str:
    return str(pod["status"][statuses][0]["imageID"]).rpartition("://")[2]


def ending(pod: Json) -> str | None:
    return _state(pod, "containerStatuses").get("terminated", {}).get("reason")  # type: ignore[no-any-return]


def account(pod: Json) -> dict[str, str]:
    """Limits as they stand after admission. A pod that reserves all its memory gets no swap."""
    resources = pod["spec"]["containers"][0]["resources"]
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    cpu = limits.get("cpu", "")
    return {
        "cpu": f"{cpu[:-1]} 1000" if cpu.endswith("m") else f"{cpu} 1",
        "swap": "0" if requests.get("memory") == limits.get("memory") else "",
    }


def _state(pod: Json, statuses: str) -> Json:
    return dict((pod["status"].get(statuses) or [{}])[0].get("state", {}))


def _words(state: Json) -> str:
    last_line = state.get("message", "").strip().splitlines()[-1:]
    return ": ".join([state.get("reason", "no reason given"), *last_line])
