"""Finds pictures by the names that label tables and annotations call them."""

import unicodedata
from pathlib import Path

from fieldglass.pictures.files import SUFFIXES


class Catalogue:
    """The files in or below a folder, without hidden ones and those in hidden folders."""

    def __init__(self, folder: Path) -> None:
        self.files: list[Path] = []
        self._pictures: dict[str, list[Path]] = {}
        for path in sorted(folder.rglob("*")):
            relative = path.relative_to(folder)
            if any(part.startswith(".") for part in relative.parts):
                continue
            self.files.append(path)
            if path.suffix.lower() in SUFFIXES:
                for name in {_folded(path.stem), _folded(path.name), _folded(str(relative))}:
                    self._pictures.setdefault(name, []).append(path)

    def pictures_named(self, name: str) -> list[Path]:
        """`name` is a stem, a file's name, or its path from the folder."""
        return self._pictures.get(_folded(name), [])


def _folded(name: str) -> str:
    """macOS stores accents apart from their letters, and Windows ignores case and writes backslashes."""
    return unicodedata.normalize("NFKC", name).casefold().replace("\\", "/").removeprefix("./")
