"""Puts faults into sound readings, and true shifts and episodes, which are none."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.judge import DRIFT, HAD_DRIFTED, LEAP, SPIKE, STUCK, VERDICTS, WAS_STUCK
from fieldglass.filling.symptoms import peak_of
from fieldglass_training.wear import log_uniform

UNSURE = -1
_UNNOTICEABLE, _STRIKING_RUN, _HABITUAL = 0.2, 20, 0.08
_GLARING, _RARE = 25, 0.002


def afflict(rng: np.random.Generator, values: Array, slack: float) -> Array:
    """Changes one sensor's values in place, and returns what to find as (time, verdict): 1, 0 or UNSURE.

    `slack` is how far it usually strays from what its neighbours imply.
    """
    truths, deviation = np.zeros((len(values), len(VERDICTS)), np.int8), float(np.nanstd(values))
    frozen = _looks_frozen(values)
    truths[frozen, STUCK] = truths[np.roll(frozen, 1), WAS_STUCK] = UNSURE
    glitches = _looks_like_a_glitch(values, deviation)
    truths[glitches, LEAP] = truths[np.roll(glitches, 1), SPIKE] = UNSURE
    if rng.random() < 0.35:
        start = int(rng.integers(50, len(values)))
        size = log_uniform(rng, 2, 8) if rng.random() < 0.8 else log_uniform(rng, 8, 1e3)
        stop = start + int(log_uniform(rng, 3, 300)) if rng.random() < 0.3 else None
        values[start:stop] += rng.choice((-1, 1)) * size * deviation
    if rng.random() < 0.15:
        _add_episodes(rng, values, deviation)
    spacing = log_uniform(rng, 250, 900)
    start = 50 + int(rng.integers(len(values)) if rng.random() < 0.6 else spacing * rng.random() ** 2)
    while start < len(values) - 2:
        ailment = (_spike, _freeze, _drift, _outburst)[rng.choice(4, p=(0.31, 0.31, 0.31, 0.07))]
        start += ailment(rng, values[start:], truths[start:], rng.choice((-1, 1)) * deviation, slack)
        start += int(rng.uniform(0.1, 1.6) * spacing)
    truths[np.isnan(values)] = UNSURE
    return truths


def _add_episodes(rng: np.random.Generator, values: Array, deviation: float) -> None:
    """What a shower or an open window does to one room: it comes on quickly, and fades."""
    size, fading = rng.choice((-1, 1)) * log_uniform(rng, 0.7, 4) * deviation, log_uniform(rng, 4, 60)
    for start in rng.integers(len(values), size=int(len(values) / log_uniform(rng, 150, 2500))):
        rise, since = log_uniform(rng, 2, 14), np.arange(len(span := values[start : start + 400]))
        rising, faded = -np.expm1(-2 * since / rise), np.exp((rise - since).clip(max=0) / fading)
        span += size * log_uniform(rng, 0.3, 1.5) * rising * faded


def _spike(rng: np.random.Generator, values: Array, truths: Array, deviation: float, slack: float) -> int:
    kind, later = rng.random(), np.flatnonzero(np.isfinite(values[:100]))
    if len(later) < 2 or later[0] or not deviation:
        return 0
    size = log_uniform(rng, 9, 1e4) if kind < 0.07 else rng.uniform(3.5, 9)
    if kind > 0.85:  # a smooth sensor shows far smaller ones
        size = np.clip(log_uniform(rng, 30, 100) * np.abs(np.diff(values[later])).mean() / abs(deviation), 0.7, size)
    values[0] += size * deviation
    truths[0, LEAP] = truths[later[1], SPIKE] = 1
    return int(later[1])


def _outburst(rng: np.random.Generator, values: Array, truths: Array, deviation: float, slack: float) -> int:
    """A loose wire: for a few readings, one error code, or else wild numbers."""
    is_code, later = rng.random() < 0.7, np.flatnonzero(np.isfinite(values[:100]))
    length = int(log_uniform(rng, 2, 20)) if is_code else int(rng.integers(2, 4))
    if len(later) <= length or not deviation:
        return 0
    wild, next_ones, size = later[:length], later[1 : length + 1], log_uniform(rng, 10, 1e3) * deviation
    values[wild] = values[wild[0]] + size * (1 if is_code else rng.uniform(0.8, 3, length))
    truths[wild[0], LEAP] = 1
    if is_code:
        truths[wild[1:], STUCK] = truths[next_ones, WAS_STUCK] = 1
    else:
        truths[wild, LEAP] = truths[next_ones, SPIKE] = 1
    return int(next_ones[-1])


def _freeze(rng: np.random.Generator, values: Array, truths: Array, deviation: float, slack: float) -> int:
    length = int(log_uniform(rng, 20, 70) if rng.random() < 0.93 else log_uniform(rng, 70, 700))
    span = values[:length]
    if np.isnan(span[0]):
        return 0
    has_shown = np.maximum.accumulate(np.abs(span - span[0]) > 0)
    truths[: len(span), STUCK] = np.where(span != span[0], 1, UNSURE * has_shown * (span[0] != np.nanmin(values)))
    leap = (rng.random() < 0.12) * log_uniform(rng, 2, 40) * deviation  # a dead probe reads a rail
    span[span == span] = span[0] + leap
    if leap:
        truths[: len(span), STUCK], truths[0] = 1, UNSURE
    _mark_its_end(values, truths[:, WAS_STUCK], length, int(bool(leap) or has_shown[-1]))
    return length


def _drift(rng: np.random.Generator, values: Array, truths: Array, deviation: float, slack: float) -> int:
    if not deviation:
        return 0
    size = rng.uniform(2.7, 5.5) if rng.random() < 0.93 else log_uniform(rng, 5.5, 15)
    length = int(log_uniform(rng, 20, 70))
    if rng.random() < 0.3 and (plain := max(log_uniform(rng, 20, 100) * slack / abs(deviation), 0.3)) < size:
        size, length = plain, int(log_uniform(rng, 20, 150))  # close neighbours show a smaller one, and a slower
    stays = int(log_uniform(rng, 5, 500)) * (rng.random() < 0.15)
    progress = np.minimum(np.arange(1, length + stays + 1) / length, 1)[: len(values)]
    values[: len(progress)] += size * deviation * progress ** log_uniform(rng, 0.75, 1.3)
    truths[: min(len(progress), length + 30), DRIFT] = UNSURE
    truths[int(_UNNOTICEABLE * length) : length, DRIFT] = 1
    _mark_its_end(values, truths[:, HAD_DRIFTED], len(progress), UNSURE if stays else 1)
    return len(progress)


def _mark_its_end(values: Array, hindsight: Array, length: int, truth: int) -> None:
    """Hindsight is asked of the first reading after a fault."""
    hindsight[:length] = UNSURE * bool(truth)
    hindsight[length + np.flatnonzero(np.isfinite(values[length : length + 100]))[:1]] = truth


def _looks_like_a_glitch(values: Array, deviation: float) -> Array:
    """Real series have spikes of their own: rare lone peaks, far beyond the sensor's usual steps."""
    usual_step = np.abs(np.nan_to_num(np.diff(values))).mean()
    peaks = np.pad(peak_of(values[:-2], values[1:-1], values[2:]), 1) > max(3 * deviation, _GLARING * usual_step)
    return np.asarray(peaks & (peaks.mean() < _RARE))


def _looks_frozen(values: Array) -> Array:
    """Real series have freezes of their own: rare long runs, in the midst of the range, of a lively sensor."""
    changes = np.append(True, values[1:] != values[:-1])
    run, is_midway = changes.cumsum(), (values > np.nanquantile(values, 0.03)) & (values < np.nanquantile(values, 0.97))
    is_long = np.bincount(run)[run] >= _STRIKING_RUN
    is_lively = changes[is_midway & ~is_long].sum() > 0.7 * (is_midway & ~is_long).sum()
    return np.asarray(is_long & is_midway & is_lively & ((is_long & is_midway).mean() < _HABITUAL))
