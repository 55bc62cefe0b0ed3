import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.recfunctions import repack_fields

from fieldglass.arrays import pack_arrays, unpack_arrays
from fieldglass.filling import forecasting, screening, snapshot
from fieldglass.filling.batch import Plan, fill_grid
from fieldglass.filling.filler import Filler
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import LESSON, Lessons
from fieldglass.filling.site_model import SiteModel, teach
from fieldglass.learning.teacher import LIGHT, learn
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault, Kind, Method, current, joined, records
from fieldglass.times import HOUR, SECOND
from support import shipped_models

START, PERIOD_S = 1_700_000_000 * SECOND, 10
WAVE = 20 + 5 * np.sin(np.arange(900) / 12)
NOISY = WAVE + np.random.default_rng(0).normal(0, 0.05, len(WAVE))


def new_filler(max_gap=96):
    return Filler(*shipped_models(), max_gap)


def readings(steps, values=WAVE, series=0):
    steps = np.array(steps, int)
    return records(np.full(len(steps), series), START + steps * PERIOD_S * SECOND, values[steps])


def steps_of(found):
    return np.rint((found["time"] - START) / (PERIOD_S * SECOND)).astype(int).tolist()


def of_kind(found, kind):
    return found[found["kind"] == kind]


def at_once(measured, filler=None):
    """All that comes of a backlog, once its last reading has had its turn."""
    filler = filler or new_filler()
    return joined([filler.update(measured, 0), filler.update(measured[:0], 1.45 * PERIOD_S)])


def flags_in(values, filler=None):
    flags = of_kind(at_once(readings(range(len(values)), values), filler), Kind.FLAGGED)
    return dict(zip(steps_of(flags), map(Fault, flags["note"]), strict=True))


def test_a_missed_reading_is_filled_within_two_periods_and_revised_when_the_gap_closes():
    filler = new_filler()
    assert not len(at_once(readings(range(150)), filler))
    first = filler.update(readings([]), 2 * PERIOD_S)
    assert steps_of(first) == [150]
    live = joined([first, filler.update(readings([]), 4.95 * PERIOD_S)])
    assert steps_of(live) == [150, 151, 152, 153] and set(live["kind"]) == {Kind.FILLED}
    assert np.abs(live["value"] - WAVE[150:154]).mean() < 0.4 * np.abs(WAVE[149] - WAVE[150:154]).mean()

    revised = filler.update(readings([154, 155], WAVE + 0.5), 5 * PERIOD_S)
    assert steps_of(revised) == steps_of(live)
    assert (revised["value"] - live["value"]) / (revised["value"] - live["value"])[0] == pytest.approx([1, 2, 3, 4])
    assert current(joined([live, revised]))["kind"].tolist() == [Kind.REVISED] * 4


def test_each_sensor_has_its_own_state():
    noise = np.random.default_rng(0).normal(1e6, 1e4, 400)
    steps = [*range(100), *range(103, 110)]
    alone = at_once(readings(steps))
    together = at_once(joined([readings(steps, noise, series=1), readings(steps), readings(steps, series=2)]))
    for series in (0, 2):
        assert together[together["series"] == series]["value"] == pytest.approx(alone["value"], abs=1e-4)


def test_filling_stops_at_the_longest_gap():
    filler = new_filler(max_gap=5)
    filler.update(readings(range(20)), 0)
    assert len(filler.update(readings([]), 1e6)) == 5 and not len(filler.update(readings([200, 201]), 1e6))


def test_jitter_is_no_gap_and_a_sensor_that_reports_on_change_has_none():
    rng, filler = np.random.default_rng(0), new_filler()
    jittery, on_change = readings(range(300)), readings(range(300), series=1)
    jittery["time"] += rng.integers(-SECOND, SECOND, 300)
    on_change["time"] = START + rng.exponential(60 * SECOND, 300).cumsum().astype(int)
    assert not len(filler.update(joined([jittery, on_change]), 0))
    assert set(filler.update(readings([]), 100)["series"]) == {0}


def test_sensors_at_different_rates_are_each_filled_at_their_own():
    found = at_once(
        joined([readings([*range(50), *range(51, 99)]), readings([*range(0, 60, 6), *range(66, 99, 6)], series=1)])
    )
    live = of_kind(found, Kind.FILLED)
    assert list(zip(live["series"], steps_of(live), live["period_s"], strict=True)) == [(0, 50, 10), (1, 60, 60)]


