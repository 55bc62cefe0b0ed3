"""`fieldglass gateway` against real Mosquitto and InfluxDB."""

import io
import json
import resource
import shutil
import sqlite3
import subprocess
import time
import urllib.error
import urllib.request

import pytest
from paho.mqtt.client import MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from PIL import Image

from fieldglass.models.file import SHIPPED
from fieldglass.wafers.films import as_csv, simulate_films
from ports import SerialDevice
from servers import InfluxDb, Mosquitto, VictoriaMetrics
from sites import Site
from support import photo, refusal, wait_for


@pytest.fixture
def site_on(tmp_path, service):
    return lambda broker, *options, name="farm": Site(tmp_path / name, service, broker, *options)


def timestamped(numbers, sensors=100):
    start = int(time.time()) // 3600 * 3600 - 7200
    return [(f"s/{number % sensors}", json.dumps({"ts": start + number // sensors, "x": number})) for number in numbers]


def status_of(url, **headers):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, headers=headers)).status
    except urllib.error.HTTPError as error:
        return error.code


def test_100_000_readings_arrive_once_each_through_kills_and_outages(site_on, broker, influx):
    site, messages = site_on(broker, "--influx", influx.url, "--topic", "s/#").start(), timestamped(range(100_000))
    site.gateway.stop()
    broker.publish(messages[:60_000])
    for progress in (5000, 20_000):
        site.start(until="page")
        wait_for(lambda progress=progress: site.figure("stored") >= progress)
        site.gateway.kill()
    influx.stop()
    site.start()
    broker.stop()
    broker.start().publish(messages[60_000:])
    wait_for(lambda: site.figure("stored") == 100_000, 120)
    assert status_of(f"{site.gateway.url}health") == 503
    influx.start()
    wait_for(lambda: influx.count() >= 100_000 and status_of(f"{site.gateway.url}health") == 200, 120)

    assert sorted(row["value"] for row in influx.query("SELECT value FROM reading")) == list(range(100_000))
    assert sorted(float(row["value"]) for row in site.export()) == list(range(100_000))
    assert site.figure("received") == sum(map(site.figure, ("stored", "duplicate", "ignored", "rejected")))
    site.gateway.stop()


@pytest.mark.parametrize("name", ["gateway.toml", "data/journal.db", "data/journal.db-wal", "readings.xlsx"])
def test_export_refuses_the_gateways_own_files_and_a_workbook(name, site_on, broker):
    site = site_on(broker)
    assert name in refusal("export", "--config", site.config, "--out", site.folder / name)


def test_a_full_disk_holds_back_acknowledgements(site_on, broker):
    site = site_on(broker).start()
    no_limit = resource.RLIM_INFINITY
    resource.prlimit(site.gateway.process.pid, resource.RLIMIT_FSIZE, (20_000, no_limit))  # fails the writes alike
    broker.publish([("s/x", str(number)) for number in range(500)])
    wait_for(lambda: any(problem.startswith("MQTT") for problem in site.api("site")["problems"]))
    site.gateway.kill()
    site.start()
    wait_for(lambda: site.figure("stored") == 500)
    assert [float(row["value"]) for row in site.export()] == list(range(500))


def test_bad_messages_do_not_block_good_ones_and_retained_ones_are_not_news(site_on, broker):
    broker.publish([("s/old", "1")], retain=True)
    site = site_on(broker).start()
    broker.publish([("s/bad", "{")] * 10_000 + [("s/good", "2")])
    wait_for(lambda: site.figure("stored"))
    site.gateway.stop()
    site.start()
    wait_for(lambda: site.figure("ignored") >= 2)
    assert [row["sensor"] for row in site.export()] == ["s/good"] and site.figure("rejected") == 10_000
    assert "JSON is broken" in site.api("site")["set_aside"][0]["reason"]


def test_overlapping_and_former_topics_double_nothing(site_on, broker):
    site = site_on(broker).start()
    site.gateway.stop()
    site.config.write_text(site.config.read_text().replace('["#"]', '["s/+", "s/#", "s/x"]'))
    site.start()
    broker.publish([("s/x", "1"), ("s/end", "1")])
    wait_for(lambda: site.api("sensors", q="end")["total"])
    assert [row["sensor"] for row in site.export()] == ["s/end", "s/x"]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_messages_of_any_qos_and_with_properties(protocol, site_on, broker):
    site = site_on(broker).add(f'protocol = "{protocol}"', under="[mqtt]").start()
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = "long enough for two length bytes", "x" * 300
    client = broker.client(protocol=MQTTv5)
    for qos in range(3):
        message = {"topic": "s/x", "payload": str(qos), "qos": qos}
        client.publish(**message)
        client.publish(**message, properties=properties).wait_for_publish(10)
    wait_for(lambda: site.figure("stored") == 6)
    assert sorted(row["value"] for row in site.export()) == ["0.0", "0.0", "1.0", "1.0", "2.0", "2.0"]


def test_it_resubscribes_to_a_broker_that_forgot_it(site_on, broker):
    site = site_on(broker).start()
    broker.process.kill()
    wait_for(lambda: status_of(f"{site.gateway.url}health") == 503)
    time.sleep(6)
    broker.start()
    wait_for(lambda: site.gateway.log.count("subscribed") == 2)
    broker.publish([("s/x", "1")])
    wait_for(lambda: site.figure("stored") == 1)
    wait_for(lambda: site.api("site")["figures"]["broker_dropped"] == 0)


def test_gaps_are_filled_live_as_their_own_series_and_silence_is_announced(site_on, broker, influx):
    site, alerts = (
        site_on(broker, "--influx", influx.url).add("[sensors]\nmax_gap_periods = 8\nsilent_after_s = 2").start(),
        broker.listen("fieldglass/farm/alert"),
    )
    start = time.time() - 5
    broker.publish([("tank", json.dumps({"ts": start + step / 4, "level": 3 + step / 100})) for step in range(20)])
    wait_for(lambda: alerts and influx.count("filled") == 8)
    assert json.loads(alerts[0][1]).items() >= {"alert": "silent", "sensor": "tank/level", "active": True}.items()
    assert influx.count() == 20 and len(site.export("filled")) == 8
    assert all(row["low"] <= row["value"] <= row["high"] for row in influx.query("SELECT * FROM filled"))
    assert {row["sensor"] for row in site.export()} == {
        "tank/level"
    }  # it heard its own alert, and took nothing from it


def test_awkward_names_and_mixed_types_reach_influxdb(site_on, broker, influx):
    site_on(broker, "--influx", influx.url).start()
    broker.publish(
        [("a b,c=d/k\u00fcche\\", json.dumps({"time ": 1, "_x\ny": value, "": 2})) for value in (21, 21.5, "22")]
    )
    wait_for(lambda: influx.count() == 6)
    assert {(row["sensor"], row["field"]) for row in influx.query("SELECT * FROM reading")} == {
        ("a b,c=d/k\u00fcche%5C", "_x%0Ay"),
        ("a b,c=d/k\u00fcche%5C", "-"),
    }


def test_only_the_line_that_influxdb_refuses_is_set_aside(site_on, broker, influx):
    urllib.request.urlopen(f"{influx.url}/query", b"q=CREATE DATABASE fieldglass WITH DURATION 7d").read()
    site = site_on(broker, "--influx", influx.url).start()
    broker.publish([("old", json.dumps({"ts": time.time() - 90 * 86_400, "x": 1})), *timestamped(range(50))])
    wait_for(lambda: site.figure("influx_refused") == 1 and influx.count() == 50)
    assert "retention" in site.api("site")["set_aside"][0]["reason"] and len(site.export()) == 51


def test_the_v2_endpoint_against_victoriametrics(site_on, broker, server):
    victoria = server(VictoriaMetrics)
    site_on(broker, "--influx", victoria.url).add('version = 2\norg = "o"\ntoken = "t"', under="[influx]").start()
    broker.publish(timestamped(range(10), sensors=1))

    def stored():
        urllib.request.urlopen(f"{victoria.url}/internal/force_flush")
        series = urllib.request.urlopen(f"{victoria.url}/api/v1/export?match[]=reading_value").read().splitlines()
        return sorted(value for line in series for value in json.loads(line)["values"])

    wait_for(lambda: stored() == list(range(10)))


def test_two_sites_share_a_broker_and_a_database(site_on, broker, influx):
    for name in ("north", "south"):
        site_on(broker, "--influx", influx.url, "--topic", f"{name}/#", name=name).start()
    broker.publish([("north/t", "1"), ("south/t", "2"), ("south/u", "3")])
    wait_for(lambda: influx.count() == 3)
    assert {row["site"]: row["count"] for row in influx.query("SELECT count(value) FROM reading GROUP BY site")} == {
        "north": 1,
        "south": 2,
    }


def test_tls_and_logins_for_broker_and_database(site_on, server, tmp_path):
    certificate, key, passwords = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "passwords"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "us", "s3cret-mqtt"], check=True)
    broker = server(Mosquitto, settings=f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}")
    influx = server(InfluxDb)
    create = b"q=CREATE USER us WITH PASSWORD 's3cret-db' WITH ALL PRIVILEGES"
    urllib.request.urlopen(f"{influx.url}/query", create).read()  # the headers come before the work is done
    influx.stop()
    influx.settings = (
        f'auth-enabled = true\nhttps-enabled = true\nhttps-certificate = "{certificate}"\nhttps-private-key = "{key}"'
    )
    influx.start()
    site = site_on(broker, "--influx", influx.url.replace("http", "https"))
    site.add('tls = true\nusername = "us"\npassword = "wrong-mqtt"', under="[mqtt]").add(
        'username = "us"\npassword = "wrong-db"', under="[influx]"
    )

    def complains_of(*words):
        site.start(until="page")
        wait_for(lambda: all(word in str(site.api("site")["problems"]) for word in words))
        site.gateway.stop()
        assert "wrong-" not in site.gateway.log

    complains_of("MQTT: cannot reach", "InfluxDB: cannot reach", "CERTIFICATE_VERIFY_FAILED")
    site.add(f'ca_file = "{certificate}"', under="[mqtt]").add(f'ca_file = "{certificate}"', under="[influx]")
    complains_of("mqtt.password", "401")
    site.config.write_text(site.config.read_text().replace("wrong-", "s3cret-"))
    site.start()
    broker.publish(
        timestamped(range(300)),
        prepare=lambda client: (client.tls_set(str(certificate)), client.username_pw_set("us", "s3cret-mqtt")),
    )
    wait_for(
        lambda: site.figure("stored") == 300 and site.figure("undelivered") == 0 and site.figure("influx_written") > 300
    )
    assert "s3cret" not in site.gateway.log + str(site.api("site"))


