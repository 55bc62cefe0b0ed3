"""`doctor`, `nodes` and the watchdog."""

import shutil
import socket

import pytest
from PIL import Image

from fieldglass.config.roles import load_either
from fieldglass.config.shared import Radio
from fieldglass_hardware import checks, clock
from fieldglass_hardware.rfm9x import Rfm9x
from fieldglass_hardware.twins import sx127x
from fieldglass_hardware.twins.air import Air
from ports import SerialDevice
from servers import Mosquitto
from sites import Site
from support import ROOT, photo, refusal, run, run_json, wait_for


def doctor(*options, status=0):
    return {
        check["name"]: (check["status"], check["detail"])
        for check in run_json("doctor", *options, status=status)["checks"]
    }


def statuses(found, *names):
    return [found[name][0] for name in names]


def test_with_no_config_what_is_absent_is_skipped():
    found = doctor()
    assert statuses(found, "config", "radio", "camera", "serial", "broker", "database") == ["skip"] * 6
    assert statuses(found, "disk", "libaom", "models") == ["pass"] * 3 and " ms" in found["models"][1]


def test_a_sound_gateway_passes_and_each_failure_names_its_fix(tmp_path, service, broker, influx, monkeypatch):
    site, device = Site(tmp_path / "farm", service, broker, "--influx", influx.url), SerialDevice(tmp_path / "tty")
    site.add(f'[[serial]]\nname = "weir"\nport = "{device.path}"').start()
    assert statuses(doctor("--config", site.config), "serial weir", "database") == ["skip", "pass"]
    site.gateway.stop()
    assert statuses(doctor("--config", site.config), "config", "serial weir", "broker", "influxdb") == ["pass"] * 4

    for stop in (broker.stop, influx.stop, device.unplug):
        stop()
    (site.folder / "models").mkdir()
    (site.folder / "models/masks.tflite").write_text("junk")
    monkeypatch.setenv("FIELDGLASS_LIBAOM", "absent.so")
    found = doctor("--config", site.config, status=1)
    fixes = {
        "broker": "start the broker",
        "influxdb": "`influx.url`",
        "serial weir": "plug it in",
        "models": "convert",
        "libaom": "apt install",
    }
    assert {name for name, (status, _) in found.items() if status == "fail"} - {"clock"} == fixes.keys()
    assert all(fix in found[name][1] for name, fix in fixes.items())


def test_a_bad_config_and_a_refused_login_fail(tmp_path, service, server):
    site = Site(tmp_path / "farm", service, server(Mosquitto, settings="allow_anonymous false"))
    assert "check `username`" in doctor("--config", site.config, status=1)["broker"][1]
    assert "did you mean `host`" in doctor("--config", site.add("hots = 1").config, status=1)["config"][1]


def test_the_camera_is_checked_from_a_folder_that_cannot_be_entered(tmp_path, monkeypatch):
    run("init", tmp_path, "--region", "EU868")
    (tmp_path / "node.toml").write_text((tmp_path / "node.toml").read_text().partition("[wifi]")[0])
    shutil.copy(ROOT / "tests/picamera2_twin.py", tmp_path / "picamera2.py")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert "gives 640x480" in doctor("--config", tmp_path / "node.toml", status=1)["camera"][1]


@pytest.mark.parametrize(("version", "status"), [(0x12, "pass"), (0x00, "fail")])
def test_the_radio_is_judged_by_its_version_register(version, status, monkeypatch):
    monkeypatch.setitem(sx127x._AFTER_RESET, sx127x.VERSION, version)
    wiring = sx127x.Sx127x(sx127x.Ether(Air())).wiring
    check = checks.Check.of(
        "radio", lambda: checks.radio(Radio(region="EU868"), True, lambda config: Rfm9x(config, wiring))
    )
    assert check.status == status and ("CE1" if version else "chip_select_pin") in check.detail


def test_a_clock_that_ntp_has_not_set_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_TIMESYNCD", tmp_path)
    monkeypatch.setattr(clock, "_BATTERY_CLOCK", tmp_path / "none")
    assert checks.Check.of("clock", checks.wall_clock).status == "fail"
    (tmp_path / "synchronized").touch()
    assert checks.Check.of("clock", checks.wall_clock).status == "pass"


def test_a_running_gateway_hears_an_added_node_and_not_a_revoked_one(tmp_path, service, broker):
    site = Site(tmp_path / "farm", service, broker).start()
    config = site.folder / run("nodes", "add", "door", "--task", "masks", "--config", site.config).stdout.strip()
    (tmp_path / "in").mkdir()
    Image.fromarray(photo("astronaut", 200, 200)).save(tmp_path / "in/0.png")
    config.write_text(config.read_text().replace('"picamera2"', '"folder"\nfolder = "../in"'))
    site.gateway.says("the nodes are now camera-1, door")
    wait_for(lambda: site.gateway.log.count("subscribed") == 2)
    node = service("node", "--config", config)
    [frame] = wait_for(lambda: site.api("cameras")["cameras"], 60)
    assert frame["camera"] == "door" and len(frame["results"]["masks"]) == 1
    listed = run_json("nodes", "list", "--config", site.config)["nodes"]
    assert [(one["name"], one["address"], bool(one["last_heard"])) for one in listed] == [
        ("camera-1", 1, False),
        ("door", 2, True),
    ]
    node.stop()

    run("nodes", "revoke", "door", "--config", site.config)
    wait_for(lambda: site.gateway.log.count("subscribed") == 3)
    shutil.copy(tmp_path / "in/0.png", tmp_path / "in/1.png")
    service("node", "--config", config)
    wait_for(lambda: site.figure("wifi_unauthentic"), 60)
    assert site.figure("frames_received") == 1 and "# the broker keeps our backlog" in site.config.read_text()


def test_node_names_are_checked_and_the_last_node_can_go_and_come_back(tmp_path):
    run("init", tmp_path, "--region", "EU868")
    config = "--config", tmp_path / "gateway.toml"
    assert "already a camera-1" in refusal("nodes", "add", "camera-1", *config)
    assert "letters, digits" in refusal("nodes", "add", '../x"', *config)
    assert "already exists" in refusal("nodes", "add", "gateway", *config)
    assert "the nodes are camera-1" in refusal("nodes", "revoke", "x", *config)
    run("nodes", "add", "door", *config)
    assert len({load_either(tmp_path / f"{name}.toml").data_dir for name in ("node", "door")}) == 2
    run("nodes", "revoke", "door", *config)
    old_key = (tmp_path / "keys/camera-1.key").read_text()
    run("nodes", "revoke", "camera-1", *config)
    assert run("nodes", "list", *config).stdout == ""
    run("nodes", "add", "camera-1", *config)
    assert (tmp_path / "keys/camera-1.key").read_text() != old_key and len(
        run_json("nodes", "list", *config)["nodes"]
    ) == 1


def test_adding_a_node_spares_the_key_of_one_that_was_renamed(tmp_path):
    run("init", tmp_path, "--region", "EU868")
    config = tmp_path / "gateway.toml"
    config.write_text(config.read_text().replace('"camera-1"', '"weir"'))
    assert "another node's key" in refusal("nodes", "add", "camera-1", "--config", config)


@pytest.mark.parametrize("role", ["gateway", "node"])
def test_a_service_feeds_systemds_watchdog(role, tmp_path, service, broker, monkeypatch):
    site, name = Site(tmp_path / "farm", service, broker), f"fieldglass-test-{broker.port}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(30)
        service(role, "--config", site.folder / f"{role}.toml")
        assert systemd.recv(100).split() == [b"READY=1", b"WATCHDOG=1"]
