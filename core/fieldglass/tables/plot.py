"""Draws what `fill` did, for the sensors where it did the most."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fieldglass.durable import replacing
from fieldglass.errors import InputError
from fieldglass.tables.filled import Findings

_MOST_SENSORS, _MOST_STEPS = 6, 600
_FORMATS = ("png", "svg", "pdf")


def check_plot_name(path: Path) -> None:
    if path.suffix[1:].lower() not in _FORMATS:
        raise InputError(f"cannot draw {path}; end its name with .png, .svg or .pdf")


def plot_fills(findings: Sequence[Findings], path: Path) -> None:
    """Each panel shows the stretch around that sensor's latest fill."""
    counts = [
        (count, part, series)
        for part, found in enumerate(findings)
        for series, count in enumerate(np.bincount(found.fills["series"], minlength=len(found.placed.grid.names)))
    ]
    chosen = sorted(counts, key=lambda entry: -entry[0])[:_MOST_SENSORS]
    figure = Figure(figsize=(11, 0.6 + 1.9 * len(chosen)), layout="constrained")
    for axes, (_, part, series) in zip(figure.subplots(len(chosen), squeeze=False)[:, 0], chosen, strict=True):
        (grid, *_), fills, flags, _ = findings[part]
        fills, flags = fills[fills["series"] == series], flags[flags["series"] == series]
        first = max(min(fills["time"].max(initial=0) + _MOST_STEPS // 4, len(grid.values)) - _MOST_STEPS, 0)
        fills, flags = (some[(first <= some["time"]) & (some["time"] < first + _MOST_STEPS)] for some in (fills, flags))
        times, shown = grid.times_us.astype("datetime64[us]"), slice(first, first + _MOST_STEPS)
        axes.plot(times[shown], grid.values[shown, series], color="#17775f", linewidth=1, label="measured")
        interval = fills["value"] - fills["below"], fills["value"] + fills["above"]
        axes.vlines(times[fills["time"]], *interval, color="#c25e00", alpha=0.2, label="90% interval")
        axes.plot(times[fills["time"]], fills["value"], ".", color="#c25e00", markersize=3, label="filled")
        axes.plot(times[flags["time"]], flags["value"], "x", color="#b3261e", label="flagged")
        axes.set_title(grid.names[series], loc="left", fontsize=10, parse_math=False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())
