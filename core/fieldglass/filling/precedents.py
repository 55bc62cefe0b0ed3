"""How often each sensor has done the like before. What it does every week is no fault, however odd it looks."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.columns import Columns

# A lone reading's peak, in spreads; and a run of repeats in the midst of the range, and at an end of it, in readings.
_SIZES = np.array([[2], [5], [5]]) * 1.2 ** np.arange(20)
PRECEDENTS = np.dtype([("counts", "f4", _SIZES.shape), ("readings", "f4")])
_MEMORY, _LONG_RECORD, _BENEFIT_OF_THE_DOUBT, _COMMONPLACE = 12_000, 500, 0.5, 0.1


def rates_of(precedents: Columns, sizes: Array, are_over: Array) -> Array:
    """Per reading, of events of at least these sizes, as (kind, sensor). Those that are over become precedents."""
    kinds, who = (sizes >= _SIZES[:, :1]).nonzero()
    reached, known = sizes[kinds, who, None] >= _SIZES[kinds], precedents["counts"][who, kinds]
    precedents["counts"][who, kinds] = known + (reached & are_over[kinds, who, None])
    rates, alike = np.full(sizes.shape, _COMMONPLACE, np.float32), known[np.arange(len(who)), reached.sum(axis=1) - 1]
    rates[kinds, who] = (alike + _BENEFIT_OF_THE_DOUBT) / (precedents["readings"][who] + 1)
    return rates


def never_held_still(precedents: Columns, who: Array) -> Array:
    """In a record long enough to tell."""
    return np.asarray((precedents["readings"][who] > _LONG_RECORD) & ~precedents["counts"][who, 1:, 0].any(axis=1))


def age(precedents: Columns, spoke: Array) -> None:
    precedents["readings"] += spoke
    if len(old := (precedents["readings"] > _MEMORY).nonzero()[0]):
        precedents["counts"][old] /= 2
        precedents["readings"][old] /= 2
