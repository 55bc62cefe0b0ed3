"""Averages over a whole history at once, the fading ones that the engine keeps step by step among them."""

import numpy as np

from fieldglass.arrays import Array


def fading_mean(values: Array, memory: float, counts: Array | None = None) -> Array:
    """Along the last axis. By Fourier transform, since SciPy's filters take a second just to import."""
    counts, length = np.ones(values.shape[-1]) if counts is None else counts, values.shape[-1]
    padded = 2 ** (length + round(16 * memory)).bit_length()
    fading = np.fft.rfft((1 - 1 / memory) ** np.arange(padded))
    total, weight = (
        np.fft.irfft(np.fft.rfft(series, padded) * fading)[..., :length]
        for series in (np.where(counts, values, 0).astype(float), counts)
    )
    return np.asarray(total / (np.abs(weight) + 1e-6))


def mean_of(values: Array, otherwise: float = 0.0) -> float:
    return float(values.mean()) if values.size else otherwise
