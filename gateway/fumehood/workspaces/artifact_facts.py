"""What a client needs to know of each artifact, to tell whether it may replace a local file."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing

from fumehood_sandbox import Entry

from ..store import manifests
from ..store.contents import Contents
from ..store.database import Database
from ..store.tasks import TaskRow, TaskTable
from .artifacts import is_named, matcher
from .uploads import UNNAMED

_MOST_EARLIER_TASKS = 16


def facts_of(database: Database, row: TaskRow, artifacts: Mapping[str, Entry]) -> dict[str, str]:
    """As JSON, by path. It reads stored workspaces, so it is called from a thread."""
    with closing(database.reader()) as reader:
        tasks = TaskTable(database, reader).earlier_with_artifacts(row, _MOST_EARLIER_TASKS)
        earlier = _versions_offered(Contents(database, row.key, reader), tasks, artifacts)
    names = is_named(row.artifacts)
    return {
        path: json.dumps(
            {
                "named": names(path),
                "changed": _is_changed(entry),
                "source": None if entry.source in ("", UNNAMED) else entry.source,
                "uploaded": (entry.uploaded or entry.digest) if entry.source else None,
                "earlier": sorted(earlier.get(path, ())),
            }
        )
        for path, entry in artifacts.items()
        if entry.kind != "dir"
    }


def _is_changed(entry: Entry) -> bool:
    return bool(entry.uploaded or not entry.source)


def _versions_offered(
    contents: Contents, tasks: Iterable[TaskRow], artifacts: Mapping[str, Entry]
) -> Mapping[str, set[str]]:
    """Of each path, the versions that those tasks offered as replacements for a local file."""
    versions, pages_read = defaultdict(set), set()
    for task in tasks:
        if not task.workspace or not contents.is_manifest(task.workspace):
            continue  # it is past its retention, or empty
        matches, names = matcher(task.artifacts), is_named(task.artifacts)
        for page in manifests.page_digests(contents.get, task.workspace):
            if (page, *task.artifacts) in pages_read:
                continue
            pages_read.add((page, *task.artifacts))
            for path, entry in manifests.entries(contents.get(page)):
                may_replace = matches if entry.source else names
                if path in artifacts and _is_changed(entry) and may_replace(path):
                    versions[path].add(entry.digest)
    return versions
