"""An upload, packed into a temporary file: it can then be signed, and be sent a second time."""

import os
import tempfile
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Self

from .http import Content
from .io import READ_SIZE
from .tar import pack
from .upload import Selection, select


class Archive:
    def __init__(self, files: str | os.PathLike[str] | Selection) -> None:
        selection = files if isinstance(files, Selection) else select([Path(files)])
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
