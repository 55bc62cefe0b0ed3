"""What is watched about each sensor to tell its faults, and the ranges that users set."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.filling.columns import Columns

WATCH = np.dtype(
    [
        ("range", "f8", 2),
        ("previous", "f8"),
        ("repeats", "f4"),
        ("usual_repeats", "f4", 2),  # in the middle of its range, and at either end, where many sensors rest
        ("stillness", "f4"),  # the share of repeats among its last few readings, before this run of them
        ("resting", "f8"),
        ("overslept", "f4"),  # how far it has strayed from its daily round in this rest, all told
        ("usual_overslept", "f4"),
        ("leap", "f8"),  # of a reading that waits to be judged
        ("peak", "f8"),
        ("peak_us", "i8"),
        ("recent_miss", "f8"),
        ("lasting_miss", "f8"),
        ("usual_shift", "f8"),
        ("familiar", familiar.FAMILIAR),
    ]
)
WIDEST_RANGE = -1e15, 1e15

SETTLING = 48


def ranges_of(names: Sequence[str], patterns: Mapping[str, tuple[float, float]]) -> Array:
    """The range of the first pattern that each name matches, in any letter case."""

    def matching(name: str) -> Iterator[tuple[float, float]]:
        return (bounds for pattern, bounds in patterns.items() if fnmatchcase(name.casefold(), pattern.casefold()))

    return np.reshape([next(matching(name), WIDEST_RANGE) for name in names], (-1, 2)).clip(*WIDEST_RANGE)


def is_out_of_range(watch: Columns, values: Array) -> Array:
    return np.asarray((values < watch["range"][:, 0]) | (values > watch["range"][:, 1]))
