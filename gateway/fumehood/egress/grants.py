"""What one call may reach and use. Grants end with their call."""

from dataclasses import dataclass

from ..tasks.spec import TaskSpec
from ..tools import Tool
from .hosts import Origin, is_listed


@dataclass(frozen=True)
class Grants:
    task_hosts: tuple[str, ...] = ()
    call_hosts: tuple[str, ...] = ()
    plugin_hosts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, task: TaskSpec, tool: Tool, hosts: list[str] | None, secrets: list[str] | None
    ) -> "Grants":
        """A call's own `hosts` and `secrets` narrow the task's. A plugin's join them."""
        if task.sandbox.network_policy == "none":
            return cls()
        task_hosts = tuple(task.sandbox.http_allowlist)
        names = {*(task.secrets if secrets is None else secrets), *tool.secrets}
        call_hosts = task_hosts if hosts is None else tuple(hosts)
        return cls(task_hosts, call_hosts, tool.hosts, tuple(sorted(names)))

    @property
    def hosts(self) -> tuple[str, ...]:
        return self.call_hosts + self.plugin_hosts

    @property
    def summary(self) -> frozenset[str]:
        return frozenset([*self.hosts, *(f"${name}" for name in self.secrets)])

    def lists(self, origin: Origin) -> bool:
        is_the_tasks = is_listed(origin, self.task_hosts) and is_listed(origin, self.call_hosts)
        return is_the_tasks or is_listed(origin, self.plugin_hosts)
