"""The workspace that a task begins with: its session's, then its uploads, then its `files`."""

import time

from fumehood_sandbox import Entry, Workspace, check_count, normalise

from ..clock import timestamp
from ..errors import GatewayError
from ..store import manifests
from ..store.contents import EMPTY, Contents
from ..workspaces.uploads import UNNAMED, Upload, lay_over
from .task import Task

_FRESH_SECONDS = 60  # a session's time of use is not worth a wait for the disk more often


def seed_workspace(task: Task) -> None:
    spec, contents = task.spec, task.contents
    if not (spec.session_id or spec.upload or spec.files):
        return
    session = task.services.sessions.get(task.caller.key, spec.session_id or "")
    digest = session.workspace if session else EMPTY
    in_memory = task.services.standby.workspace(task.owner, digest)
    stored = in_memory or manifests.load(contents, digest)
    uploads = _load_uploads(contents, spec.uploads)
    workspace, removed = lay_over(stored, list(uploads.values()))
    for name, upload in uploads.items():
        if workspace is upload.workspace:
            stored, digest = workspace, name
    workspace = workspace.updated(_store_files(contents, spec.files, workspace))
    _check_room(workspace, task.plan.profile.folder_bytes)

    is_fresh = session and session.used > timestamp(time.time() - _FRESH_SECONDS)
    is_saved = bool(is_fresh and not spec.upload and not spec.files)
    task.adopt(workspace, digest if workspace is stored else None, is_saved)
    if spec.upload or spec.files:
        counts = {"files": len(workspace.entries), "removed": removed}
        task.record("task.seeded", workspace=task.workspace_digest, **counts)


def _load_uploads(contents: Contents, digests: list[str]) -> dict[str, Upload]:
    """In the order in which they are laid. Of one that is named twice, the later place counts."""
    uploads, count = {}, 0
    for digest in reversed(dict.fromkeys(reversed(digests))):
        if digest != EMPTY and not contents.is_manifest(digest):
            raise GatewayError("not_found", "upload: this key has none with that digest; send it")
        workspace = manifests.load(contents, digest)
        check_count(count := count + len(workspace.entries))
        uploads[digest] = Upload(workspace, manifests.source_of(contents, digest))
    return uploads


def _store_files(
    contents: Contents, texts: dict[str, str], workspace: Workspace
) -> dict[str, Entry]:
    files, now = {}, time.time_ns()
    for name, text in texts.items():
        path, data = normalise(name), text.encode()
        old = workspace.entries.get(path)
        if path in files or (old and old.kind == "dir"):
            raise GatewayError("invalid_request", f"files: {path!r} is a folder, or given twice")
        mode = old.mode if old and old.kind == "file" else 0o644
        files[path] = Entry("file", mode, len(data), now, contents.put(data), UNNAMED)
    return files


def _check_room(workspace: Workspace, room: int) -> None:
    if workspace.room_needed <= room:
        return
    outside_home = workspace.without_home.room_needed
    needs = {"the workspace": outside_home, "HOME": workspace.room_needed - outside_home}
    for folder, needed in needs.items():
        if needed > room:
            raise GatewayError(
                "too_large",
                f"{folder} needs {(needed >> 20) + 1} MB and gets {room >> 20}, which is half the "
                "memory; ask for more with sandbox.memory_mb (--memory)",
            )
