"""An upload, packed into a temporary file: it can then be signed, and be sent a second time."""

import tempfile
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import Self

from .http import Content
from .io import READ_SIZE
from .tar import pack
from .upload import Selection


class Archive:
    def __init__(self, selection: Selection) -> None:
        self._file, digest = tempfile.TemporaryFile(), sha256()  # noqa: SIM115
        for chunk in pack(selection.members):
            self._file.write(chunk)
            digest.update(chunk)
        self._size, self._digest = self._file.tell(), digest.hexdigest()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def content(self, progress: Callable[[int], object]) -> Content:
        def chunks() -> Iterator[bytes]:
            self._file.seek(0)
            while chunk := self._file.read(READ_SIZE):
                yield chunk
                progress(len(chunk))

        return Content("application/x-tar", self._size, self._digest, chunks())
