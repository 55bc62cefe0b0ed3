"""A wafer's contour map."""

import io

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from PIL import Image

from fieldglass.errors import InputError
from fieldglass.wafers.maps import STANDARD_POINTS, WaferMap, standard_layout


def contour_png(wafer: WaferMap, limit_percent: float, dpi: int = 130) -> bytes:
    """Colours span at least the spec limit, so a uniform wafer looks pale."""
    positions, title = wafer.positions, f"{wafer.name[:40]}{' (simulated)' * wafer.is_simulated}"
    if positions is None:
        if len(wafer.values) != STANDARD_POINTS:
            raise InputError(f"wafer {wafer.name} has no coordinates to draw it by; add x and y columns")
        positions, title = standard_layout(), f"{title}\nstandard layout assumed"
    figure = Figure(figsize=(4.4, 3.8), dpi=dpi, layout="constrained")
    axes = figure.subplots()
    span = max(np.abs(wafer.deviations).max(), limit_percent) * 1.001
    try:
        bands = axes.tricontourf(
            positions[:, 0], positions[:, 1], wafer.deviations, np.linspace(-span, span, 22), cmap="RdBu_r"
        )
    except (RuntimeError, ValueError):
        raise InputError(f"the points of wafer {wafer.name} lie on a line, so it has no contour map") from None
    axes.plot(*positions.T, ".", color="black", markersize=2)
    centre = (positions.min(0) + positions.max(0)) / 2
    axes.add_patch(Circle(tuple(centre), 1.03 * np.hypot(*(positions - centre).T).max(), fill=False, color="grey"))
    axes.set(aspect="equal")
    axes.set_title(title, parse_math=False, fontsize=10)
    axes.set_axis_off()
    figure.colorbar(
        bands,
        label=f"% from the mean, {wafer.mean:.5g}",
        format="%+.0f",
        ticks=MaxNLocator(6, integer=True),
        shrink=0.85,
    )

    drawn, packed = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png")
    Image.open(drawn).convert("RGB").quantize(64).save(packed, "PNG")
    return packed.getvalue()