def test_a_serial_sensor_survives_unplugging_and_half_a_line_is_dropped(site_on, broker, tmp_path):
    device = SerialDevice(tmp_path / "tty")
    site = site_on(broker).add(f'[[serial]]\nname = "uno"\nport = "{device.path}"').start(until="reading uno")
    device.say("t=1\r\nt=2\r\nt=9")
    wait_for(lambda: site.figure("stored") == 2)
    device.unplug()
    site.gateway.says("uno is away")
    device.plug_in()
    wait_for(lambda: site.gateway.log.count("reading uno") == 2)
    device.say('{"t": 3}\n')
    wait_for(lambda: site.figure("stored") == 3)
    assert [(row["sensor"], row["value"]) for row in site.export()] == [("serial/uno/t", f"{t}.0") for t in (1, 2, 3)]


def test_jpeg_cameras_are_off_until_named_and_models_swap_without_a_restart(site_on, broker):
    jpeg = io.BytesIO()
    Image.fromarray(photo()).save(jpeg, "JPEG")
    site = site_on(broker).add('[[cameras]]\nname = "gate"\ntopic = "esp/gate"').start()
    broker.publish([("esp/other", jpeg.getvalue()), ("esp/gate", b"no picture"), ("esp/gate", jpeg.getvalue()[:900])])
    wait_for(lambda: site.figure("rejected") == 2 and site.figure("frames_unreadable") == 1)

    def restored_by():
        count = site.figure("frames_restored")
        broker.publish([("esp/gate", jpeg.getvalue())])
        wait_for(lambda: site.figure("frames_restored") > count)
        return site.api("cameras")["cameras"][0]["restored_by"]

    assert restored_by() == "restore-x2"
    assert next((site.folder / "data/pictures/gate").glob("*-received.jpg")).read_bytes() == jpeg.getvalue()
    (site.folder / "models").mkdir()
    ours = shutil.copy(SHIPPED / "fast-x2.tflite", site.folder / "models/restore-x2.tflite")
    assert restored_by() == "fast-x2"
    ours.write_bytes(ours.read_bytes()[:5000])
    assert restored_by() == "fast-x2" and "is not in use" in str(site.api("site")["notices"])


