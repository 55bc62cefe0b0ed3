"""A filler's state as named arrays. It is a stored format: fields are matched by name, and new ones start blank."""

from collections.abc import Mapping

import numpy as np

from fieldglass.arrays import Array, copy_by_name
from fieldglass.filling import cadence
from fieldglass.filling.columns import Columns
from fieldglass.filling.filler import Filler
from fieldglass.filling.steps import STEP, in_series_order
from fieldglass.times import SECOND


def snapshot_of(filler: Filler) -> dict[str, Array]:
    return _fixed_parts(filler) | {"waiting": filler.waiting, "open_steps": filler.open_steps}


def restore(filler: Filler, saved: Mapping[str, Array], now_s: float) -> None:
    """Silence counts from now, since the broker may hold what was sent while we were away."""
    filler.grow(len(saved["sensors"]))
    parts = _fixed_parts(filler)
    if "pace" in saved:
        for name in parts.keys() & saved.keys():
            copy_by_name(parts[name], saved[name])
        filler.waiting, filler.open_steps = (
            saved["waiting"],
            copy_by_name(np.zeros(len(saved["open_steps"]), STEP), saved["open_steps"]),
        )
    else:
        _migrate_first_format(filler, parts["sensors"], saved["sensors"], saved["gaps"])
    if "cases" not in saved:
        _migrate_single_record(parts, saved["sensors"])
    filler.engine.forecaster.sensors, filler.engine.watch.cases = map(Columns.of, (parts["sensors"], parts["cases"]))
    filler.pace["heard_at_s"] = now_s


def _fixed_parts(filler: Filler) -> dict[str, Array]:
    """Those that are not copies are views, and so can be restored into."""
    forecaster, watch = filler.engine.forecaster, filler.engine.watch
    forecaster.sensors.put_into(sensors := np.zeros(len(filler.pace), forecaster.layout))
    watch.cases.put_into(cases := np.zeros(len(filler.pace), watch.layout))
    return {
        "pace": filler.pace,
        "sensors": sensors,
        "posts": forecaster.board.posts.T,
        "posted_us": forecaster.board.times_us,
        "neighbours": forecaster.lessons["neighbours"],  # whom the anchors refer to
        "gap_miss": forecaster.lessons["gap_miss"],  # by which a lesson is known for the same one
        "cases": cases,
        "profiles": watch.profiles.table.T,
        "origins": watch.profiles.origins,
        "gossip": watch.gossip.news.T,
        "gossip_us": watch.gossip.times_us,
    }


def _migrate_single_record(parts: dict[str, Array], saved: Array) -> None:
    """Up to format 4, one record held what both the watch and the forecaster knew of a sensor."""
    sensors = parts["sensors"]
    parts["origins"][:] = np.where(sensors["track"]["seen"] > 0, sensors["past"]["origin"], np.nan)
    for name, target in ("case", parts["cases"]), ("watch", sensors):
        if name in (saved.dtype.names or ()):
            copy_by_name(target, saved[name])


def _migrate_first_format(filler: Filler, target: Array, sensors: Array, fills: Array) -> None:
    """It held the pace and the general LSTM's state in one array, and the open gaps as their fills."""
    pace, track = copy_by_name(filler.pace, sensors), sensors["track"]
    copy_by_name(target, sensors)["past"]["origin"] = track["last"]
    period_us = np.rint(pace["period_s"] * SECOND).astype(np.int64)
    pace["heard_us"], pace["misses"] = pace["last_us"], track["missed"]
    pace["stepped_us"] = pace["last_us"] + track["missed"] * period_us
    pace["nominal_us"] = cadence.nominal_us(pace["period_s"])

    steps, series = copy_by_name(np.zeros(len(fills), STEP), fills), fills["series"]
    steps["estimate"], steps["value"], steps["base"] = fills["value"], np.nan, track["last"][series]
    steps["age"] = (fills["time"] - pace["last_us"][series]) // period_us[series]
    steps["lowest"], steps["highest"], steps["whole"] = -1e300, 1e300, ~sensors["fractional"][series]
    steps["has_base"] = True
    filler.open_steps = in_series_order([steps])