def test_a_switch_is_filled_with_a_state_it_can_have_and_is_never_flagged():
    switch = (np.arange(400) // 17 % 2).astype(float)
    found = at_once(readings([step for step in range(400) if step % 10 != 9], switch))
    assert len(of_kind(found, Kind.REVISED)) == 39 and set(found["value"]) == {0, 1}
    assert not len(of_kind(found, Kind.FLAGGED))


def test_a_counter_never_runs_backwards():
    counter = 1e9 + np.random.default_rng(0).poisson(3, 400).cumsum()
    measured = readings([step for step in range(399) if step % 40 < 30], counter)
    assert (np.diff(current(joined([measured, at_once(measured)]))["value"]) >= 0).all()


def test_readings_that_swap_places_make_no_gap_and_a_late_one_replaces_its_fill():
    filler = new_filler()
    filler.update(readings(range(20)), 0)
    assert not len(filler.update(readings([21, 20]), 1.8 * PERIOD_S))
    fills = filler.update(readings([24, 25]), 6 * PERIOD_S)
    assert current(joined([fills, readings([22])]))["kind"].tolist() == [Kind.MEASURED, Kind.REVISED]


def test_a_node_that_sends_its_readings_in_bursts_is_soon_no_longer_filled_between_them():
    filler, fills = new_filler(), []
    for step in range(6, 120):
        fills += steps_of(filler.update(readings(range(step - 6, step) if step % 6 == 0 else []), step * PERIOD_S))
    assert fills and max(fills) < 24


def test_filling_goes_on_after_a_clock_is_set_back():
    filler, found = new_filler(), []
    for now, step in enumerate([*range(800, 820), *range(20), *range(21, 24)]):
        found.append(filler.update(readings([step]), now * PERIOD_S))
    assert set(steps_of(joined(found))) == {20}


def test_state_survives_a_restart_in_mid_gap():
    first, second = new_filler(), new_filler()
    first.update(readings(range(90)), 0)
    first.update(readings([]), 4 * PERIOD_S)
    snapshot.restore(second, unpack_arrays(pack_arrays(snapshot.snapshot_of(first))), 5000)
    assert second.update(readings([95, 96]), 5000).tolist() == first.update(readings([95, 96]), 70).tolist() != []


def test_a_spike_is_flagged_and_does_not_poison_the_gap_after_it():
    values = NOISY.copy()
    values[200] += 40
    found = at_once(readings([*range(201), *range(204, 220)], values))
    assert found[found["kind"] == Kind.FLAGGED][["value", "note"]].tolist() == [(values[200], Fault.SPIKE)]
    assert np.abs(of_kind(found, Kind.FILLED)["value"] - WAVE[201:204]).max() < 1


def test_a_true_shift_is_accepted():
    values = NOISY + 40 * (np.arange(len(NOISY)) >= 200)
    found = at_once(readings([*range(210), *range(212, 260)], values))
    assert not len(of_kind(found, Kind.FLAGGED)) and np.abs(found["value"] - values[210]).max() < 3


def test_a_stuck_sensor_is_flagged_but_not_one_that_rests_every_night():
    values = NOISY.copy()
    values[600:630] = values[600]
    flags = flags_in(values)
    assert 600 < min(flags) < 612 and flags == dict.fromkeys(range(min(flags), 630), Fault.STUCK)
    assert not [step for step in flags_in((NOISY - 20).clip(0)) if step > 150]


def test_a_coarse_sensor_may_settle_on_one_value_for_as_long_as_would_be_a_freeze_in_mid_stride():
    lively = np.round(NOISY[:700] * 3)
    middle = 650 + np.abs(lively[650:] - np.median(lively)).argmin()
    settling = lively[middle] + np.arange(5).repeat([3, 5, 8, 10, 27])
    assert flags_in(np.r_[lively[:middle], settling]) == {}
    assert set(flags_in(np.r_[lively[:middle], [lively[middle]] * 27]).values()) == {Fault.STUCK}


def test_a_set_point_is_believed_once_it_has_held_for_as_long_before():
    flags = flags_in(np.tile([16.0, 19.5, 22.0, 19.5], 8).repeat(150))
    assert max(flags, default=0) < 600


def test_a_reading_outside_its_range_is_flagged_however_long_it_lasts():
    filler = new_filler()
    filler.grow(1)
    filler.engine.watch.ranges[:] = -40, 60
    assert flags_in(np.r_[NOISY[:10], 85 + NOISY[:200]], filler) == dict.fromkeys(range(10, 210), Fault.OUT_OF_RANGE)


@pytest.fixture(scope="module")
def related():
    """Three sensors that share one wandering, with the lessons of their first 1200 steps."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.3, 1500).cumsum()[:, None] * (1, 2, -1) + rng.normal(0, 0.05, (1500, 3))
    grid = Grid(list("abc"), START + np.arange(1200) * PERIOD_S * SECOND, PERIOD_S * SECOND, values[:1200])
    return values, SiteModel(learn([grid], Runner.load("general-lstm"), effort=LIGHT))


def taught(model):
    filler = new_filler()
    filler.grow(3)
    teach(filler.engine.forecaster, [model], list("abc"))
    return filler


def test_neighbours_that_report_out_of_phase_carry_a_sensor_through_its_outage(related):
    values, model = related
    filler, found = taught(model), []
    for step in range(1200, 1400):
        for series in range(1300 <= step < 1340, 3):
            measured = readings([step], values[:, series], series)
            measured["time"] += series * 2 * SECOND
            found.append(filler.update(measured, step * PERIOD_S + series * 2))
    live = of_kind(joined(found), Kind.FILLED)
    assert steps_of(live) == list(range(1300, 1340)) and set(live["note"]) == {Method.RIDGE}
    assert (
        np.abs(live["value"] - values[1300:1340, 0]).mean()
        < 0.15 * np.abs(values[1299, 0] - values[1300:1340, 0]).mean()
    )


def test_a_backlog_is_filled_alike_however_it_is_cut_into_batches(related):
    values, model = related
    steps = [step for step in range(1200, 1400) if not 1300 <= step < 1340], range(1200, 1400), range(1200, 1400)
    backlog = joined([readings(some, values[:, series], series) for series, some in enumerate(steps)])
    backlog, filler = backlog[np.argsort(backlog["time"])], taught(model)
    in_batches = joined([filler.update(batch, 0, silence_counts=False) for batch in np.array_split(backlog, 23)])
    assert in_batches["value"] == pytest.approx(at_once(backlog, taught(model))["value"], abs=1e-4)


def test_only_the_sensor_that_drifts_from_its_neighbours_is_flagged(related):
    values, model = related
    values = values + np.outer((np.arange(1500) - 1400).clip(0, 30) * 0.2, (1, 0, 0))
    measured = joined([readings(range(1200, 1435), values[:, series], series) for series in range(3)])
    flags = of_kind(at_once(measured, taught(model)), Kind.FLAGGED)
    assert set(flags[["series", "note"]].tolist()) == {(0, Fault.DRIFT)} and 1400 < min(steps_of(flags)) < 1430


@pytest.mark.parametrize("frozen", range(3))
def test_the_neighbours_of_a_frozen_sensor_are_not_blamed(related, frozen):
    values, model = related
    values = values + np.outer((np.arange(1500) - 1400).clip(0) * 0.4, (1, 2, -1))
    values[1400:, frozen] = values[1400, frozen]
    measured = joined([readings(range(1200, 1435), values[:, series], series) for series in range(3)])
    assert set(of_kind(at_once(measured, taught(model)), Kind.FLAGGED)["series"]) == {frozen}


def test_a_drift_that_has_ended_leaves_no_flag_on_a_neighbour(related):
    values, model = related
    values = values + np.outer((np.arange(1500) - 1300).clip(0) * (np.arange(1500) < 1340), (0.3, 0, 0))
    measured = joined([readings(range(1000, 1500), values[:, series], series) for series in range(3)])
    flags = of_kind(at_once(measured, taught(model)), Kind.FLAGGED)
    assert set(flags["series"]) == {0} and all(1300 < step <= 1340 for step in steps_of(flags))


def test_a_fill_follows_its_neighbours_to_a_record_and_the_record_is_no_fault(related):
    values, model = related
    values = values + np.outer((np.arange(1500) - 1400).clip(0, 40) / 60 * np.ptp(values[:, 0]), (1, 2, -1))
    steps = [*range(1410), *range(1440, 1460)], range(1460), range(1460)
    found = at_once(
        joined([readings(some, values[:, series], series) for series, some in enumerate(steps)]), taught(model)
    )
    live = of_kind(found, Kind.FILLED)["value"]
    assert live[-1] > values[:1410, 0].max() + 0.15 * np.ptp(values[:1410, 0])
    assert np.abs(live - values[1410:1440, 0]).mean() < 0.5 and not len(of_kind(found, Kind.FLAGGED))


def test_lessons_stored_before_a_field_was_added_still_open(related):
    learnt = related[1].lessons
    older = repack_fields(learnt.lessons[[name for name in LESSON.names if name not in ("usual_weights", "unrest")]])
    read = Lessons.from_bytes(Lessons(learnt.names, older, learnt.weights).to_bytes())
    assert (read.lessons[list(older.dtype.names)] == older).all() and (read.weights == learnt.weights).all()
    assert not read.lessons["usual_weights"].any()


def restarted(filler, model, without=()):
    saved, second = unpack_arrays(pack_arrays(snapshot.snapshot_of(filler))), new_filler()
    snapshot.restore(second, {name: saved[name] for name in saved if name not in without}, 0)
    teach(second.engine.forecaster, [model], list("abc"))
    return second


def test_a_models_record_in_service_survives_a_restart_and_an_older_snapshot_opens(related):
    values, model = related
    before, after = (
        joined([readings(steps, values[:, series], series) for series in range(3)])
        for steps in (range(1200, 1408), [*range(1408, 1440), *range(1470, 1480)])
    )
    (first := taught(model)).update(before, 0)
    second, from_older = restarted(first, model), restarted(first, model, without=["gap_miss"])
    fills = at_once(after, first)
    assert len(fills) == 180 and at_once(after, second).tolist() == fills.tolist()
    assert at_once(after, from_older)["value"] == pytest.approx(fills["value"], abs=0.5)


def test_a_snapshot_that_held_all_of_a_sensor_in_one_record_carries_on_alike():
    def hourly(steps):
        return records(np.zeros(len(steps)), START + np.array(steps) * HOUR, NOISY[steps])

    (first := new_filler()).update(hourly([*range(300)]), 0)
    saved, second = snapshot.snapshot_of(first), new_filler()
    sensors, cases = saved["sensors"], saved.pop("cases")
    kept = {name: sensors[name] for name in sensors.dtype.names if name != "recent_miss"}
    kept |= {"case": cases, "watch": sensors[["recent_miss"]]}
    saved["sensors"] = np.zeros(1, [(name, field.dtype, field.shape[1:]) for name, field in kept.items()])
    for name, field in kept.items():
        saved["sensors"][name] = field
    snapshot.restore(second, {name: saved[name] for name in saved if name != "origins"}, 0)
    assert pack_arrays(snapshot.snapshot_of(second)) == pack_arrays(snapshot.snapshot_of(first))


def test_a_long_grid_is_filled_in_lanes_much_as_in_one_run_and_no_lane_sees_the_future(related, monkeypatch):
    values, model = related
    gappy, phase = values.copy(), (np.arange(1500) + 10) % 100
    gappy[20:][phase[20:] < 5] = gappy[20:, 0][phase[20:] < 15] = np.nan

    def filled(rows, live):
        grid = Grid(list("abc"), START + np.arange(rows) * PERIOD_S * SECOND, PERIOD_S * SECOND, gappy[:rows])
        return fill_grid(grid, Plan(*shipped_models(), live, max_gap=50, model=model))

    in_one_run = filled(1500, live=False)
    for module in forecasting, screening:
        monkeypatch.setattr(module, "_LEAST_WARM_UP", 300)  # so that every seam falls inside a gap
    in_lanes, shorter = filled(1500, live=False), filled(1003, live=True)
    assert in_lanes[["series", "time", "kind"]].tolist() == in_one_run[["series", "time", "kind"]].tolist()
    assert np.abs(in_lanes["value"] - in_one_run["value"]).mean() < 0.02
    assert filled(1500, live=True)[: len(shorter)].tolist() == shorter.tolist()


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 60), st.floats(allow_nan=False, allow_infinity=False)), max_size=80
    )
)
def test_no_stream_makes_a_fill_that_is_not_a_number(stream):
    filler, found = new_filler(), []
    filler.update(joined([readings(range(8), series=series) for series in range(3)]), 0)
    for now, (series, step, value) in enumerate(stream):
        found.append(filler.update(readings([step], np.full(61, value), series), now * 7))
    assert np.isfinite(joined(found)["value"]).all() and np.isfinite(filler.engine.forecaster.sensors["state"]).all()


def test_a_sensor_that_has_only_ever_rested_does_not_drift_when_its_neighbours_move():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1, (1500, 3)).cumsum(axis=0)
    values[:1200, 0] = 0
    grid = Grid(list("abc"), START + np.arange(1500) * PERIOD_S * SECOND, PERIOD_S * SECOND, values)
    flags = of_kind(fill_grid(grid, Plan(*shipped_models())), Kind.FLAGGED)
    assert not (flags[flags["series"] == 0]["time"] < 1200).any()
