"""A wafer map, and the standard layout of its points."""

from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array

_RINGS = (1, 8, 16, 24)
STANDARD_POINTS = sum(_RINGS)


@dataclass(frozen=True)
class WaferMap:
    name: str
    values: Array
    positions: Array | None = None
    """(point, x and y), where the file gives them."""
    is_uniform: bool | None = None
    """Its label, for training."""
    is_simulated: bool = False

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    def deviations(self) -> Array:
        """From the mean, in percent."""
        return 100 * (self.values / self.mean - 1)

    @property
    def nonuniformity_percent(self) -> float:
        """The sample standard deviation over the mean, as probes report it."""
        return float(self.deviations.std(ddof=1))

    @property
    def layout(self) -> Array | None:
        """Its positions, with the furthest at 1, so that units do not matter."""
        if self.positions is None:
            return None
        return np.asarray(self.positions / max(np.hypot(*self.positions.T).max(), 1e-12))


def standard_layout() -> Array:
    """The centre, then three evenly spaced rings, each starting at +y and running anticlockwise."""
    angles = np.concatenate([2 * np.pi * np.arange(count) / count for count in _RINGS])
    radii = np.repeat(np.linspace(0, 1, len(_RINGS)), _RINGS)
    return np.column_stack([-radii * np.sin(angles), radii * np.cos(angles)])
