"""Files and databases that are whole after a crash or a power cut."""

import fcntl
import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fieldglass.errors import SetupError


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Afterwards `path` holds all that was written; after a failure, what it held before."""
    if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
        with path.open("wb") as file:
            yield file
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{secrets.token_hex(8)}")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_durably(path: Path, data: bytes) -> None:
    """Readable by its owner alone, and on disk when this returns."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path, 0o600) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def append_durably(path: Path, data: bytes) -> None:
    if not path.exists():
        write_durably(path, b"")
    with path.open("ab") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def open_database(path: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Opens or creates a database whose format version is the number of `migrations` applied to it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    database = sqlite3.connect(path, timeout=30, check_same_thread=False)
    try:
        [version] = database.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise SetupError(f"{path} was written by a newer Fieldglass; upgrade this one")
        if version == 0:
            database.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        database.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000")
        for number, migration in enumerate(migrations[version:], version + 1):
            database.executescript(f"BEGIN; {migration}; PRAGMA user_version = {number}; COMMIT")
    except BaseException:
        database.close()
        raise
    return database


@contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Keeps a second service out of a data folder."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(f"another Fieldglass is using {folder}; stop it, or choose another data folder") from None
        yield
