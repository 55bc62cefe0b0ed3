"""No Pi boots here, so each file is checked by the tool that will read it."""

import configparser
import shutil
import subprocess
import sys
import zipfile

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from fieldglass.config.roles import load_either
from fieldglass_hardware.provisioning.machine import Wifi
from fieldglass_hardware.provisioning.wheels import conditional_needs
from support import FIELDGLASS, ROOT, refusal, run, run_json

CMDLINE = "console=serial0,115200 root=PARTUUID=4e639091-02 rootfstype=ext4 rootwait resize"
WIFI_NAME = 'it\'s $(reboot) "5G"'
KEY = (
    Ed25519PrivateKey.generate()
    .public_key()
    .public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    .decode()
)


@pytest.fixture
def site(tmp_path):
    run("init", tmp_path / "farm", "--region", "EU868")
    (tmp_path / "id.pub").write_text(f"{KEY} me@laptop\r\n")
    return tmp_path / "farm"


@pytest.fixture
def card(tmp_path):
    (folder := tmp_path / "bootfs").mkdir()
    (folder / "config.txt").write_text("camera_auto_detect=1\n[pi5]\ndtoverlay=nospi10\n")
    (folder / "cmdline.txt").write_text(f"{CMDLINE}\n")
    return folder


def provision(card, config, *options):
    wifi = "--wifi", WIFI_NAME, "--wifi-password", "correct horse", "--country", "de"
    return run_json("provision", card, "--config", config, "--ssh-key", card.parent / "id.pub", *wifi, *options)


