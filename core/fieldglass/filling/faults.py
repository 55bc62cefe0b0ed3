"""The ranges that users set, outside which a reading is a fault."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from fieldglass.arrays import Array

WIDEST_RANGE = -1e15, 1e15


def ranges_of(names: Sequence[str], patterns: Mapping[str, tuple[float, float]]) -> Array:
    """The range of the first pattern that each name matches, in any letter case."""

    def matching(name: str) -> Iterator[tuple[float, float]]:
        return (bounds for pattern, bounds in patterns.items() if fnmatchcase(name.casefold(), pattern.casefold()))

    return np.reshape([next(matching(name), WIDEST_RANGE) for name in names], (-1, 2)).clip(*WIDEST_RANGE)


def is_out_of_range(ranges: Array, values: Array) -> Array:
    return np.asarray((values < ranges[:, 0]) | (values > ranges[:, 1]))
