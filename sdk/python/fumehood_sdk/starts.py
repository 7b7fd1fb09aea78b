"""When this client's tasks began. A local file that is newer than that is the user's own work."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .errors import FumehoodError, Json

_MOST_TASKS = 10_000


class Starts:
    """By this machine's clock, which stamps its files, and which may not be the gateway's."""

    def __init__(self) -> None:
        self._by_task: OrderedDict[str, int] = OrderedDict()

    def of(self, task_id: str) -> int | None:
        return self._by_task.get(task_id)

    @contextmanager
    def timing(self) -> Iterator[Callable[[Json], Json]]:
        """Gives a function to pass the gateway's answers through, as one has the task's id."""
        began_ns = time.time_ns()

        def note(answer: Json) -> Json:
            if "task_id" in answer:
                self._by_task.setdefault(answer["task_id"], began_ns)
                if len(self._by_task) > _MOST_TASKS:
                    self._by_task.popitem(last=False)
            return answer

        try:
            yield note
        except FumehoodError as error:
            note(error.body)
            raise
