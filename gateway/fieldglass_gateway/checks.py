"""The self-tests that only a gateway has."""

import secrets
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from fieldglass.config.gateway import GatewayConfig, Influx, Models, Sensors
from fieldglass.errors import FieldglassError, SetupError
from fieldglass.filling.engine import Engine
from fieldglass.filling.profiles import Beat
from fieldglass.masks.finder import MaskFinder
from fieldglass.models.runner import Runner
from fieldglass.pictures.resize import lanczos
from fieldglass.pictures.samples import FUNDUS, PERSON, sample_photo
from fieldglass.retina.screener import RetinaScreener
from fieldglass.times import SECOND, now_us
from fieldglass.upscaling.upscaler import Upscaler
from fieldglass_gateway.model_shelf import ModelShelf
from fieldglass_gateway.outputs.influx_server import InfluxServer
from fieldglass_gateway.store.database import FILE_NAME, Database
from fieldglass_hardware.checks import AbsentError

_SENSORS = 1000


def models(config: Models, sensors: Sensors) -> str:
    """Each as the gateway would load it, on a usual input."""
    shelf = ModelShelf(config, lambda _name, runner: runner)
    person, eye = sample_photo(PERSON), sample_photo(FUNDUS)
    frame, small, eye = lanczos(person, (400, 300)), lanczos(person, (128, 128)), lanczos(eye, (448, 448))
    finder, screener = MaskFinder(shelf("masks"), shelf("faces")), RetinaScreener(shelf("retina"), shelf("fundus"))
    upscalers = [Upscaler(scale, shelf(f"restore-x{scale}")) for scale in (2, 3, 4)]
    if shelf.problems:
        raise SetupError("; ".join(shelf.problems.values()))
    engine = Engine(Runner.load(sensors.general_model), Runner.load(sensors.judge_model), _SENSORS)
    everyone, beat = np.arange(_SENSORS), Beat(np.array([now_us()]), np.array([SECOND]))
    jobs: dict[str, Callable[[], object]] = {
        "restoring 128 px by 4": lambda: upscalers[-1](small),
        "masks at 400x300": lambda: finder(frame),
        "retina": lambda: screener(eye),
        f"a step of {_SENSORS:,} sensors": lambda: engine.step(
            everyone, beat, beat.time_us + 0 * everyone, everyone * 1.0
        ),
    }
    return "; ".join(f"{name} takes {min(_milliseconds(job) for _ in range(3)):.1f} ms" for name, job in jobs.items())


def _milliseconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return 1000 * (time.perf_counter() - started)


def store(config: GatewayConfig) -> str:
    if not (config.data_dir / FILE_NAME).exists():
        raise AbsentError("the gateway has not run yet")
    try:
        with closing(Database(config.data_dir)) as database:
            with database.write() as writer:
                writer.execute("REPLACE INTO snapshots VALUES ('doctor', ?)", [mark := secrets.token_bytes(8)])
            if database.rows("SELECT state FROM snapshots WHERE name = 'doctor'") != [(mark,)]:
                raise sqlite3.DatabaseError("what was written does not read back")
            return f"{database.path} takes a write and reads it back"
    except (sqlite3.Error, OSError) as error:
        raise SetupError(f"{config.data_dir / FILE_NAME}: {error}; check its owner and the disk") from None


def influx(config: Influx | None, site: str) -> str:
    if config is None:
        raise AbsentError("the config has no [influx]")
    mark, time_ns = secrets.randbelow(10**9), now_us() * 1000
    with closing(InfluxServer(config)) as server:
        line = f"doctor,site={site} mark={mark} {time_ns}"
        server.write([line], known_good=line)
        try:
            answer = server.query(f"SELECT mark FROM doctor WHERE time = {time_ns}")
        except FieldglassError as error:
            raise SetupError(f"a write is taken but cannot be read back, so Grafana may see nothing: {error}") from None
    if str(mark) not in answer:
        raise SetupError(f"{config.url} takes a write but does not return it; check the retention, and both clocks")
    return f"{config.url} takes a write and reads it back"
