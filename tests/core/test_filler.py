import numpy as np
import pytest

from fieldglass.arrays import pack_arrays, unpack_arrays
from fieldglass.filling.filler import Filler
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Kind, current, joined, records
from fieldglass.times import SECOND

START, PERIOD_S = 1_700_000_000 * SECOND, 10
WAVE = 20 + 5 * np.sin(np.arange(400) / 12)


def new_filler(max_gap=96):
    return Filler(Runner.load("general-lstm"), max_gap)


def readings(steps, values=WAVE, series=0):
    steps = np.array(steps)
    return records(np.full(len(steps), series), START + steps * PERIOD_S * SECOND, values[steps])


def steps_of(fills):
    return ((fills["time"] - START) // (PERIOD_S * SECOND)).tolist()


def test_a_missed_reading_is_filled_soon_after_it_was_due_and_revised_when_the_gap_closes():
    filler = new_filler()
    filler.observe(readings(range(150)), now_s=0)
    assert not len(filler.fill_overdue(1.4 * PERIOD_S))
    live = filler.fill_overdue(4.6 * PERIOD_S)
    assert steps_of(live) == [150, 151, 152, 153] and set(live["kind"]) == {Kind.FILLED}
    assert np.abs(live["value"] - WAVE[150:154]).mean() < 0.4 * np.abs(WAVE[149] - WAVE[150:154]).mean()

    revised = filler.observe(readings([154], WAVE + 5), now_s=5 * PERIOD_S)
    assert steps_of(revised) == steps_of(live)
    assert revised["value"] - live["value"] == pytest.approx([1, 2, 3, 4], abs=0.2)
    assert current(joined([live, revised]))["kind"].tolist() == [Kind.REVISED] * 4


def test_each_sensor_has_its_own_state():
    noise = np.random.default_rng(0).normal(1e6, 1e4, 400)
    steps = [*range(100), *range(103, 110)]
    alone = new_filler().observe(readings(steps), 0)
    together = new_filler().observe(
        joined([readings(steps, noise, series=1), readings(steps), readings(steps, series=2)]), 0
    )
    for series in (0, 2):
        assert together[together["series"] == series]["value"] == pytest.approx(alone["value"], abs=1e-4)


def test_filling_stops_at_the_longest_gap():
    filler = new_filler(max_gap=5)
    filler.observe(readings(range(20)), 0)
    assert len(filler.fill_overdue(1e6)) == 5 and not len(filler.observe(readings([200]), 1e6))


def test_jitter_is_no_gap_and_a_sensor_that_reports_on_change_has_none():
    rng, filler = np.random.default_rng(0), new_filler()
    jittery, on_change = readings(range(300)), readings(range(300), series=1)
    jittery["time"] += rng.integers(-SECOND, SECOND, 300)
    on_change["time"] = START + rng.exponential(60 * SECOND, 300).cumsum().astype(int)
    assert not len(filler.observe(joined([jittery, on_change]), 0))
    assert set(filler.fill_overdue(100)["series"]) == {0}


def test_a_switch_is_filled_with_a_state_it_can_have():
    switch = (np.arange(400) // 17 % 2).astype(float)
    fills = new_filler().observe(readings([step for step in range(400) if step % 10 != 9], switch), 0)
    assert len(fills) == 39 and set(fills["value"]) == {0, 1}


def test_a_late_measurement_replaces_its_fill():
    fills = new_filler().observe(readings([*range(20), 22]), 0)
    assert current(joined([fills, readings([20])]))["kind"].tolist() == [Kind.MEASURED, Kind.REVISED]


def test_state_survives_a_restart_in_mid_gap():
    first, second = new_filler(), new_filler()
    first.observe(readings(range(90)), 0)
    first.fill_overdue(3 * PERIOD_S)
    second.restore(unpack_arrays(pack_arrays(first.to_arrays())), 5000)
    assert second.observe(readings([95]), 5000).tolist() == first.observe(readings([95]), 60).tolist() != []
