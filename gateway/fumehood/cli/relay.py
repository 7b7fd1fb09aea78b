"""Passes a task's output on: filtered to a terminal, and byte for byte to anything else."""

import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from fumehood_sdk import Event

    from .terminal import Filter


class Relay:
    """What the set-up prints goes to stderr, so that stdout is the command's own."""

    def __init__(self, main_call: str) -> None:
        self._main_call = main_call
        self._filters: dict[tuple[str, TextIO], Filter] = {}

    def add(self, event: "Event") -> None:
        if event.type == "tool_output":
            self._pass_on(event)
        elif event.type in ("tool_result", "error"):
            self.close()

    def close(self) -> None:
        """Ends the output of a call."""
        while self._filters:
            (_, terminal), filter = self._filters.popitem()
            print(filter.end(), end="", file=terminal, flush=True)

    def _pass_on(self, event: "Event") -> None:
        source = event.data["stream"]
        is_stdout = (event.data["id"], source) == (self._main_call, "stdout")
        target = sys.stdout if is_stdout else sys.stderr
        if target.isatty():
            from .terminal import Filter

            # As text, in the terminal's encoding: a byte that is not UTF-8 could be a C1 control.
            filter = self._filters.setdefault((source, target), Filter())
            target.write(filter.feed(event.data["text"]))
        else:
            target.buffer.write(event.output)
        target.flush()
