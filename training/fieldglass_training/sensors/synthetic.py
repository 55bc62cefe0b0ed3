"""Made-up series with the habits of real sensors. A model trained on these owes nothing to anyone's data."""

import numpy as np

from fieldglass.arrays import Array


def synthetic_series(rng: np.random.Generator, steps: int, count: int) -> Array:
    """(step, series). Each mixes some of: wandering, inertia, a daily round, jumps, spikes and noise."""

    def sometimes(share: float, decades: float = 1.5) -> Array:
        return np.asarray((rng.random(count) < share) * 10 ** rng.uniform(-decades, 0, count))

    def shocks() -> Array:
        calm_and_storm = np.exp(_smoothed(rng.normal(size=(steps, count)), 0.95) * rng.uniform(0, 0.8, count))
        return np.asarray(rng.standard_t(rng.uniform(3, 12, count), (steps, count)) * calm_and_storm)

    def rare(rate: float) -> Array:
        return np.asarray((rng.random((steps, count)) < rate) * rng.normal(size=(steps, count)))

    inertia = np.where(rng.random(count) < 0.6, rng.uniform(0, 0.93, count), 0)
    wander = _smoothed(_smoothed(shocks(), inertia), 1 - 10 ** rng.uniform(-2.7, -0.7, count))
    period = np.where(rng.random(count) < 0.4, 24, 10 ** rng.uniform(1.2, 2.7, count))
    angle = 2 * np.pi * (np.arange(steps)[:, None] / period + rng.random(count))
    day = sum(
        rng.normal(size=count) / harmonic**1.5 * np.sin(harmonic * angle + rng.uniform(0, 7, count))
        for harmonic in (1, 2, 3)
    )

    series = (
        wander * sometimes(0.95, 1) + 2 * day * sometimes(0.6, 1) + rng.normal(size=(steps, count)) * sometimes(0.5, 2)
    )
    series += rare(0.01).cumsum(0) * sometimes(0.2) + 3 * rare(0.01) * sometimes(0.2)
    shape = rng.random(count)
    series = np.where(
        shape < 0.12, np.maximum(series, 0), np.where(shape < 0.25, np.exp(series.clip(-8, 8) / 2), series)
    )
    series = np.where(shape > 0.96, np.abs(series).cumsum(0), series)  # counters
    resolution = series.std(0) * 10 ** rng.uniform(-3, -0.3, count) + 1e-9
    return np.asarray(np.where(rng.random(count) < 0.3, np.rint(series / resolution), series))


def with_gaps(rng: np.random.Generator, series: Array) -> Array:
    """Single misses, and outages of up to about a hundred steps."""
    hidden = rng.random(series.shape) < rng.uniform(0, 0.15, series.shape[1])
    for step, column in zip(*np.nonzero(rng.random(series.shape) < 0.008), strict=True):
        hidden[step : step + int(10 ** rng.uniform(0.3, 2)), column] = True
    hidden[:5] = False
    return np.where(hidden, np.nan, series)


def _smoothed(shocks: Array, keep: Array | float) -> Array:
    """A first-order autoregression with the variance of its shocks."""
    result = shocks.copy()
    for step in range(1, len(result)):
        result[step] = keep * result[step - 1] + np.sqrt(1 - keep**2) * shocks[step]
    return result
