import io
import urllib.request
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from fieldglass.codec.budget import Budget
from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import check
from fieldglass.config.node import Camera, NodeConfig
from fieldglass.errors import OutageError, SetupError
from fieldglass.link.messages import Line, Subject
from fieldglass.pictures.quality import psnr_db
from fieldglass_device import uplinks
from fieldglass_device.capture import Capture
from fieldglass_device.node import Node
from fieldglass_device.outbox import Outbox
from fieldglass_device.spool import Spool
from fieldglass_gateway.gateway import Gateway
from fieldglass_gateway.store import events
from fieldglass_hardware.cameras import open_camera
from fieldglass_hardware.rfm9x import Rfm9x
from fieldglass_hardware.twins.air import Air
from fieldglass_hardware.twins.sx127x import Ether, Sx127x
from ports import SerialDevice
from sites import Site
from support import KEY, photo, refusal, scene, wait_for


def test_the_two_commands_carry_frames_and_serial_readings_over_wifi(tmp_path, service, broker):
    site, pictures, device = Site(tmp_path / "farm", service, broker), scene(3), SerialDevice(tmp_path / "tty")
    (tmp_path / "in").mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / "in" / f"{number}.png")
    config = site.folder / "node.toml"
    text = (
        config.read_text()
        .replace('"picamera2"', '"folder"\nfolder = "../in"')
        .replace("interval_s = 60", "interval_s = 0.1")
    )
    config.write_text(f'readings_interval_s = 0.5\n{text}\n[[serial]]\nname = "weir"\nport = "{device.path}"')
    on_broker = broker.listen("#")

    node = service("node", "--config", config).says("reading weir")  # with no gateway yet, it spools
    device.say("level,flow\n0.42,7\n")
    site.start()
    wait_for(lambda: site.figure("frames_restored") == 3 and site.figure("readings") == 2, 60)
    [latest] = site.api("cameras")["cameras"]
    restored = Image.open(
        io.BytesIO(urllib.request.urlopen(f"{site.gateway.url}api/frames/{latest['frame']}/restored").read())
    )
    assert psnr_db(pictures[-1], np.asarray(restored)) > 28
    assert {row["sensor"]: row["value"] for row in site.export()} == {
        "nodes/camera-1/weir/level": "0.42",
        "nodes/camera-1/weir/flow": "7.0",
    }
    wait_for(lambda: any(topic == "fieldglass/farm/node" and b"uptime_s" in payload for topic, payload in on_broker))
    assert "another Fieldglass is using" in refusal("node", "--config", config)
    node.stop()
    site.gateway.stop()


def test_wifi_fails_over_to_lora_and_back_with_one_chain_of_references(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(uplinks, "_WIFI_REST_S", 1)
    ether, identity, wifi = (
        Ether(Air(0.1)),
        {"name": "n", "address": 1, "key": KEY},
        {"host": "127.0.0.1", "port": broker.port},
    )
    common = {"site": "s", "radio": {"region": "US915"}}
    gateway_config = check(
        GatewayConfig,
        common | {"nodes": [identity], "mqtt": wifi | {"client_id": "g"}, "page": {"port": 0}},
        "",
        tmp_path,
    )
    node_config = check(NodeConfig, common | identity | {"wifi": wifi, "frames": {"psnr_db": 28}}, "", tmp_path)

    def fitted():
        return Rfm9x(node_config.radio, Sx127x(ether).wiring)

    with closing(Gateway(gateway_config, fitted)) as gateway, closing(Node(node_config, fitted)) as node:
        pictures, sent = iter(scene(200)), []

        def next_frame_goes_over(way):
            node.outbox.add_frame(next(pictures))
            sent.append(way)
            wait_for(lambda: node.is_drained, 60)
            return [event for event in events.after(gateway.database, 0) if event.kind == "link"][-1].tags["way"] == way

        wait_for(lambda: next_frame_goes_over("wifi"))
        broker.stop()
        assert next_frame_goes_over("lora")
        broker.start()
        wait_for(lambda: next_frame_goes_over("wifi"), 60)
        assert gateway.database.counters()["frames_received"] == len(sent)
        assert not gateway.database.rows("SELECT * FROM rejects")


def test_a_missing_radio_stops_only_a_node_that_has_no_wifi(tmp_path, broker):
    def missing():
        raise SetupError("no RFM9x answers")

    settings = {"site": "s", "name": "n", "address": 1, "key": KEY, "radio": {"region": "US915"}}
    Node(check(NodeConfig, settings | {"wifi": {"port": broker.port}}, "", tmp_path), missing).close()
    with pytest.raises(SetupError):
        Node(check(NodeConfig, settings, "", tmp_path), missing)


def test_a_full_spool_drops_its_oldest_frames_and_counts_them(tmp_path):
    spool = Spool(tmp_path, cap_bytes=1000)
    spool.add(Subject.LINES, b"readings")
    for number in range(10):
        spool.add(Subject.FRAME, bytes([number]) * 300)
    spool.close()
    spool, left = Spool(tmp_path, 1000), []
    assert spool.counts() == (4, 7)
    while entry := spool.first():
        left.append(entry.content[0])
        spool.confirm(entry)
    assert left == [ord("r"), 7, 8, 9]


def test_readings_overtake_frames_but_not_the_one_under_way(tmp_path):
    outbox = Outbox(Spool(tmp_path, 10**7), Budget(25))
    outbox.add_frame(photo())
    under_way = outbox.next()
    outbox.add_lines([Line(0, "a", b"1")])
    assert outbox.next() == under_way


def test_a_folder_gives_each_picture_once_through_restarts_and_a_full_disk(tmp_path):
    (folder := tmp_path / "in").mkdir()
    config, sent = Camera(source="folder", folder=folder), []

    def run_node(add_frame=lambda picture: sent.append(picture[0, 0, 0])):
        outbox = Mock(spool=Mock(counts=lambda: (0, 0)), add_frame=add_frame)
        capture = Capture(config, open_camera(config, tmp_path), outbox)
        for _ in range(4):
            capture.step()

    with pytest.raises(OutageError, match="holds no pictures"):
        run_node()
    (folder / "1.png").write_bytes(b"half-written")
    Image.new("L", (8, 8), 2).save(folder / "2.png")
    with pytest.raises(OSError):
        run_node(Mock(side_effect=OSError))
    run_node()
    Image.new("L", (8, 8), 1).save(folder / "1.png")
    run_node()
    run_node()
    assert sent == [2, 1]


@pytest.mark.parametrize(("change", "taken"), [("light", 1), ("bird", 2)])
def test_motion_triggers_a_frame_and_light_does_not(change, taken, tmp_path):
    after = (photo() * 0.7).astype(np.uint8) if change == "light" else photo()
    if change == "bird":
        after[60:72, 12:24] = 255 - after[60:72, 12:24]

    class Views:
        capture = iter([photo(), photo(), after]).__next__

    spool = Spool(tmp_path, 10**7)
    capture = Capture(Camera(on_motion=True, motion_gap_s=1e-6, interval_s=900), Views(), Outbox(spool, Budget(25)))
    for _ in range(3):
        capture.step()
    assert spool.counts() == (taken, 0)
