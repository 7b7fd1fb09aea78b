"""The workspace that a task begins with: its session's, then its upload, then its `files`."""

import time

from fumehood_sandbox import Entry, normalise

from ..clock import timestamp
from ..errors import GatewayError
from ..store import manifests
from ..store.contents import EMPTY
from .task import Task

_FRESH_SECONDS = 60  # a session's time of use is not worth a wait for the disk more often


def seed_workspace(task: Task) -> None:
    spec, contents = task.spec, task.contents
    if not (spec.session_id or spec.upload or spec.files):
        return
    session = task.services.sessions.get(task.caller.key, spec.session_id or "")
    digest = session.workspace if session else EMPTY
    in_memory = task.services.standby.workspace(task.owner, digest)
    workspace = stored = in_memory or manifests.load(contents, digest)
    if spec.upload and spec.upload != EMPTY:
        if not contents.is_manifest(spec.upload):
            raise GatewayError("not_found", "upload: this key has none with that digest; send it")
        uploaded = manifests.load(contents, spec.upload)
        if workspace.entries:
            workspace = workspace.updated(uploaded.entries)
        else:
            workspace, stored, digest = uploaded, uploaded, spec.upload

    files, now = {}, time.time_ns()
    for name, text in spec.files.items():
        path, data = normalise(name), text.encode()
        old = workspace.entries.get(path)
        if path in files or (old and old.kind == "dir"):
            raise GatewayError("invalid_request", f"files: {path!r} is a folder, or given twice")
        mode = old.mode if old and old.kind == "file" else 0o644
        files[path] = Entry("file", mode, len(data), now, contents.put(data))
    workspace = workspace.updated(files)

    if workspace.room_needed > (room := task.plan.profile.folder_bytes):
        raise GatewayError(
            "too_large",
            f"the workspace needs {(workspace.room_needed >> 20) + 1} MB and gets {room >> 20}, "
            "which is half the memory; ask for more with sandbox.memory_mb (--memory)",
        )
    is_fresh = session and session.used > timestamp(time.time() - _FRESH_SECONDS)
    is_saved = bool(is_fresh and not spec.upload and not spec.files)
    task.adopt(workspace, digest if workspace is stored else None, is_saved)
    if spec.upload or spec.files:
        task.record("task.seeded", workspace=task.workspace_digest, files=len(workspace.entries))
