"""What the forecaster says about one sensor at one step."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.readings.records import joined

STEP = np.dtype(
    [
        ("time", "i8"),
        ("value", "f8"),  # NaN if no reading came
        ("base", "f8"),  # the last value believed before this step
        ("estimate", "f8"),
        ("lowest", "f8"),  # what would make sense; a counter has no highest
        ("highest", "f8"),
        ("below", "f4"),
        ("above", "f4"),
        ("period_s", "f4"),
        ("series", "u4"),
        ("age", "i4"),
        ("taken", "?"),  # a reading came, and was believed
        ("whole", "?"),  # the sensor has only ever read whole numbers
        ("never_negative", "?"),
        ("has_base", "?"),
        ("is_learnt", "?"),
        ("situation", "u1"),
        ("method", "u1"),
    ],
    align=True,
)


def eventful(steps: Array) -> Array:
    """Those that a fill can come of."""
    return steps.compress(~steps["taken"] | (steps["age"] > 1))


def in_series_order(parts: list[Array]) -> Array:
    steps = joined(parts, STEP)
    return steps.take(np.argsort(steps["series"], kind="stable"))