def test_damage_met_while_running_is_salvaged_unattended(site_on, broker):
    site = site_on(broker).start()
    broker.publish([("s/x", "1")])
    wait_for(lambda: site.figure("stored"))
    with sqlite3.connect(site.folder / "data/journal.db") as database:
        database.execute("INSERT INTO journal VALUES (NULL, 1, x'00ff')")
    database.close()
    site.gateway.says("salvaged")
    wait_for(lambda: site.gateway.log.count("subscribed") == 2)
    broker.publish([("s/x", "2")])
    wait_for(lambda: site.figure("stored") == 2)
    assert [row["value"] for row in site.export()] == ["1.0", "2.0"] and "salvaged" in str(site.api("site")["notices"])


def test_the_page_refuses_other_sites_and_wants_its_token(site_on, broker):
    site = site_on(broker).start()
    assert urllib.request.urlopen(site.gateway.url).headers["X-Content-Type-Options"] == "nosniff"
    assert status_of(site.gateway.url) == 200 and status_of(f"{site.gateway.url}api/sensors?limit=-1") == 400
    assert (
        status_of(site.gateway.url, Host="rebound.invalid")
        == status_of(site.gateway.url, Origin="http://other.invalid")
        == 403
    )
    site.gateway.stop()
    site.add(f'token = "{"t" * 16}"', under="[page]").start()
    assert status_of(site.gateway.url) == status_of(site.gateway.url, Authorization="Bearer wrong") == 401
    assert status_of(site.gateway.url, Authorization=f"Bearer {'t' * 16}") == 200
    assert (
        urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        .open(f"{site.gateway.url}?token={'t' * 16}")
        .status
        == 200
    )


