"""What the engine says about one sensor at one step."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.readings.records import Fault, joined

STEP = np.dtype(
    [
        ("time", "i8"),
        ("value", "f8"),  # NaN if no reading came
        ("base", "f8"),  # the last value believed before this step
        ("estimate", "f8"),
        ("lowest", "f8"),  # what would make sense; a counter has no highest
        ("highest", "f8"),
        ("earlier", "f8"),  # the reading before, if this one shows that it had a fault
        ("earlier_us", "i8"),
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
        ("fault", "u1"),
        ("earlier_fault", "u1"),
        ("situation", "u1"),
        ("method", "u1"),
    ],
    align=True,
)


def eventful(steps: Array) -> Array:
    """Those that a fill or a flag can come of."""
    return steps.compress(~steps["taken"] | (steps["age"] > 1) | (steps["earlier_fault"] != Fault.NONE))


def in_series_order(parts: list[Array]) -> Array:
    steps = joined(parts, STEP)
    return steps.take(np.argsort(steps["series"], kind="stable"))
