"""A folder as a camera: it gives each picture once, those that are put there later too."""

import hashlib
import os
from pathlib import Path

from fieldglass.arrays import Pixels
from fieldglass.durable import write_durably
from fieldglass.errors import InputError, OutageError
from fieldglass.pictures.files import find_pictures, read_rgb


class FolderCamera:
    """With a `record`, a restart repeats nothing."""

    def __init__(self, folder: Path, record: Path | None = None) -> None:
        self._folder, self._record = folder, record
        self._taken = set(record.read_bytes().split()) if record and record.exists() else set()
        self._offered = b""

    def capture(self) -> Pixels | None:
        """The same picture until `move_on`."""
        try:
            paths = find_pictures([self._folder])
        except InputError as error:
            raise OutageError(str(error)) from None
        for path in paths:
            if (mark := _mark(path)) not in self._taken:
                self._offered = mark
                return read_rgb(path)
        return None

    def move_on(self) -> None:
        if self._offered and self._offered not in self._taken:
            self._taken.add(self._offered)
            if self._record:
                write_durably(self._record, b"\n".join(self._taken))

    def close(self) -> None:
        pass


def _mark(path: Path) -> bytes:
    """A file that was caught half-written gets a new one. It is hashed, as a file's name may be a patient's."""
    about = path.stat()
    identity = b"%b %d %d" % (os.fsencode(path.name), about.st_size, about.st_mtime_ns)
    return hashlib.sha256(identity).hexdigest()[:16].encode()
