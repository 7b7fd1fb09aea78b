"""The file handling of the two SDKs behind one interface, so that each test holds both to it."""

import io
import json
import os
import subprocess
import tarfile
from pathlib import Path
from typing import NamedTuple

from fumehood_sdk import FumehoodError, download, places, tar, upload


class Packed(NamedTuple):
    members: dict[str, tarfile.TarInfo]
    skipped: list[str]
    source: str

    @classmethod
    def of(cls, content, skipped, source):
        with tarfile.open(fileobj=io.BytesIO(content), encoding="utf-8") as archive:
            members = {member.name: member for member in archive}
            assert len(members) == len(archive.getmembers())
        return cls(members, skipped, source)

    @property
    def files(self):
        return {name for name, member in self.members.items() if not member.isdir()}

    @property
    def folders(self):
        return self.members.keys() - self.files


class Python:
    is_safe = staticmethod(places.is_safe)

    def pack(self, path, *exclude):
        chosen = upload.select([path], exclude)
        return Packed.of(b"".join(tar.pack(chosen.members)), chosen.skipped, chosen.source)

    def save(self, folder, *members, began_ns=None):
        return download.save(io.BytesIO(b"".join(tar.pack(members))), folder, began_ns)


class TypeScript:
    def __init__(self, node: subprocess.Popen, scratch: Path):
        self._node, self._tar = node, scratch / "archive.tar"

    def is_safe(self, name, on_windows):
        return self._ask("isSafe", name, on_windows)

    def pack(self, path, *exclude):
        skipped, source = self._ask("pack", str(path), exclude, str(self._tar))
        return Packed.of(self._tar.read_bytes(), skipped, source)

    def save(self, folder, *members, began_ns=None):
        self._tar.write_bytes(b"".join(tar.pack(members)))
        saved = self._ask("save", str(self._tar), str(folder), began_ns and began_ns // 10**6)
        paths = {name: list(map(Path, saved[name])) for name in ("files", "links", "unchanged")}
        beside = {Path(local): Path(copy) for local, copy in saved["beside"].items()}
        return download.Saved(**paths, beside=beside, skipped=saved["skipped"])

    def _ask(self, action, *given):
        question = {"action": action, "given": given, "env": dict(os.environ)}
        print(json.dumps(question), file=self._node.stdin, flush=True)
        answer = json.loads(self._node.stdout.readline())
        if "result" in answer:
            return answer["result"]
        assert answer["code"] == "invalid_request", answer
        raise FumehoodError(answer["code"], answer["message"])


def make(root, files):
    """Takes names, or contents by name. A name that ends with a slash is a folder."""
    for name in files:
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(os.fsencode(files[name]) if isinstance(files, dict) else b"")
    return root
