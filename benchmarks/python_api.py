"""The Python API beside the time inside its models. everything.py runs this."""

import time
from functools import partial

import cv2
import numpy as np

from fieldglass import MaskFinder, RetinaScreener, Upscaler
from fieldglass.filling.engine import Engine
from fieldglass.filling.lessons import LSTM_INPUTS, LSTM_UNITS, Lessons
from fieldglass.filling.profiles import Beat
from fieldglass.models.runner import Runner, runtime
from fieldglass.readings.records import Method
from fieldglass.times import DAY, HOUR
from support import photo


def best_ms(job):
    job()
    return min(_taken_ms(job) for _ in range(7))


def _taken_ms(job):
    started = time.process_time()
    job()
    return 1000 * (time.process_time() - started)


def beside_its_floor(name, job):
    """The floor is the time spent inside the TFLite interpreter."""
    invoke, inside_ms = runtime.Interpreter.invoke, []
    total_ms = best_ms(job)
    runtime.Interpreter.invoke = lambda self: inside_ms.append(_taken_ms(partial(invoke, self)))
    job()
    runtime.Interpreter.invoke = invoke
    print(f"{name}: {total_ms:.1f} ms, {total_ms / sum(inside_ms):.1f} times its models", flush=True)


def python_api(growths):
    cv2.setNumThreads(1)
    for name, work, sample, (width, height) in (
        ("Upscaler", Upscaler(4), "coffee", (128, 128)),
        ("MaskFinder", MaskFinder(), "astronaut", (400, 300)),
        ("RetinaScreener", RetinaScreener(), "retina", (640, 640)),
    ):
        for zoom in np.sqrt(growths):
            size = round(width * zoom), round(height * zoom)
            beside_its_floor(f"{name} at {size[0]}x{size[1]}", partial(work, photo(sample, *size)))
    print(f"a step of 2 sensors, which is the cost of the calls alone: {best_ms(engine_step(2)):.2f} ms")
    for count in np.multiply(1000, growths).tolist():
        beside_its_floor(f"a step of {count:,} sensors", engine_step(count))


def engine_step(count):
    """Every sensor has a ridge, eight neighbours and an LSTM of its own, with random weights."""
    from fieldglass.models.card import ModelCard, SiteContract
    from fieldglass_converters.convert import convert
    from fieldglass_converters.run_folder import TrainedModel
    from fieldglass_training.sensors.stacked import StackedLstms, one_step

    rng, who, samples = (
        np.random.default_rng(0),
        np.arange(count),
        np.zeros((1, count, LSTM_INPUTS + 2 * LSTM_UNITS), "f4"),
    )
    model = one_step([StackedLstms(count, LSTM_INPUTS, LSTM_UNITS).get_weights()])
    card = ModelCard(name="site", contract=SiteContract(sensors=count))
    lstms = Runner(convert(TrainedModel(model, card, samples, samples, samples[..., 0]))[0])
    engine, taught = Engine(Runner.load("general-lstm"), Runner.load("fault-judge"), count), Lessons.blank([""] * count)
    taught.lessons["neighbours"] = (who[:, None] + np.arange(1, 9)) % count
    taught.lessons["period_us"], taught.lessons["methods"], taught.lessons["input_spreads"] = (
        HOUR,
        Method.SENSOR_LSTM,
        1,
    )
    taught.weights["ridge"] = rng.normal(0, 0.01, taught.weights["ridge"].shape)
    engine.forecaster.teach(taught, who, lstms)
    times = iter(np.arange(20_000 * DAY, 20_010 * DAY, HOUR))

    def step():
        beat = Beat(np.full(count, next(times)), np.full(count, HOUR))
        engine.step(who, beat, beat.time_us, np.where(rng.random(count) < 0.05, np.nan, rng.random(count)))

    for _ in range(60):
        step()
    return step
