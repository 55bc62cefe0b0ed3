"""Carves validation out of training pictures, before any augmentation."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from fieldglass.errors import InputError

Example = TypeVar("Example")

_HELD_OUT_SHARE = 0.12
_FEWEST = 8


def split(examples: Sequence[Example], path_of: Callable[[Example], Path]) -> tuple[list[Example], list[Example]]:
    """Training and validation, by a hash of each file's name, so that every run holds out the same pictures."""
    if len(examples) < _FEWEST:
        raise InputError(f"{len(examples)} pictures are too few to train and validate on; give at least {_FEWEST}")
    ordered = sorted(examples, key=lambda example: zlib.crc32(path_of(example).name.encode()))
    held_out = max(round(len(ordered) * _HELD_OUT_SHARE), 2)
    return ordered[held_out:], ordered[:held_out]
