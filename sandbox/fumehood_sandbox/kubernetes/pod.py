"""The profile, in the words of a pod's manifest."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..engine import Image
from ..profile import FOLDER_MODES, GROUP, HOSTNAME, HOSTS, MAX_OPEN_FILES, Profile, passwd
from ..runner.wire import LENT, LENT_PYTHON, WORKSPACE
from ..sources import runner_source

Json = dict[str, Any]

CONTAINER = "sandbox"

_BUILT = "fumehood/"
_DOOR = "fumehood"
_PATIENCE_SECONDS = 60  # for the gateway's exec
_RESERVED_CPU = 0.1  # of the limit; most of a pod's life is spent waiting
_SEALED = f"{LENT}/sealed"
# A node sets these even without service links, unless the manifest does.
_SERVICE_VARIABLES = (
    *(f"KUBERNETES_SERVICE_{name}" for name in ("HOST", "PORT", "PORT_HTTPS")),
    *(f"KUBERNETES_PORT_443_TCP{name}" for name in ("", "_ADDR", "_PORT", "_PROTO")),
    "KUBERNETES_PORT",
)
_CONFINED = {"readOnlyRootFilesystem": True, "allowPrivilegeEscalation": False}


@dataclass(frozen=True)
class Placement:
    """What the engine chooses for a pod."""

    name: str
    user: int
    labels: Mapping[str, str]
    helper: str
    runtime: str | None
    shunned_nodes: Collection[str]


def manifest(image: Image, profile: Profile, command: Sequence[str], placement: Placement) -> Json:
    folders = {f"folder-{number}": point for number, point in enumerate(FOLDER_MODES)}
    in_memory = {"medium": "Memory", "sizeLimit": str(profile.folder_bytes)}
    shunned = [
        {"key": "metadata.name", "operator": "NotIn", "values": [node]}
        for node in placement.shunned_nodes
    ]
    preferences = [{"weight": 100, "preference": {"matchFields": shunned}}] if shunned else []
    return {
        "metadata": {"name": placement.name, "labels": dict(placement.labels)},
        "spec": {
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 0,
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "hostname": HOSTNAME,
            "dnsPolicy": "None",  # or the cluster's resolvers would be copied in
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "runtimeClassName": placement.runtime,
            "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
            "affinity": {
                "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferences}
            },
            "initContainers": [_seal(image, profile, placement, folders)],
            "containers": [_sandbox(image, profile, command, placement.user, folders)],
            "volumes": [
                *({"name": name, "emptyDir": in_memory} for name in folders),
                *({"name": name, "emptyDir": {}} for name in ("lent", "nothing")),
            ],
        },
    }


def exec_command(command: Sequence[str]) -> list[str]:
    return [*command[:-1], runner_source("hand_over"), _DOOR]


def pinned(name: str, found: str) -> str:
    """`name` at the digest that a node `found`, if that is one that other nodes can pull."""
    repository = re.sub(r"(:[\w.-]+)?(@.*)?$", "", name, count=1)
    source, _, digest = found.partition("@")
    is_pullable = digest and f"/{source}".endswith(f"/{repository}") and not name.startswith(_BUILT)
    return f"{repository}@{digest}" if is_pullable else name


def _seal(image: Image, profile: Profile, placement: Placement, folders: Mapping[str, str]) -> Json:
    user = placement.user
    files = {
        f"{LENT}/hosts": HOSTS,
        f"{LENT}/passwd": passwd(user),
        f"{_SEALED}/log": "",
    }
    owners = {point: (mode, user, GROUP) for point, mode in FOLDER_MODES.items()}
    layout = json.dumps([files, owners | {_SEALED: (0o700, 0, 0)}])
    source = runner_source("seal_pod")
    if image.lent_python:
        source += runner_source("lend_python")
    return {
        "name": "seal",
        **_image(placement.helper),
        "command": _literal(["python3", "-Ic", source, layout, LENT_PYTHON]),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "resources": _resources(profile),
        "securityContext": {
            **_CONFINED,
            "runAsUser": 0,
            "capabilities": {"drop": ["ALL"], "add": ["CHOWN", "NET_ADMIN"]},
        },
        "volumeMounts": [
            *({"name": name, "mountPath": point} for name, point in folders.items()),
            {"name": "lent", "mountPath": LENT},
        ],
    }


def _sandbox(
    image: Image, profile: Profile, command: Sequence[str], user: int, folders: Mapping[str, str]
) -> Json:
    *python, boot = command
    arguments = [_DOOR, str(_PATIENCE_SECONDS), str(MAX_OPEN_FILES)]
    environment = dict.fromkeys(_SERVICE_VARIABLES, "") | profile.environment
    read_only = [
        {"name": "lent", "mountPath": LENT},
        *({"name": "lent", "mountPath": f"/etc/{f}", "subPath": f} for f in ("hosts", "passwd")),
        # Each VOLUME of an image would otherwise be a writable folder on the node's disk.
        *({"name": "nothing", "mountPath": point} for point in image.volumes or ()),
    ]
    return {
        "name": CONTAINER,
        **_image(pinned(profile.image, image.digest)),
        "command": _literal([*python, runner_source("take_over") + boot, *arguments]),
        "workingDir": WORKSPACE,
        "env": [{"name": name, "value": value} for name, value in environment.items()],
        # Every container gets this file from the node's disk, writable. So it is put out of reach.
        "terminationMessagePath": f"{_SEALED}/log",
        "resources": _resources(profile),
        "securityContext": {
            **_CONFINED,
            "runAsNonRoot": True,
            "runAsUser": user,
            "runAsGroup": GROUP,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            *({"name": name, "mountPath": point} for name, point in folders.items()),
            *(mount | {"readOnly": True} for mount in read_only),
        ],
    }


def _image(name: str) -> Json:
    """Whatever a public registry holds under the names that fumehood builds is a stranger's."""
    return {
        "image": name,
        "imagePullPolicy": "Never" if name.startswith(_BUILT) else "IfNotPresent",
    }


def _resources(profile: Profile) -> Json:
    memory, millicpus = str(profile.memory_bytes), profile.cpus * 1000
    return {
        "limits": {"memory": memory, "cpu": f"{millicpus:.0f}m"},
        "requests": {"memory": memory, "cpu": f"{millicpus * _RESERVED_CPU:.0f}m"},
    }


def _literal(command: Sequence[str]) -> list[str]:
    return [word.replace("$", "$$") for word in command]  # or the node would expand `$(NAME)`
