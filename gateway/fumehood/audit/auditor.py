"""Search, proofs and exports. Each takes the role `auditor`."""

from base64 import b64encode
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from fumehood_audit import Entry, Log, Receipt, Record, View, bundle
from fumehood_audit.exports import ocsf, spreadsheet
from fumehood_audit.query import Query
from fumehood_audit.tallies import Tallies

from ..errors import GatewayError
from ..identity import Caller
from ..screening import MASK, Screen
from .filters import Filters
from .reader import Reader
from .timeline import illustrate

_Seq = Annotated[NonNegativeInt, Field(lt=1 << 62)]


class Search(Filters):
    """Newest first; or with `start`, oldest first from that record on."""

    before: _Seq | None = None
    start: _Seq | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


class Export(Filters):
    format: Literal["jsonl", "ocsf", "csv", "bundle"] = "jsonl"
    extends: Annotated[list[PositiveInt], Field(max_length=32)] = []
    """For a bundle: sizes of earlier checkpoints, from which it is to carry a proof."""


class Auditor:
    def __init__(self, log: Log, reader: Reader, screen: Screen) -> None:
        self._log = log
        self._screen = screen
        self._reader = reader

    async def search(self, caller: Caller, search: Search) -> dict[str, Any]:
        """`next` continues the search: it is the next `before`, or the next `start`."""
        view = self._view(caller)
        end, is_forward = view.checkpoint.size, search.start is not None
        end = end if search.before is None else min(end, search.before)
        found = await self._reader.find(
            view, search.query(), search.start or 0, end, search.limit, not is_forward
        )
        following: int | None
        if len(found) == search.limit:
            following = found[-1].seq + is_forward
        else:
            following = max(end, search.start or 0) if is_forward else None
        records = [entry.parse() for entry in found]
        return {"records": records, "next": following, "size": view.checkpoint.size}

    async def tally(self, caller: Caller, step: int, buckets: range) -> tuple[Tallies, bool]:
        return await self._reader.tally(self._view(caller), step, buckets)

    async def receipt(self, caller: Caller, seq: int) -> Receipt:
        view = self._view(caller)
        if not 0 <= seq < view.checkpoint.size:
            raise GatewayError("not_found", f"the log has {view.checkpoint.size} records")
        return view.receipt((await self._reader.find(view, Query(), seq, seq + 1, 1))[0])

    def consistency(self, caller: Caller, old_size: int) -> dict[str, object]:
        view = self._view(caller, [old_size])
        proof = [b64encode(node).decode() for node in view.consistency(old_size)]
        return {"old_size": old_size, "checkpoint": view.checkpoint.note, "proof": proof}

    async def timeline(self, caller: Caller, task_id: str) -> AsyncIterator[Record]:
        view, query = self._view(caller), Query([("task", task_id)])
        if not await self._reader.find(view, query, 0, view.checkpoint.size, 1):
            raise GatewayError("not_found", "the log has no such task")
        await self._log.record("audit.viewed", caller.actor, {"task": task_id})

        async def records() -> AsyncIterator[Record]:
            async for page in self._reader.pages(view, query):
                for entry in page:
                    yield await self._reader.in_thread(partial(self._illustrate, entry))

        return records()

    async def export(self, caller: Caller, export: Export) -> AsyncIterator[bytes]:
        view, query = self._view(caller, export.extends), export.query()
        filters = {  # whoever traces a leak searches for the value
            name: MASK if await self._screen.find(value) else value
            for name, value in export.given().items()
        }
        fields = {"format": export.format, "filters": filters, "size": view.checkpoint.size}
        await self._log.record("audit.exported", caller.actor, fields)
        formats: dict[str, Callable[[Entry], bytes]] = {
            "jsonl": lambda entry: entry.line + b"\n",
            "ocsf": ocsf.line,
            "csv": spreadsheet.row,
            "bundle": partial(bundle.record, view),
        }

        def render(page: list[Entry]) -> bytes:
            return b"".join(map(formats[export.format], page))

        async def chunks() -> AsyncIterator[bytes]:
            count = 0
            if export.format == "csv":
                yield spreadsheet.header()
            if export.format == "bundle":
                yield bundle.header(view, self._log.verifier, export.extends)
            async for page in self._reader.pages(view, query):
                count += len(page)
                yield await self._reader.in_thread(partial(render, page))
            if export.format == "bundle":
                yield bundle.footer(count)

        return chunks()

    def _illustrate(self, entry: Entry) -> Record:
        return illustrate(self._reader.evidence(entry.parse()))

    def _view(self, caller: Caller, old_sizes: Sequence[int] = ()) -> View:
        caller.require("auditor")
        view = self._log.view()
        if not all(0 < size <= view.checkpoint.size for size in old_sizes):
            message = f"an earlier checkpoint covers from 1 to {view.checkpoint.size} records"
            raise GatewayError("invalid_request", message)
        return view
