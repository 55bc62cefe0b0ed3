"""From the forecaster's steps to fills. When a gap closes, the miss at its end is spread back over it."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.lessons import REVISION_SITUATIONS, is_alone
from fieldglass.readings.records import Kind, records

SPREAD_THE_MISS, INTERPOLATE = np.eye(5, dtype=np.float32)[[0, 4]]
_NEARNESS = 0.8


class Hindsight(NamedTuple):
    """A row for each step that lies in a gap that has closed."""

    rows: Array
    ends: Array
    terms: Array
    situation: Array
    reach: Array
    """As sure near the gap's end as near its start. Alone, it is less sure the more the forecast bends."""


def gap_ends(steps: Array) -> Array:
    """For steps in order of series: the row of the next reading taken, or -1 while none has been."""
    rows = np.arange(len(steps))
    ends = np.minimum.accumulate(np.where(steps["taken"], rows, len(steps) - 1)[::-1])[::-1]
    return np.where(steps["taken"][ends] & (steps["series"][ends] == steps["series"]), ends, -1)


def hindsight(steps: Array, longest: int) -> Hindsight:
    """A gap of more than `longest` steps was given up on, so its end says nothing about its start."""
    ends, estimate, age = gap_ends(steps), steps["estimate"], steps["age"]
    rows = np.flatnonzero(~steps["taken"] & (ends >= 0))
    rows = rows[(age[ends[rows]] - age[rows] == ends[rows] - rows) & (age[ends[rows]] <= longest + 1)]
    ends = ends[rows]
    last, progress, nearness = steps["value"][ends], age[rows] / age[ends], _NEARNESS ** (ends - rows - 1.0)
    misses = last - estimate[ends], last - estimate[ends - 1]
    terms = [miss * progress * weight for miss in misses for weight in (1, nearness)]
    terms.append(steps["base"][rows] + (last - steps["base"][rows]) * progress - estimate[rows])
    firsts, width, alone = (rows - age[rows] + 1).clip(0), steps["below"] + steps["above"], is_alone(steps["situation"])
    mirrored = np.maximum(ends - age[rows], firsts)
    # Neighbours that spoke in any part of a gap make it a far easier one than an outage of the whole site.
    all_alone = alone[firsts] & alone[rows] & alone[ends - 1]
    situation = (age[ends] > 3) + REVISION_SITUATIONS // 2 * all_alone
    reach = np.hypot(np.minimum(width[rows], width[mirrored]) / 2, all_alone * (terms[-1] - terms[0]))
    return Hindsight(rows, ends, np.column_stack(terms), situation, reach)


def live_fills(steps: Array, longest: int) -> Array:
    missed = steps[_is_fillable(steps) & (steps["age"] <= longest)]
    return _fills(missed, missed["estimate"], Kind.FILLED, below=missed["below"], above=missed["above"])


def revised_fills(steps: Array, learnt: Array, longest: int) -> Array:
    """For steps in order of series, and each series' WEIGHTS."""
    seen = hindsight(steps, longest)
    gap, end = steps.take(seen.rows), steps["value"][seen.ends]
    place, is_learnt = (gap["series"], seen.situation), gap["is_learnt"]
    weights = np.where(is_learnt[:, None], learnt["revision"][place], SPREAD_THE_MISS)
    reach = seen.reach * np.where(is_learnt, learnt["revised_reaches"][place], 0.85)
    gap["whole"] &= end % 1 == 0
    gap["never_negative"] &= end >= 0
    gap["lowest"] = np.minimum(gap["lowest"], end)
    gap["highest"] = np.where(np.isinf(gap["highest"]) & (end >= gap["base"]), end, np.maximum(gap["highest"], end))
    values = gap["estimate"] + (weights * seen.terms).sum(axis=1)
    fills = _fills(gap, values, Kind.REVISED, below=reach, above=reach)
    return np.asarray(fills[_is_fillable(gap)])


def _is_fillable(steps: Array) -> Array:
    """Missed, and not before the sensor's first reading."""
    return np.asarray(np.isnan(steps["value"]) & steps["has_base"])


def _fills(steps: Array, values: Array, kind: Kind, below: Array, above: Array) -> Array:
    exact = values.clip(steps["lowest"], steps["highest"])
    values = np.where(steps["whole"], np.rint(exact), exact) + 0.0  # the sum turns -0 into 0
    below, above = np.maximum(below + values - exact, 0), np.maximum(above + exact - values, 0)  # its ends stay put
    below = np.where(steps["never_negative"], np.minimum(below, values), below)
    others = {"note": steps["method"], "period_s": steps["period_s"], "below": below, "above": above}
    return records(steps["series"], steps["time"], values, kind=kind, **others)
