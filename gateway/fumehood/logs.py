"""The operational log: one JSON object a line. Unlike the audit log, it proves nothing."""

import logging
import os
import queue
import threading
from contextlib import suppress

import structlog

_BACKLOG = 10_000


class _Handler(logging.Handler):
    """Formats and writes in a thread, and drops lines rather than wait for a blocked pipe."""

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._records: queue.Queue[logging.LogRecord | None] = queue.Queue(_BACKLOG)
        self._thread = threading.Thread(target=self._write, args=[descriptor], daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._records.put_nowait(record)

    def close(self) -> None:
        with suppress(queue.Full):
            self._records.put_nowait(None)
        self._thread.join(1)

    def _write(self, descriptor: int) -> None:
        while record := self._records.get():
            with suppress(OSError):
                os.write(descriptor, f"{self.format(record)}\n".encode())


def configure(descriptor: int, level: int) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper("iso", key="time"),
        structlog.processors.format_exc_info,  # plain tracebacks: no local variables
    ]
    handler = _Handler(descriptor)
    handler.formatter = structlog.stdlib.ProcessorFormatter(
        structlog.processors.JSONRenderer(), foreign_pre_chain=shared
    )
    # Libraries say nothing below a warning: at INFO some of them log URLs and headers.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("fumehood").setLevel(level)
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: logging.getLogger("fumehood"),
        cache_logger_on_first_use=True,
    )
