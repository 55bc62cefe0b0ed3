"""The same tests for simulated and real devices. FIELDGLASS_BENCH names the bench file."""

import random
import threading
import time
from contextlib import closing
from functools import partial

import pytest
import serial

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.node import NodeConfig
from fieldglass.pictures.files import read_rgb
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.samples import PERSON, sample_photo
from fieldglass_device.node import Node
from fieldglass_gateway.gateway import Gateway
from fieldglass_hardware import checks
from fieldglass_hardware.cameras import open_camera
from fieldglass_hardware.serial_lines import read_lines
from support import KEY, wait_for


def test_both_radios_answer(radios):
    *configs, open_radio = radios
    assert all("0x12" in checks.radio(config, True, open_radio) for config in configs)


@pytest.mark.parametrize("factor", [7, 9, 12])
def test_packets_cross_both_ways_in_their_planned_airtime(factor, radios, note):
    *configs, open_radio = radios
    near, far = (open_radio(config.model_copy(update={"spreading_factor": factor})) for config in configs)
    packet = random.Random(factor).randbytes(255 if factor < 12 else 24)
    with closing(near), closing(far):
        for name, sender, receiver in (("out", near, far), ("back", far, near)):
            started = time.monotonic()
            sender.send(packet)
            taken_s, heard = time.monotonic() - started, receiver.receive(2)
            assert heard and heard.packet == packet and taken_s > 0.95 * sender.modulation.airtime_s(len(packet))
            note({name: {"rssi_dbm": heard.rssi_dbm, "snr_db": heard.snr_db, "sending_s": round(taken_s, 3)}})


def test_another_spreading_factor_hears_nothing(radios):
    near, far, open_radio = radios
    with (
        closing(open_radio(near)) as sender,
        closing(open_radio(far.model_copy(update={"spreading_factor": 11}))) as deaf,
    ):
        sender.send(bytes(20))
        assert deaf.receive(0.3) is None


def test_a_frame_goes_from_a_node_to_a_gateway(radios, tmp_path, note):
    (near, far, open_radio), picture = radios, sample_photo(PERSON)
    identity = {"name": "bench", "address": 1, "key": KEY}
    gateway_config = GatewayConfig(
        site="bench", data_dir=tmp_path / "gateway", radio=near, nodes=[identity], page={"port": 0}
    )
    node_config = NodeConfig(site="bench", data_dir=tmp_path / "node", radio=far, **identity)
    with (
        closing(Gateway(gateway_config, partial(open_radio, near))) as gateway,
        closing(Node(node_config, partial(open_radio, far))) as node,
    ):
        node.outbox.add_frame(picture)
        wait_for(lambda: gateway.database.counters()["frames_restored"], 120)
        note(gateway.health.figures())
    assert psnr_db(picture, read_rgb(next(tmp_path.rglob("*-restored.png")))) > 21


def test_the_camera_sees_the_red_card_as_red(camera, note):
    with closing(open_camera(camera)) as opened:
        pictures = [opened.capture() for _ in range(3)]
    red, green, blue = pictures[-1].mean(axis=(0, 1)).tolist()
    note(red=red, green=green, blue=blue)
    assert pictures[-1].shape == (camera.height, camera.width, 3) and red > 1.3 * max(green, blue)


def test_lines_come_back_whole_through_the_serial_loop(looped_port):
    sent, heard, stop = [f"count={number},level={number / 7}".encode() for number in range(200)], [], threading.Event()
    with serial.Serial(looped_port.port, looped_port.baud) as writer:
        reader = threading.Thread(target=lambda: [heard.append(line) for line in read_lines(looped_port, stop)])
        reader.start()
        try:
            wait_for(lambda: writer.write(b"ready\n") and heard)
            writer.write(b"".join(line + b"\r\n" for line in sent))
            wait_for(lambda: sent[-1] in heard)
        finally:
            stop.set()
            reader.join()
    assert [line for line in heard if line != b"ready"] == sent
