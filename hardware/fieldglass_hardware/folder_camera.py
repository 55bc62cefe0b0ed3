"""A folder as a camera: it gives each picture once, those that are put there later too."""

import hashlib
import os
from collections import deque
from pathlib import Path

from fieldglass.arrays import Pixels
from fieldglass.durable import append_durably
from fieldglass.errors import InputError, OutageError
from fieldglass.pictures.files import find_pictures, read_rgb


class FolderCamera:
    """With a `record`, a restart repeats nothing."""

    def __init__(self, folder: Path, record: Path | None = None) -> None:
        self._folder, self._record = folder, record
        self._taken = set(record.read_bytes().split()) if record and record.exists() else set()
        self._listed, self._offered = deque[Path](), b""

    def capture(self) -> Pixels | None:
        """The same picture until `move_on`. The folder is listed again only once the last listing is used up."""
        if not self._listed:
            try:
                self._listed += find_pictures([self._folder])
            except InputError as error:
                raise OutageError(str(error)) from None
        while self._listed:
            if (path := self._listed[0]).exists() and (mark := _mark(path)) not in self._taken:
                self._offered = mark
                return read_rgb(path)
            self._listed.popleft()
        return None

    def move_on(self) -> None:
        if self._offered and self._offered not in self._taken:
            if self._record:
                append_durably(self._record, b"\n" + self._offered)  # the break comes first, as a write may be torn
            self._taken.add(self._offered)

    def close(self) -> None:
        pass


def _mark(path: Path) -> bytes:
    """A file that was caught half-written gets a new one. It is hashed, as a file's name may be a patient's."""
    about = path.stat()
    identity = b"%b %d %d" % (os.fsencode(path.name), about.st_size, about.st_mtime_ns)
    return hashlib.sha256(identity).hexdigest()[:16].encode()
