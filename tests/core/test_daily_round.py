"""Sensors that have a daily round and no neighbours, over weeks and months of readings."""

import numpy as np
import pytest
from scipy.signal import lfilter

from fieldglass.filling import lanes
from fieldglass.filling.batch import Plan, fill_grid
from fieldglass.filling.faults import WIDEST_RANGE
from fieldglass.filling.grid import Grid
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault, Kind, Method
from fieldglass.times import DAY, SECOND

HOURS = np.arange(3600)
RNG = np.random.default_rng(0)
SUN = np.sin((HOURS % 24 - 6) * np.pi / 12)
TEMPERATURE = 15 + 3 * SUN + lfilter([1], [1, -0.95], RNG.normal(0, 0.4, len(HOURS)))
LIGHT = np.round(SUN.clip(0) * 800 * RNG.uniform(0.3, 1, len(HOURS)))
RAIN = np.round(RNG.exponential(2, len(HOURS)) * (RNG.random(len(HOURS) // 6) < 0.08).repeat(6), 1)
METER = RNG.poisson(20 + 15 * SUN).cumsum().astype(float)


def flags_in(values):
    """As `fill` finds them by default, when it learns from the very readings that it judges."""
    grid = Grid(["sensor"], 20_000 * DAY + HOURS * DAY // 24, DAY // 24, values[:, None])
    found = fill_grid(grid, Plan(), Runner.load("general-lstm"))
    flags = found[found["kind"] == Kind.FLAGGED]
    return dict(zip(flags["time"].tolist(), map(Fault, flags["note"]), strict=True))


@pytest.mark.parametrize("values", [TEMPERATURE, LIGHT, METER], ids=["temperature", "light", "meter"])
def test_a_sound_sensor_is_never_flagged(values):
    assert flags_in(values) == {}


def test_a_dry_spell_is_no_freeze():
    assert Fault.STUCK not in flags_in(RAIN).values()


def test_drifts_are_found_though_the_history_is_full_of_them():
    values, starts = TEMPERATURE.copy(), range(1600, 3500, 400)
    for number, start in enumerate(starts):
        values[start : start + 36] += np.linspace(0, (-1) ** number * 5 * TEMPERATURE.std(), 36)
    flags = flags_in(values)
    assert set(flags.values()) == {Fault.DRIFT}
    assert len({hour // 400 for hour in flags}) >= 4 and all(hour >= 1600 and hour % 400 < 36 for hour in flags)


def test_a_light_sensor_that_stays_dark_is_stuck_by_day_and_not_through_the_night():
    values = LIGHT.copy()
    values[3000:3048] = 0
    flags = flags_in(values)
    assert set(flags.values()) == {Fault.STUCK} and min(flags) < 3012 and max(flags) < 3048
    assert np.count_nonzero(LIGHT[list(flags)] == 0) <= 2


def test_a_true_shift_is_not_taken_for_a_drift():
    assert flags_in(TEMPERATURE + 4 * TEMPERATURE.std() * (HOURS >= 3000)) == {}


def test_the_slow_way_back_from_a_true_shift_is_no_drift():
    away = np.interp(HOURS, [2999, 3000, 3100, 3140], [0, 7, 7, 0])
    assert flags_in(TEMPERATURE + away * TEMPERATURE.std()) == {}


def test_a_blatant_drift_is_flagged_even_after_a_larger_one_that_lasted():
    lasting = np.interp(HOURS, [2000, 2040], [0, 12 * TEMPERATURE.std()]) * (HOURS < 2150)
    blatant = np.interp(HOURS, [3000, 3030], [0, -8 * TEMPERATURE.std()]) * (HOURS < 3030)
    assert 30 in {hour // 100 for hour in flags_in(TEMPERATURE + lasting + blatant)}


def test_each_lane_knows_the_range_of_all_the_rows_before_its_warm_up(monkeypatch):
    monkeypatch.setattr(lanes, "_LEAST_WARM_UP", 1000)
    values = TEMPERATURE + 20 * (HOURS < 500)
    grid = Grid(["sensor"], 20_000 * DAY + HOURS * DAY // 24, DAY // 24, values[:, None])
    cut = lanes.Lanes(grid, [lanes.Stage(range(len(HOURS)), None)], 50, is_live=True)
    engine = cut.engine(Runner.load("general-lstm"), None, np.array([WIDEST_RANGE]))
    first, *later = engine.sensors["case"]["chart"]["familiar"]["high"]
    assert first == 0 and len(later) == 2 and min(later) > TEMPERATURE.max() + 10


def live_fills(values, hidden, period_us):
    """With a model that was learnt from the first 2000 readings."""
    grid = Grid(["sensor"], 20_000 * DAY + HOURS * period_us, period_us, np.where(hidden, np.nan, values)[:, None])
    found = fill_grid(grid, Plan(live=True, train_until_us=grid.times_us[1999]), Runner.load("general-lstm"))
    return found[found["kind"] == Kind.FILLED]


def test_a_model_of_sunny_days_stops_drawing_them_once_the_days_are_dull():
    values = np.where(HOURS < 2000, 15 + 8 * np.sin(HOURS * np.pi / 48), 15) + TEMPERATURE / 20
    fills = live_fills(values, (HOURS >= 2400) & (HOURS % 100 < 30), DAY // 96)
    fills = fills[fills["time"] % 100 >= 20]
    held = values[fills["time"] // 100 * 100 - 1]
    errors = [np.abs(filled - values[fills["time"]]).mean() for filled in (fills["value"], held)]
    assert len(fills) == 120 and errors[0] < 1.02 * errors[1]
    is_held = fills["value"] == held
    assert is_held.any() and np.array_equal(fills["note"] == Method.LAST_VALUE, is_held)


@pytest.mark.parametrize("change", [1 / 3, 3])
def test_intervals_keep_their_coverage_when_the_weather_turns_calmer_or_wilder(change):
    covered = []
    for seed in range(4):
        gusts = np.random.default_rng(seed).normal(0, np.where(HOURS < 2000, 1, change))
        values = lfilter([1], [1, -0.9], gusts)
        fills = live_fills(values, (HOURS > 2800) & (HOURS % 80 < 24), 10 * SECOND)
        miss = values[fills["time"]] - fills["value"]
        covered += [*(-fills["below"] <= miss) & (miss <= fills["above"])]
    assert 0.85 < np.mean(covered) < 0.95
