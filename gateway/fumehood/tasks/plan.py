"""A task's requests, held against the operator's ceilings and completed with the defaults."""

from dataclasses import dataclass

from fumehood_sandbox import Profile

from ..errors import GatewayError
from ..rules import Rules
from ..settings import Settings, Timeouts
from ..text import nearest
from ..tools import BUILT_IN_TOOLS
from ..workspaces.artifacts import check_patterns
from .spec import SandboxSpec, TaskSpec

_BUILT_IN = {tool.name for tool in BUILT_IN_TOOLS}


@dataclass(frozen=True, slots=True)
class Plan:
    tools: list[str]
    profile: Profile
    timeouts: Timeouts


def make_plan(spec: TaskSpec, settings: Settings, rules: Rules) -> Plan:
    tools = settings.tasks.default_tools if spec.tools is None else spec.tools
    for name in spec.tools or ():
        if name in _BUILT_IN:
            continue
        if name not in (snapshot := rules.current()).tools and not snapshot.problems:
            raise _invalid(f"tools: there is no tool {name}{nearest(name, snapshot.tools)}")
    check_patterns(spec.artifacts)
    asked = {name: value for name, value in spec.timeouts if value}
    for name, value in asked.items():
        _check_ceiling(f"timeouts.{name}", value, "timeout_ms", settings.limits.timeout_ms)
    timeouts = settings.timeouts.model_copy(update=asked) if asked else settings.timeouts
    return Plan(list(dict.fromkeys(tools)), profile_for(spec.sandbox, settings), timeouts)


def profile_for(asked: SandboxSpec, settings: Settings) -> Profile:
    images, limits = settings.sandbox.images, settings.limits
    if asked.image not in images:
        raise _invalid(
            f"sandbox.image: {asked.image} is not among the gateway's images "
            f"({', '.join(images)}); an admin adds one with "
            "`fumehood config set sandbox.images.NAME IMAGE`"
        )
    _check_ceiling("sandbox.memory_mb", asked.memory_mb or 0, "memory_mb", limits.memory_mb)
    _check_ceiling("sandbox.cpus", asked.cpus or 0, "cpus", limits.cpus)
    return Profile(
        images[asked.image],
        asked.memory_mb or min(settings.sandbox.memory_mb, limits.memory_mb),
        round(asked.cpus or min(settings.sandbox.cpus, limits.cpus), 2),
    )


def _check_ceiling(field: str, value: float, limit: str, ceiling: float) -> None:
    if value > ceiling:
        raise _invalid(f"{field}: at most {ceiling} may be asked for, as limits.{limit} says")


def _invalid(message: str) -> GatewayError:
    return GatewayError("invalid_request", message)
