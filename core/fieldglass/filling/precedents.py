"""How often each sensor has done the like before. What it does every week is no fault, however odd it looks."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.columns import Columns

KINDS = PEAK, RUN, REST = range(3)
"""A lone reading that stands out; and a run of repeats, in the midst of the range or at an end of it."""

_SIZES = np.array([[2], [5], [5]]) * 1.2 ** np.arange(20)  # in spreads, and in readings
PRECEDENTS = np.dtype([("counts", "f4", _SIZES.shape), ("readings", "f4")])
_MEMORY, _BENEFIT_OF_THE_DOUBT, _COMMONPLACE = 12_000, 0.5, 0.1


def age(precedents: Columns, spoke: Array) -> None:
    precedents["readings"] += spoke
    if len(old := np.flatnonzero(precedents["readings"] > _MEMORY)):
        precedents["counts"][old] /= 2
        precedents["readings"][old] /= 2


def rates_of(precedents: Columns, kind: int, sizes: Array, counts: Array) -> Array:
    """Per reading, of events of at least these sizes. Each event that `counts` is then a precedent itself."""
    rates, known = np.full(len(sizes), _COMMONPLACE, np.float32), precedents["counts"][:, kind]
    if len(who := np.flatnonzero(sizes >= _SIZES[kind, 0])):
        reached = _SIZES[kind].searchsorted(sizes[who], "right")
        rates[who] = (known[who, reached - 1] + _BENEFIT_OF_THE_DOUBT) / (precedents["readings"][who] + 1)
        if (new := counts[who]).any():
            known[who[new]] += np.arange(known.shape[1]) < reached[new, None]
    return rates
