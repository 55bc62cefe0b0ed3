"""Brings values of any size within a network's reach. NumPy's own sinh and arcsinh are quick only with AVX-512."""

import math

import numpy as np

from fieldglass.arrays import Array

_LARGEST = math.sinh(6)


def squashed(values: Array) -> Array:
    """The arcsinh, up to 6 either way."""
    sizes = np.minimum(np.abs(values), _LARGEST).astype(np.float32, copy=False)
    return np.asarray(np.copysign(np.log(sizes + np.sqrt(sizes * sizes + 1)), values))


def unsquashed(values: Array) -> Array:
    grown = np.exp(values)
    return np.asarray((grown - 1 / grown) / 2)
