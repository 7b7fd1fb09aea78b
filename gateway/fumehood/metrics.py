"""Prometheus metrics. They follow the records of tasks, so every interface counts alike."""

from collections.abc import Mapping
from typing import Any

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from .services import Services
from .tasks.service import TaskService

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)


class Metrics:
    """No label is a caller's own text, which could make any number of series."""

    media_type = CONTENT_TYPE_LATEST

    def __init__(self, services: Services, tasks: TaskService) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, label: str) -> Counter:
            return Counter(f"fumehood_{name}", meaning, [label], registry=registry)

        def seconds(name: str, meaning: str, *labels: str) -> Histogram:
            name = f"fumehood_{name}_seconds"
            return Histogram(name, meaning, labels, registry=registry, buckets=_SECONDS)

        self._decisions = counter("decisions", "Calls that were decided", "decision")
        self._requests = counter("proxied_requests", "Requests that were decided", "decision")
        self._calls = seconds("call", "From a call's decision to its end", "tool", "status")
        self._tasks = seconds("task", "From a task's start to its end", "status")
        gauges = {
            "pool_waiting": ("Containers that are ready", lambda: services.pool.waiting),
            "queue_running": ("Calls that have their turn", lambda: services.queue.running),
            "queue_waiting": ("Calls that wait for a turn", lambda: services.queue.waiting),
            "tasks_under_way": ("Tasks that have not ended", lambda: tasks.under_way),
            "model_requests": ("Requests in flight", lambda: services.models.in_flight),
            "log_records": ("Records under the checkpoint", lambda: services.log.checkpoint.size),
        }
        for name, (meaning, read) in gauges.items():
            Gauge(f"fumehood_{name}", meaning, registry=registry).set_function(read)
        services.observers.append(self._observe)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def _observe(self, event: str, fields: Mapping[str, Any]) -> None:
        if event == "call.decided":
            self._decisions.labels(fields["decision"]).inc()
        elif event == "request.decided":
            self._requests.labels(fields["decision"]).inc()
        elif event == "call.finished":
            self._calls.labels(fields["tool"], fields["status"]).observe(
                fields["duration_ms"] / 1e3
            )
        elif event == "task.finished":
            self._tasks.labels(fields["status"]).observe(fields["duration_ms"] / 1e3)