def test_wafer_maps_come_by_serial_and_mqtt_and_go_to_the_page_influxdb_and_mqtt(site_on, broker, influx, tmp_path):
    device, films = SerialDevice(tmp_path / "tty"), simulate_films(2, 3, False, seed=1)
    site, announced = site_on(broker, "--influx", influx.url), broker.listen("fieldglass/farm/wafer")
    site.add(f'[[wafers]]\nname = "bench"\nport = "{device.path}"')
    site.add('[[wafers]]\nname = "line"\ntopic = "probe"\nlimit_percent = 50')
    site.start().gateway.says("reading bench")
    device.say(
        "WAFER ID,W7\nsite,value\n" + "".join(f"{site},{value}\n" for site, value in enumerate(films[0].values, 1))
    )
    broker.publish([("probe", as_csv(films[1:])), ("probe", '{"values": [1, null, 3]}'), ("probe", "1\n2\n3")])
    wait_for(
        lambda: site.figure("wafers_refused") == 2 and len(announced) == len(influx.query("SELECT * FROM wafer")) == 2
    )

    grades = {grade["probe"]: grade for grade in site.api("wafers")["wafers"]}
    assert (grades["bench"]["wafer"], grades["bench"]["uniform"], grades["line"]["uniform"]) == (
        "W7",
        films[0].is_uniform,
        True,
    )
    assert (
        Image.open(urllib.request.urlopen(f"{site.gateway.url}api/wafers/{grades['bench']['id']}/contour")).format
        == "PNG"
    )
    assert all(row["contour"].startswith("data:image/png") for row in influx.query("SELECT * FROM wafer"))
    assert "point 2 is missing" in str(site.api("site")["set_aside"]) and not site.export()
