"""The shipped fault judge, on lone sensors of many habits that nothing has been learnt about."""

import numpy as np
import pytest
from scipy.signal import lfilter

from fieldglass.filling import recurrent, symptoms
from fieldglass.filling.engine import Engine
from fieldglass.filling.grid import Grid
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault
from fieldglass.times import DAY, HOUR

STEPS, RNG = np.arange(2400), np.random.default_rng(0)
AIR = 15 + 3 * np.sin(STEPS * np.pi / 12) + lfilter([1], [1, -0.95], RNG.normal(0, 0.4, len(STEPS)))
METER = RNG.poisson(30, len(STEPS)).cumsum().astype(float)


def spoilt(values, steps, value):
    return np.where(np.isin(STEPS, steps), value, values)


SOUND = {
    "air": AIR,
    "constant": np.full(len(STEPS), 5),
    "waking late": np.where(STEPS < 1500, 5, AIR),
    "switch": STEPS // 17 % 2,
    "door": (RNG.random(len(STEPS)) < 0.004).cumsum() % 2,
    "pulse": RNG.random(len(STEPS)) < 0.02,
    "meter": 1e9 + METER,
    "meter that idles at night": RNG.poisson(3 * (STEPS % 96 < 60)).cumsum(),
    "counter that wraps": STEPS % 700,
    "battery": np.round(4.2 - STEPS * 1e-4 + RNG.normal(0, 0.002, len(STEPS)), 2),
    "signal strength": np.round(RNG.normal(-80, 1, len(STEPS))),
}
AILING = {
    "a probe's error code": (spoilt(AIR, 2000, -127), Fault.SPIKE, range(2000, 2001)),
    "a wild number": (spoilt(AIR, 2000, 1e12), Fault.SPIKE, range(2000, 2001)),
    "a spike in the first days": (spoilt(AIR, 70, 85), Fault.SPIKE, range(70, 71)),
    "a meter that misreads": (spoilt(METER, 2000, 0), Fault.SPIKE, range(2000, 2001)),
    "a freeze for good": (spoilt(AIR, range(1000, 2400), AIR[1000]), Fault.STUCK, range(1000, 2400)),
    "a dead probe": (spoilt(AIR, range(2000, 2300), 0), Fault.STUCK, range(2000, 2300)),
    "a meter that stops": (spoilt(METER, range(2000, 2400), METER[2000]), Fault.STUCK, range(2000, 2400)),
}
OUTBURSTS = {"an error code, twice": [-127] * 2, "six times": [85] * 6, "wild numbers": [900, 1400]}
SOIL = np.round(20 * np.sin(STEPS * np.pi / 144) + np.random.default_rng(0).normal(0, 0.15, len(STEPS)))
SENSORS = SOUND | {name: values for name, (values, _, _) in AILING.items()}
SENSORS |= {name: np.r_[AIR[:2000], wild, AIR[2000 + len(wild) :]] for name, wild in OUTBURSTS.items()}
SENSORS |= {"soil": SOIL, "frozen soil probe": spoilt(SOIL, range(840, 864), SOIL[840])}
SENSORS |= {f"{unit:g}": unit * SENSORS["a freeze for good"] for unit in (1e-12, 1e11)}


@pytest.fixture(scope="module")
def flags():
    grid = Grid([*SENSORS], 20_000 * DAY + STEPS * HOUR, HOUR, np.column_stack([*SENSORS.values()]))
    engine, who = Engine(Runner.load("general-lstm"), Runner.load("fault-judge"), len(SENSORS)), np.arange(len(SENSORS))
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        turns = zip(grid.beats, STEPS[:, None] + 0 * who, grid.values, strict=True)
        found = np.concatenate([engine.step(who, *turn)[1] for turn in turns])
    return {
        name: dict(found[found["series"] == number][["time", "note"]].tolist()) for number, name in enumerate(SENSORS)
    }


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_sensor_is_never_flagged(flags, name):
    assert flags[name] == {}


@pytest.mark.parametrize("name", AILING)
def test_a_fault_is_flagged_soon_and_for_as_long_as_it_lasts(flags, name):
    _, fault, steps = AILING[name]
    first = min(flags[name])
    assert 0 <= first - steps.start < 20 and flags[name] == dict.fromkeys(range(first, steps.stop), fault)


@pytest.mark.parametrize("name", OUTBURSTS)
def test_a_loose_wire_is_flagged_for_each_of_its_few_readings(flags, name):
    assert sorted(flags[name]) == list(range(2000, 2000 + len(OUTBURSTS[name])))


def test_a_freeze_that_passes_for_a_coarse_sensors_rest_is_told_by_the_leap_that_ends_it(flags):
    assert flags["soil"] == {} and flags["frozen soil probe"] == {863: Fault.STUCK}


def test_a_sensors_units_make_no_difference(flags):
    assert flags["1e-12"] == flags["1e+11"] == flags["a freeze for good"]


def test_sensors_too_many_for_one_call_step_as_if_in_one():
    model, given = Runner.load("fault-judge"), RNG.normal(size=(2501, symptoms.COUNT + 24)).astype(np.float32)
    outputs = recurrent.advance(model, given[:, :-24], state := given[:, -24:].copy())
    assert np.hstack([outputs, state]) == pytest.approx(model(given), abs=1e-4)
