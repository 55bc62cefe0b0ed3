"""Tasks, faults and learning in a running gateway."""

import gzip
import io
import json
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from fieldglass.codec.budget import Budget
from fieldglass.codec.frame import CodedFrame, Coding
from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import load
from fieldglass.link import messages
from fieldglass.link.packets import Verdict
from fieldglass.tasks import FUNDUS_BYTES
from fieldglass_device.outbox import Outbox
from fieldglass_device.spool import Spool
from fieldglass_gateway import schooling
from fieldglass_gateway.gateway import Gateway
from sites import Site
from support import FIELDGLASS, photo, read_csv, refusal, run, wait_for

STARTED_S = int(time.time()) // 600 * 600


@pytest.fixture
def site(tmp_path, service, broker, influx):
    return Site(tmp_path / "farm", service, broker, "--influx", influx.url)


def jpeg(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def camera(name, tasks):
    return f'[[cameras]]\nname = "{name}"\ntopic = "cam/{name}"\nscale = 1\ntasks = {json.dumps(tasks)}'


def related_readings(steps, silent=()):
    """Of three sensors that share one wandering, a minute apart and ending now."""
    rng, start = np.random.default_rng(0), STARTED_S - 60 * 2400
    values = rng.normal(0, 0.3, 2400).cumsum()[:, None] * (1, 2, -1) + rng.normal(0, 0.03, (2400, 3))
    fields = (
        {name: value for name, value in zip("abc", values[step], strict=True) if name != "a" or step not in silent}
        for step in steps
    )
    return values, [
        ("s", json.dumps({"ts": start + 60 * step, **some})) for step, some in zip(steps, fields, strict=True)
    ]


def test_results_reach_the_store_influxdb_and_mqtt_but_pictures_stay_private(site, broker, influx):
    site.add(camera("door", ["masks"])).add(camera("eye", ["retina"])).start()
    heard = broker.listen("fieldglass/#")
    broker.publish([("cam/door", jpeg(photo("astronaut", 256, 256)))])
    broker.publish([("cam/eye", jpeg(photo(name, 448, 448))) for name in ("retina", "coffee")])
    wait_for(lambda: len(influx.query("SELECT * FROM retina")) == 2 and len(heard) == 7)

    door, _ = site.api("cameras")["cameras"]
    assert [face["label"] for face in door["results"]["masks"]] == ["without_mask"]
    assert [frame["results"]["retina"]["grade"] for frame in site.api("retina")["frames"]] == [None, 0]
    [counts] = influx.query("SELECT * FROM masks")
    assert (counts["camera"], counts["faces"], counts["without_mask"], counts["with_mask"]) == ("door", 1, 1, 0)
    screenings = [json.loads(payload) for topic, payload in heard if topic == "fieldglass/farm/retina"]
    assert [(one["gradable"], "not a diagnosis" in one["notice"]) for one in screenings] == [
        (True, True),
        (False, True),
    ]
    assert max(len(payload) for _, payload in heard) < 400
    assert not any(path.stat().st_mode & 0o077 for path in (site.folder / "data/pictures").rglob("*.*"))


def test_faces_are_forgotten_after_their_period_and_other_frames_are_not(site, broker):
    site.add("personal_days = 0.00005", under="format = 1").add(camera("door", ["masks"])).add(
        camera("weir", [])
    ).start()
    broker.publish([(f"cam/{name}", jpeg(photo("astronaut"))) for name in ("door", "weir")])
    wait_for(lambda: site.figure("frames_restored") == 2)
    wait_for(lambda: [frame["camera"] for frame in site.api("cameras")["cameras"]] == ["weir"])
    assert not list((site.folder / "data/pictures/door").iterdir())


def test_a_retina_camera_sends_enough_and_never_leans_on_another_patient(tmp_path):
    outbox, eye = Outbox(Spool(tmp_path, 10**8), Budget(max_bytes=FUNDUS_BYTES), ("retina",)), photo("retina", 448, 448)
    for _ in range(2):
        outbox.add_frame(eye)
        entry = outbox.next()
        frame = CodedFrame.from_bytes(messages.unwrap(entry.message)[1])
        assert (frame.coding, frame.tasks) == (Coding.KEY, ("retina",)) and len(frame.data) > 0.85 * FUNDUS_BYTES
        outbox.settle(entry, Verdict.STORED)
    assert outbox.spool.memory() is None

    run("init", tmp_path / "site", "--region", "EU868")
    config = tmp_path / "site/node.toml"
    config.write_text(config.read_text().replace("tasks = []", 'tasks = ["retina"]') + "[frames]\nmax_bytes = 900")
    assert f"a fundus needs {FUNDUS_BYTES} bytes" in refusal("node", "--config", config)


def test_a_fault_is_kept_marked_and_announced_once(site, broker, influx):
    site.add('[sensors.ranges]\n"*/Humidity" = [0, 100]').start()
    heard, now = broker.listen("fieldglass/farm/alert"), int(time.time())
    broker.publish(
        [("s", json.dumps({"ts": now - 9 + step, "humidity": value})) for step, value in enumerate((50, 655, 655, 51))]
    )
    wait_for(lambda: influx.count("flagged") == 2 and heard)
    assert [json.loads(payload)["fault"] for _, payload in heard] == ["out-of-range"] and influx.count() == 4
    assert site.api("sensors")["sensors"][0]["state"] == "out-of-range"
    for name in ("out.csv", "out.csv.gz"):
        run("export", "--config", site.config, "--out", site.folder / name, "--details")
    assert gzip.decompress((site.folder / "out.csv.gz").read_bytes()).startswith(b"time,sensor,value,kind,low,")
    assert [row["fault"] for row in read_csv(site.folder / "out.csv")] == ["", "out-of-range", "out-of-range", ""]


def test_the_gateway_learns_by_itself_and_remembers_through_a_restart(site, broker, influx):
    site.start()
    broker.publish(related_readings(range(900))[1])
    wait_for((site.folder / "data/lessons.npz").exists, 120)
    site.gateway.stop()
    values, later = related_readings(range(900, 1000), silent=range(950, 980))
    broker.publish(later)
    site.start()
    wait_for(lambda: influx.count("filled") == 60)
    live = influx.query("SELECT * FROM filled WHERE stage = 'live'")
    assert {row["method"] for row in live} == {"ridge"}
    assert np.abs([row["value"] for row in live] - values[950:980, 0]).mean() < 0.15


def test_its_timer_trains_an_lstm_for_each_sensor_and_puts_them_to_use(site, broker, influx, monkeypatch):
    monkeypatch.setattr(schooling, "_FIRST_LSTMS_AFTER_S", 0)
    monkeypatch.setattr(schooling, "_REST_PER_WORK", 0)
    command = FIELDGLASS, "train", "sensors", "--steps", "40", "--light", "--config", str(site.config), "--out"
    with closing(Gateway(load(GatewayConfig, site.config), train_lstms=command)) as gateway:
        wait_for(lambda: gateway.is_subscribed)
        broker.publish(related_readings(range(2200))[1])
        wait_for((site.folder / "data/sensor-lstms/site.tflite").exists, 200)
        broker.publish(related_readings(range(2200, 2300), silent=range(2250, 2260))[1])
        wait_for(lambda: influx.count("filled") == 20)
        # Deeper into the gap, so short a history may leave the trial to a simpler filler.
        assert {row["method"] for row in influx.query("SELECT * FROM filled LIMIT 6")} == {"sensor-lstm"}
        assert gateway.health.report()["notices"] == []
