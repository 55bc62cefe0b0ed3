"""Whether a wafer is uniform: by the spec limit always, and by a recipe's model beside it."""

from dataclasses import replace
from typing import Any

import numpy as np

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.models.card import WaferContract
from fieldglass.models.runner import Runner
from fieldglass.wafers.maps import WaferMap

DEFAULT_LIMIT_PERCENT = 5.0
_SAME_PLACE = 0.02  # of the map's radius
_RANGE_SLACK = 1.5
_PERCENT_PER_UNIT = 40


def model_input(wafer: WaferMap) -> Array:
    """Each point's squared distance from the mean: a bump and a dip are both faults, and variance is their sum."""
    return np.square(wafer.deviations / _PERCENT_PER_UNIT)


def in_layout(wafer: WaferMap, points: int, layout: list[tuple[float, float]] | None) -> WaferMap:
    """The map with its points in the order of `layout`. Without positions on both sides, the order is trusted."""
    if len(wafer.values) != points:
        raise InputError(f"it has {len(wafer.values)} points, not {points}")
    if layout is None or wafer.layout is None or wafer.positions is None:
        return wafer
    from scipy.spatial import KDTree  # slow to import, and only a model needs it

    distances, order = KDTree(wafer.layout).query(layout)
    if distances.max() > _SAME_PLACE or len(set(order)) < points:
        raise InputError("its points lie in another layout")
    return replace(wafer, values=wafer.values[order], positions=wafer.positions[order])


class WaferGrader:
    def __init__(
        self,
        limit_percent: float = DEFAULT_LIMIT_PERCENT,
        model: Runner | None = None,
        trust_simulated_model: bool = False,
    ):
        self._limit_percent, self._model, self._trust_simulated_model = limit_percent, model, trust_simulated_model
        if model:
            model.contract(WaferContract)

    def __call__(self, wafer: WaferMap) -> dict[str, Any]:
        """A model that will not judge the map says why in `model_refusal`."""
        low, high = float(wafer.values.min()), float(wafer.values.max())
        grade = {
            "wafer": wafer.name,
            "points": len(wafer.values),
            "mean": wafer.mean,
            "minimum": low,
            "maximum": high,
            "range": high - low,
            "nonuniformity_percent": wafer.nonuniformity_percent,
            "limit_percent": self._limit_percent,
            "uniform": wafer.nonuniformity_percent <= self._limit_percent + 1e-9,
            "simulated": wafer.is_simulated,
        }
        if self._model is None:
            return grade
        contract = self._model.contract(WaferContract)
        grade |= {"model": self._model.card.name, "model_simulated": contract.simulated}
        try:
            [[chance]] = self._model(model_input(self._admitted(wafer, contract))[None]).tolist()
        except InputError as error:
            return grade | {"model_refusal": str(error)}
        return grade | {"model_uniform": chance >= 0.5, "model_confidence": round(max(chance, 1 - chance), 3)}

    def _admitted(self, wafer: WaferMap, contract: WaferContract) -> WaferMap:
        if contract.simulated and not (wafer.is_simulated or self._trust_simulated_model):
            raise InputError("the model was trained on simulated films, and this map is not marked as one")
        wafer = in_layout(wafer, contract.points, contract.layout)
        lowest, highest = contract.means
        if not lowest / _RANGE_SLACK <= wafer.mean <= highest * _RANGE_SLACK:
            raise InputError(f"its mean, {wafer.mean:.4g}, is far outside the model's {lowest:.4g} to {highest:.4g}")
        if np.abs(wafer.deviations).max() > contract.largest_deviation_percent * _RANGE_SLACK:
            raise InputError(
                f"a point is far more than the {contract.largest_deviation_percent:.3g}% off that the model has seen"
            )
        return wafer
