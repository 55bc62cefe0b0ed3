"""Sensors that have a daily round and no neighbours, over weeks and months of readings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from fieldglass.filling import screening
from fieldglass.filling.batch import Plan, fill_grid
from fieldglass.filling.faults import ranges_of
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import Profiles, rounds_along
from fieldglass.filling.site_model import SiteModel
from fieldglass.filling.watch import Watch
from fieldglass.learning.teacher import acquaint, learn
from fieldglass.readings.records import Fault, Kind, Method
from fieldglass.times import DAY, HOUR, SECOND
from support import shipped_models

HOURS = np.arange(3600)
RNG = np.random.default_rng(0)
SUN = np.sin((HOURS % 24 - 6) * np.pi / 12)
TEMPERATURE = 15 + 3 * SUN + lfilter([1], [1, -0.95], RNG.normal(0, 0.4, len(HOURS)))
LIGHT = np.round(SUN.clip(0) * 800 * RNG.uniform(0.3, 1, len(HOURS)))
RAIN = np.round(RNG.exponential(2, len(HOURS)) * (RNG.random(len(HOURS) // 6) < 0.08).repeat(6), 1)
METER = RNG.poisson(20 + 15 * SUN).cumsum().astype(float)


def moved(hours, deviations):
    return TEMPERATURE + np.interp(HOURS, hours, deviations) * TEMPERATURE.std()


SOUND = {
    "temperature": TEMPERATURE,
    "light": LIGHT,
    "meter": METER,
    "a true shift": moved([2999, 3000], [0, 4]),
    "the slow way back from a true shift": moved([2999, 3000, 3100, 3140], [0, 7, 7, 0]),
}
SENSORS = SOUND | {
    "rain": RAIN,
    "dark": LIGHT * ((HOURS < 3000) | (HOURS >= 3048)),
    "drifts": moved(np.add.outer(range(1600, 3500, 400), [0, 35, 36]).ravel(), np.resize([0, 5, 0, 0, -5, 0], 15)),
    "a lasting drift first": moved([2000, 2040, 2149, 2150, 3000, 3029, 3030], [0, 12, 12, 0, 0, -8, 0]),
}


def grid_of(sensors, period_us=HOUR):
    return Grid([*sensors], 20_000 * DAY + HOURS * period_us, period_us, np.column_stack([*sensors.values()]))


def each_alone(grid):
    return [grid.columns([column]) for column in range(len(grid.names))]


def flags_in(sensors):
    """As `fill` finds them by default, when it learns from the very readings that it judges."""
    stage = range(len(HOURS)), Lessons.joined([*map(acquaint, each_alone(grid := grid_of(sensors)))])
    found = screening.screen(grid, [stage], shipped_models()[1], ranges_of(grid.names, {}), False).faults
    return {
        name: {hour: Fault(one[hour]) for hour in one.nonzero()[0]} for name, one in zip(sensors, found.T, strict=True)
    }


@pytest.fixture(scope="module")
def flags():
    return flags_in(SENSORS)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_sensor_is_never_flagged(flags, name):
    assert flags[name] == {}


def test_a_dry_spell_is_no_freeze(flags):
    assert Fault.STUCK not in flags["rain"].values()


def test_drifts_are_found_though_the_history_is_full_of_them(flags):
    found = flags["drifts"]
    assert set(found.values()) == {Fault.DRIFT}
    assert len({hour // 400 for hour in found}) == 5 and all(hour >= 1600 and hour % 400 < 36 for hour in found)


def test_a_light_sensor_that_stays_dark_is_stuck_by_day_and_not_through_the_night(flags):
    found = flags["dark"]
    assert set(found.values()) == {Fault.STUCK} and min(found) < 3012 and max(found) < 3048
    assert np.count_nonzero(LIGHT[list(found)] == 0) <= 2


def test_a_blatant_drift_is_flagged_even_after_a_larger_one_that_lasted(flags):
    assert 30 in {hour // 100 for hour in flags["a lasting drift first"]}


def test_each_lane_judges_by_the_range_of_all_the_rows_before_its_warm_up(monkeypatch):
    watch = Watch(shipped_models()[1], 8)
    monkeypatch.setattr(screening, "_LEAST_WARM_UP", 400)
    monkeypatch.setattr(screening, "Watch", lambda _judge, count: watch)
    flags_in({"a hot summer first": TEMPERATURE + 20 * (HOURS < 400)})
    assert watch.cases["chart"]["familiar"]["high"].min() > TEMPERATURE.max() + 10


@given(st.sampled_from([10, 60, 1000, 3600, 86_400]), st.integers(1, 200), st.integers(0, 2**32 - 1))
def test_rounds_over_a_whole_table_are_those_that_come_step_by_step(period_s, rows, seed):
    rng, profiles, who = np.random.default_rng(seed), Profiles(), np.arange(3)
    values = np.where(rng.random((rows, 3)) < (0, 0.3, 0.98), np.nan, rng.normal(1e9, 1, (rows, 3)))
    grid = Grid([*"abc"], rng.integers(1, 30, rows).cumsum() * period_s * SECOND, period_s * SECOND, values)
    profiles.grow(3)
    for beat, row, at_once in zip(grid.beats, values, rounds_along(grid.times_us, grid.period_us, values), strict=True):
        np.testing.assert_array_equal(profiles.usual(who, places := profiles.places(who, beat)), at_once)
        profiles.add(who, places, beat, row)


def live_fills(series, hidden, period_us):
    """With models that were learnt from the first 2000 readings."""
    grid = grid_of({str(name): np.where(hidden, np.nan, values) for name, values in enumerate(series)}, period_us)
    model = SiteModel(learn(each_alone(grid.rows(slice(2000))), shipped_models()[0]))
    found = fill_grid(grid, Plan(*shipped_models(), live=True, model=model))
    return found[found["kind"] == Kind.FILLED]


def test_a_lane_knows_what_was_read_before_its_warm_up():
    whole = RNG.poisson(0.5, len(HOURS)).astype(float)
    fills = live_fills([whole, whole - 0.5 * (HOURS < 100)], (HOURS > 3500) & (HOURS % 5 == 0), 10 * SECOND)
    always_whole, once_negative = (fills[fills["series"] == series] for series in (0, 1))
    assert not (always_whole["value"] % 1).any() and (always_whole["value"] >= always_whole["below"]).all()
    assert (once_negative["value"] % 1).any() and (once_negative["value"] < once_negative["below"]).any()


def test_a_model_of_sunny_days_stops_drawing_them_once_the_days_are_dull():
    values = np.where(HOURS < 2000, 15 + 8 * np.sin(HOURS * np.pi / 48), 15) + TEMPERATURE / 20
    fills = live_fills([values], (HOURS >= 2400) & (HOURS % 100 < 30), DAY // 96)
    fills = fills[fills["time"] % 100 >= 20]
    held = values[fills["time"] // 100 * 100 - 1]
    errors = [np.abs(filled - values[fills["time"]]).mean() for filled in (fills["value"], held)]
    assert len(fills) == 120 and errors[0] < 1.02 * errors[1]
    is_held = fills["value"] == held
    assert is_held.any() and np.array_equal(fills["note"] == Method.LAST_VALUE, is_held)


@pytest.mark.parametrize("change", [1 / 3, 3])
def test_intervals_keep_their_coverage_when_the_weather_turns_calmer_or_wilder(change):
    gusts = [np.random.default_rng(seed).normal(0, np.where(HOURS < 2000, 1, change)) for seed in range(4)]
    series = lfilter([1], [1, -0.9], gusts)
    fills = live_fills(series, (HOURS > 2800) & (HOURS % 80 < 24), 10 * SECOND)
    miss = series[fills["series"], fills["time"]] - fills["value"]
    assert 0.85 < np.mean((-fills["below"] <= miss) & (miss <= fills["above"])) < 0.95
