"""The append-only log. Writers share commits, and wait for the one that covers their record."""

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from . import layout, records, resume, set_aside
from .checkpoint import Checkpoint, Signer
from .errors import LogUnavailableError, VerificationError
from .merkle import leaf_hash
from .receipt import Receipt
from .records import GATEWAY, Actor, Entry, Record
from .tree import TreeFile
from .view import View
from .writer import Batch, Writer

SEGMENT_BYTES = 64 << 20
_RETRY_SECONDS = 0.5


class Log:
    """One process may have a log open, and uses it from one event loop.

    An appended record is never dropped. While the disk refuses, `commit` raises and the records
    wait in memory; callers bound that backlog by calling `require` before they take on new work.
    """

    def __init__(
        self,
        directory: Path,
        signer: Signer,
        before_commit: Callable[[], None] = lambda: None,
        segment_bytes: int = SEGMENT_BYTES,
    ) -> None:
        """`before_commit` runs in the writer's thread, to sync whatever the records refer to."""
        if not layout.exists(directory):
            resume.create(directory, signer)
        note, segments = layout.snapshot(directory)
        self.directory = directory
        self.verifier = signer.verifier
        self.checkpoint = signer.verifier.open(note)
        self.failure: str | None = None
        self._tree = TreeFile(directory / layout.TREE)
        self._frontier = resume.load_frontier(directory, self._tree, self.checkpoint)
        segment = resume.trim(directory, segments, self._tree, self.size)
        self._writer = Writer(directory, signer, self._tree, self.size, segment, segment_bytes)
        self._before_commit = before_commit
        self._thread = ThreadPoolExecutor(1, "audit")
        self._lines: list[bytes] = []
        self._hashes: list[bytes] = []
        self._batch: Batch | None = None
        self._waiters: list[tuple[int, asyncio.Future[None]]] = []
        self._flusher: asyncio.Task[None] | None = None
        self._retry: asyncio.TimerHandle | None = None
        self._pieces: dict[Path, int] = {}

    @property
    def size(self) -> int:
        return self._frontier.size

    async def start(self, **origin: object) -> None:
        """Record what opening the log found. `origin` goes into a new log's first record."""
        if not self.size:
            self.append("log.created", GATEWAY, {"verifier_key": str(self.verifier), **origin})
        self._record_pieces()
        await self.commit()

    def append(self, event: str, actor: Actor, fields: Mapping[str, object]) -> Entry:
        entry = Entry(self.size, records.encode(self.size, event, actor, fields))
        self._lines.append(entry.line)
        self._hashes += self._frontier.append(leaf_hash(entry.line))
        if not self.failure:
            self._start_flusher()
        return entry

    async def commit(self, entry: Entry | None = None) -> None:
        """Wait until a durable checkpoint covers `entry`, or everything appended so far."""
        size = entry.seq + 1 if entry else self.size
        if size > self.checkpoint.size:
            waiter = asyncio.get_running_loop().create_future()
            self._waiters.append((size, waiter))
            self._start_flusher()
            await waiter

    async def require(self) -> None:
        """Raise unless the log is taking records."""
        if self.failure:
            await self.commit()

    async def record(self, event: str, actor: Actor, fields: Mapping[str, object]) -> None:
        """Append one record for a piece of new work, and wait until it is durable."""
        await self.require()
        await self.commit(self.append(event, actor, fields))

    def receipt(self, entry: Entry) -> Receipt:
        return self.view().receipt(entry)

    def view(self) -> View:
        return View(self.checkpoint, self._tree.node)

    def read(self, start: int) -> Iterator[Record]:
        """The durable records from `start` on."""
        lines = layout.read_lines(self.directory, start, self.checkpoint.size)
        for seq, line in enumerate(lines, start):
            if leaf_hash(line) != self._tree.node(0, seq):
                raise VerificationError(f"record {seq} was changed")
            yield json.loads(line)

    async def close(self) -> None:
        with suppress(LogUnavailableError):
            await self.commit()
        if self._flusher:
            await self._flusher
        if self._retry:
            self._retry.cancel()
        self._thread.shutdown()
        self._writer.close()
        self._tree.close()

    def _start_flusher(self) -> None:
        if not self._flusher:
            self._flusher = asyncio.create_task(self._flush())

    async def _flush(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            while self.checkpoint.size < self.size:
                self._batch = self._batch or self._take_batch()
                self.checkpoint = await loop.run_in_executor(self._thread, self._write, self._batch)
                self._batch = self.failure = None
                self._wake()
                self._record_repairs()
        except (OSError, LogUnavailableError) as error:
            self.failure = f"the audit log cannot be written: {error}"
            self._wake()
            if self._retry:
                self._retry.cancel()
            self._retry = loop.call_later(_RETRY_SECONDS, self._start_flusher)
        finally:
            self._flusher = None

    def _take_batch(self) -> Batch:
        lines, hashes = b"\n".join([*self._lines, b""]), b"".join(self._hashes)
        self._lines, self._hashes = [], []
        return Batch(lines, hashes, self.size, self._frontier.root())

    def _write(self, batch: Batch) -> Checkpoint:
        self._before_commit()
        return self._writer.commit(batch)

    def _wake(self) -> None:
        waiters, self._waiters = self._waiters, []
        for size, waiter in waiters:
            if waiter.cancelled():
                continue
            if size <= self.checkpoint.size:
                waiter.set_result(None)
            elif self.failure:
                waiter.set_exception(LogUnavailableError(self.failure))
            else:
                self._waiters.append((size, waiter))

    def _record_repairs(self) -> None:
        for piece in [piece for piece, seq in self._pieces.items() if seq < self.checkpoint.size]:
            del self._pieces[piece]
            with suppress(OSError):  # at worst it is recorded once more
                set_aside.mark_recorded(piece)
        while self._writer.repairs:
            self.append("log.repaired", GATEWAY, {"cause": self._writer.repairs.pop(0)})
            self._record_pieces()

    def _record_pieces(self) -> None:
        for piece in set_aside.unrecorded(self.directory):
            if piece not in self._pieces:
                entry = self.append("log.set_aside", GATEWAY, set_aside.describe(piece))
                self._pieces[piece] = entry.seq