def tool(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def everything_on(folder):
    return b"".join(path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file())


def test_a_cloud_init_card_keeps_imagers_settings_and_passes_the_schema(card, site):
    (card / "user-data").write_text(
        "#cloud-config\ntimezone: Europe/Rome\nusers:\n- name: mine\nruncmd:\n- [echo, hi]\n"
    )
    for _ in range(2):
        assert provision(card, site / "node.toml", "--broker", "farm.local")["first_boot"] == "cloud-init"
    tool("cloud-init", "schema", "--config-file", card / "user-data")
    data, network = (yaml.safe_load((card / name).read_text()) for name in ("user-data", "network-config"))
    assert (data["hostname"], data["timezone"], len(data["runcmd"])) == ("camera-1", "Europe/Rome", 4)
    assert [(user["name"], user.get("ssh_authorized_keys")) for user in data["users"]] == [
        ("mine", None),
        ("field", [KEY]),
    ]
    wlan = network["network"]["wifis"]["wlan0"]
    assert wlan["regulatory-domain"] == "DE" and len(wlan["access-points"][WIFI_NAME]["password"]) == 64
    instance = yaml.safe_load((card / "meta-data").read_text())["instance-id"]
    assert (card / "cmdline.txt").read_text() == f"{CMDLINE} cfg80211.ieee80211_regdom=DE ds=nocloud;i={instance}\n"
    assert (card / "config.txt").read_text().count("[all]\ndtparam=spi=on\ndtoverlay=spi0-0cs\n") == 1
    assert b"correct horse" not in everything_on(card)
    assert load_either(card / "fieldglass/config/node.toml").wifi.host == "farm.local"


@pytest.mark.parametrize("from_imager", [False, True])
def test_a_firstrun_card_has_scripts_that_pass_shellcheck_and_names_that_stay_text(from_imager, card, site):
    if from_imager:
        (card / "firstrun.sh").write_text("#!/bin/bash\necho imager\nrm -f /boot/firstrun.sh\nexit 0\n")
        (card / "cmdline.txt").write_text(f"{CMDLINE} systemd.run=/boot/firstrun.sh systemd.run_success_action=reboot")
    for _ in range(2):
        assert provision(card, site / "gateway.toml")["first_boot"] == "firstrun.sh"
    tool("shellcheck", *card.rglob("*.sh"))
    script, command_line = (card / "firstrun.sh").read_text(), (card / "cmdline.txt").read_text()
    assert script.count("first-boot.sh take") == 1 and ("echo imager\nsh /boot" in script) == from_imager
    assert command_line.partition(" systemd.run=")[0] == f"{CMDLINE} cfg80211.ieee80211_regdom=DE"
    assert ("=/boot/firstrun.sh " in command_line) == from_imager and command_line.count("\n") == 1
    (connection := configparser.ConfigParser()).read(card / "fieldglass/wifi.nmconnection")
    assert bytes(map(int, connection["wifi"]["ssid"].split(";")[:-1])).decode() == WIFI_NAME
    assert "mosquitto" in (card / "fieldglass/packages").read_text()


def test_the_wifi_key_is_the_standards():
    assert Wifi("IEEE", "password", "US").key.startswith("f42c6fc52df0ebef9ebb4b90b38a5f90")  # IEEE 802.11, J.4.2


def test_the_units_are_valid_and_hardened(card, site):
    provision(card, site / "gateway.toml")
    unit = card / "fieldglass/fieldglass.service"
    unit.write_text(unit.read_text().replace("/opt/fieldglass/bin/fieldglass", FIELDGLASS))
    remarks = tool("systemd-analyze", "verify", unit, unit.with_name("fieldglass-install.service")).splitlines()
    assert [remark for remark in remarks if "fieldglass" in remark and "world-inaccessible" not in remark] == []
    tool("systemd-analyze", "security", "--offline=true", "--threshold=35", unit)


def test_a_node_gets_its_own_secrets_and_no_others(card, site, monkeypatch):
    run("nodes", "add", "other", "--config", site / "gateway.toml")
    provision(card, site / "other.toml")
    monkeypatch.setenv("BROKER_PASSWORD", "from the environment")
    (site / "node.toml").write_text(
        (site / "node.toml").read_text() + 'username = "u"\npassword = { env = "BROKER_PASSWORD" }'
    )
    provision(card, site / "node.toml", "--broker", "farm.local")
    monkeypatch.delenv("BROKER_PASSWORD")
    config = load_either(card / "fieldglass/config/node.toml")
    assert (
        config.wifi.password.get_secret_value() == "from the environment"
        and str(config.data_dir) == "/var/lib/fieldglass"
    )
    assert [
        (site / f"keys/{name}.key").read_bytes().strip() in everything_on(card) for name in ("camera-1", "other")
    ] == [True, False]


def test_a_gateway_gets_the_files_that_it_names_however_the_config_is_written(card, site):
    (site / "ca.pem").write_text("a certificate")
    (site / "gateway.toml").write_text(
        """site = "farm"
        nodes = [{ name = "a", address = 1, key = { file = "keys/camera-1.key" } }]
        radio.region = "EU868"
        influx.url = "https://db.invalid"
        influx.ca_file = "ca.pem"
        influx.token.file = "ca.pem"
        [sensors.ranges]
        model = [0, 1]"""
    )
    run("nodes", "add", "b", "--config", site / "gateway.toml")
    keys = [node.key_bytes for node in load_either(site / "gateway.toml").nodes]
    provision(card, site / "gateway.toml")
    shutil.rmtree(site)
    config = load_either(card / "fieldglass/config/gateway.toml")
    assert [node.key_bytes for node in config.nodes] == keys and len(keys) == 2
    assert config.influx.ca_file.read_text() == config.influx.token.get_secret_value() == "a certificate"


def test_a_folder_that_the_board_would_not_find_is_refused(card, site):
    (site / "node.toml").write_text((site / "node.toml").read_text().replace('"picamera2"', '"folder"\nfolder = "."'))
    assert "full path" in refusal("provision", card, "--config", site / "node.toml")


def test_a_boards_broker_queues_as_the_composed_one_does():
    def settings(path):
        return dict(line.split() for line in (ROOT / path).read_text().splitlines() if line and line[0] != "#")

    composed = settings("gateway/deploy/mosquitto.conf")
    for left_to_debian in ("listener", "allow_anonymous", "password_file", "persistence", "persistence_location"):
        del composed[left_to_debian]
    assert settings("hardware/fieldglass_hardware/provisioning/files/mosquitto.conf") == composed


def test_a_bundle_holds_what_the_board_needs_though_this_machine_does_not(tmp_path):
    needs = 'old>=1; python_version < "3.11"', 'arm; platform_machine == "aarch64"', 'docs; extra == "docs"'
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.writestr("a-1.dist-info/METADATA", "".join(f"Requires-Dist: {need}\n" for need in needs))
    assert [[*conditional_needs(tmp_path / "a.whl", python)] for python in ("3.10", "3.13")] == [
        ["old>=1", "arm"],
        ["arm"],
    ]


def test_our_wheel_installs_and_holds_the_models_and_the_page(site, tmp_path):
    run("provision", tmp_path / "jetson", "--script", "--config", site / "gateway.toml")
    [wheel] = (tmp_path / "jetson/wheels").iterdir()
    assert {"fieldglass/models/shipped/retina.tflite", "fieldglass_gateway/page/static/page.js"} < set(
        zipfile.ZipFile(wheel).namelist()
    )
    tool(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--target", tmp_path / "t", wheel)
    assert "provision" in tool("env", f"PYTHONPATH={tmp_path / 't'}", tmp_path / "t/bin/fieldglass", "--help")


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.13"], ids=["JetPack 6", "Bookworm", "Trixie"])
def test_every_dependency_has_an_aarch64_wheel(python):
    platform = "--python-platform", "aarch64-manylinux_2_35", "--python-version", python, "--only-binary", ":all:"
    assert "ai-edge-litert" in tool("uv", "pip", "compile", ROOT / "pyproject.toml", "--extra", "pi", *platform)


@pytest.mark.parametrize(
    ("spoil", "options", "words"),
    [
        ("cmdline.txt", (), "not a Pi's boot partition"),
        (None, ("--wifi", "net", "--wifi-password", "long enough"), "--country"),
        (None, ("--wifi", "net", "--country", "DE"), "needs a password"),
        (None, ("--hostname", "a;b"), "no host name"),
        (None, ("--ssh-key", __file__), "not an OpenSSH public key"),
        (None, ("--script",), "holds other things"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_card_as_it_was(spoil, options, words, card, site):
    if spoil:
        (card / spoil).unlink()
    before = everything_on(card)
    assert (
        words in refusal("provision", card, "--config", site / "node.toml", *options) and everything_on(card) == before
    )
