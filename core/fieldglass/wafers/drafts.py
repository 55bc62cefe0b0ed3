"""A wafer's points as they were written, and whether they make a map."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.tables.numbers import Numbers
from fieldglass.wafers.columns import plain_name
from fieldglass.wafers.maps import STANDARD_POINTS, WaferMap

FEWEST_POINTS, MAX_POINTS = 3, 100_000
_VERDICTS = dict.fromkeys((1, "true", "yes", "uniform", "pass", "good", "ok"), True) | dict.fromkeys(
    (0, "false", "no", "non uniform", "nonuniform", "not uniform", "fail", "bad"), False
)


class Point(NamedTuple):
    name: str
    cells: tuple[str, ...]
    """Its value, then its x and y if it has them."""
    site: str = ""


@dataclass
class Draft:
    name: str
    source: str = ""
    labels: set[str] = field(default_factory=set)
    points: list[Point] = field(default_factory=list)

    def finished(self, number: Numbers, origin: str, usual_count: int = 0) -> WaferMap | InputError:
        if fault := self._point_fault(number, usual_count):
            return InputError(f"{origin}, wafer {self.name}: {fault}; measure again, or correct the file")
        points = self.points
        if all(point.site.isdecimal() for point in points):
            points = sorted(points, key=lambda point: int(point.site))
        figures = np.array([list(map(number, point.cells)) for point in points], float, ndmin=2)
        if fault := self._map_fault(figures):
            return InputError(f"{origin}, wafer {self.name}: {fault}")
        positions = figures[:, 1:] if figures.shape[1] > 1 else None
        return WaferMap(self.name, figures[:, 0], positions, self._verdict(number), self.source.lower() == "simulated")

    def _verdict(self, number: Numbers) -> bool | None:
        """None unless all of its rows that have a label agree."""
        words = (plain_name(label) if number(label) is None else number(label) for label in self.labels if label)
        verdicts = set(map(_VERDICTS.get, words))
        return verdicts.pop() if len(verdicts) == 1 else None

    def _point_fault(self, number: Numbers, usual_count: int) -> str:
        faults = [
            f"{point.name} is `{cell}`, not a number" if cell else f"{point.name} is missing"
            for point in self.points
            for cell in point.cells
            if (value := number(cell)) is None or abs(value) >= 1e100
        ]
        sites = Counter(int(point.site) for point in self.points if point.site.isdecimal() and len(point.site) < 7)
        faults += [f"site {site} occurs {count} times" for site, count in sites.items() if count > 1]
        if sites and max(sites) <= 2 * len(self.points):  # otherwise they are names, not a count
            last = max(max(sites), usual_count - 1 + min(*sites, 1))
            faults += [f"site {site} is missing" for site in range(1, last + 1) if site not in sites]
        return ", ".join(faults[:5]) + ", and more" * (len(faults) > 5)

    def _map_fault(self, figures: Array) -> str:
        count, has_sites = len(self.points), any(point.site.isdecimal() for point in self.points)
        if not FEWEST_POINTS <= count <= MAX_POINTS:
            return f"it has {count} points, and a map needs {FEWEST_POINTS} to {MAX_POINTS}"
        places = {point.cells[1:] for point in self.points}
        if not has_sites and places == {()} and count == STANDARD_POINTS - 1:
            return f"it is one point short of {STANDARD_POINTS}; add a `site` column to show that none is missing"
        if not has_sites and places != {()} and len(places) <= count / 2:
            return "its x and y repeat, as if it were several maps; add a `wafer` column that tells them apart"
        if not figures[:, 0].sum() > 1e-100:
            return "its mean is not above zero, so it has no non-uniformity; check which column holds the values"
        return ""
