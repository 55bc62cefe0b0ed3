"""Adafruit's driver, unmodified, on the simulated SX1276."""

import random
import sys
import threading
import time
from contextlib import nullcontext
from unittest.mock import Mock

import pytest
from adafruit_rfm9x import RFM9x

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import check
from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import Radio
from fieldglass.errors import OutageError, SetupError
from fieldglass_hardware import rfm9x
from fieldglass_hardware.radio_trial import echo_trials, lead_trial
from fieldglass_hardware.rfm9x import Rfm9x
from fieldglass_hardware.twins import sx127x
from fieldglass_hardware.twins.air import Air
from fieldglass_hardware.twins.sx127x import Ether, MisuseError, Sx127x
from support import KEY, wait_for


def radio(ether, **settings):
    return Rfm9x(Radio(**{"region": "EU868"} | settings), Sx127x(ether).wiring)


@pytest.mark.parametrize("factor", range(7, 13))
def test_full_packets_cross_at_every_spreading_factor(factor):
    ether, packet = Ether(Air(rssi_dbm=-110)), random.Random(factor).randbytes(255)
    near, far = (radio(ether, spreading_factor=factor) for _ in range(2))
    near.send(packet)
    heard = far.receive(1)
    assert heard.packet == packet and heard.snr_db == pytest.approx(7, abs=4)


@pytest.mark.parametrize("rssi_dbm", [-60, -110, -125])
def test_signal_strength_is_true_above_the_noise_and_below_it(rssi_dbm):
    ether = Ether(Air(rssi_dbm=rssi_dbm))
    near, far = (radio(ether, spreading_factor=10) for _ in range(2))
    near.send(bytes(11))
    assert far.receive(1).rssi_dbm == pytest.approx(rssi_dbm, abs=1)


def test_the_chip_is_set_as_the_config_says_and_never_louder():
    ether = Ether(Air())
    radio(ether, region="US915", spreading_factor=9, coding_rate=8, power_dbm=20)
    [chip] = ether.chips
    assert chip.frequency_hz == pytest.approx(915e6, abs=100) and chip.power_dbm <= 20
    assert chip.registers[sx127x.LNA] == 0x23
    assert chip.modulation == Radio(region="US915", spreading_factor=9, coding_rate=8).modulation


@pytest.mark.parametrize("other", [{"spreading_factor": 8}, {"frequency_mhz": 868.1}])
def test_another_setting_hears_nothing(other):
    ether = Ether(Air())
    near, far = radio(ether), radio(ether, **other)
    near.send(bytes(20))
    assert far.receive(0.05) is None


def test_a_carrier_is_sensed_and_overlapping_packets_are_lost():
    ether = Ether(Air())
    one, two, listener = (radio(ether, spreading_factor=9) for _ in range(3))
    assert not two.hears_carrier()
    (sending := threading.Thread(target=one.send, args=[bytes(255)])).start()
    wait_for(two.hears_carrier)
    two.send(bytes(20))
    sending.join()
    assert listener.receive(0.05) is None


def test_an_idle_receiver_polls_gently(monkeypatch):
    ether, transfers = Ether(Air()), []
    listener = radio(ether)
    monkeypatch.setattr(ether, "catch_up", lambda: transfers.append(time.monotonic()))
    listener.receive(0.5)
    assert len(transfers) < 110


def test_faults_name_their_fix(monkeypatch):
    ether = Ether(Air())
    browned_out = radio(ether)
    ether.chips[0].reset()
    with pytest.raises(OutageError, match="power supply"):
        browned_out.receive(0)
    ether.chips[0].registers[:] = b"\xff" * 128
    with pytest.raises(OutageError, match="seated"):
        browned_out.receive(0)
    monkeypatch.setitem(sx127x._AFTER_RESET, sx127x.VERSION, 0)
    with pytest.raises(SetupError, match="chip_select_pin"):
        radio(ether)


def test_opening_the_radio_again_and_again_opens_one_bus(monkeypatch):
    chip, buses = Sx127x(Ether(Air())), []
    board = Mock(CE1=chip.wiring.chip_select, D25=chip.wiring.reset)
    busio, digitalio = Mock(SPI=lambda *_, **__: buses.append(chip) or chip), Mock(DigitalInOut=nullcontext)
    for name, module in {"board": board, "busio": busio, "digitalio": digitalio}.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(rfm9x, "has_spi", lambda: True)
    for _ in range(3):
        rfm9x.open_fitted(Radio(region="EU868")).close()
    rfm9x._spi_bus.cache_clear()
    assert len(buses) == 1


def test_the_twin_catches_the_bare_drivers_traps():
    def bare(spreading_factor):
        driver = RFM9x(*Sx127x(Ether(Air())).wiring[:3], 868)
        driver.spreading_factor, driver.xmit_timeout = spreading_factor, 0.05
        return driver

    for factor, length, complaint in ((7, 252, "length is 0"), (12, 9, "low data rate"), (10, 200, "cut a packet off")):
        with pytest.raises(MisuseError, match=complaint):
            bare(factor).send(bytes(length))


def test_a_field_trial_between_two_drivers(tmp_path):
    ether, stop, identity = Ether(Air(rssi_dbm=-90)), threading.Event(), {"name": "n", "address": 1, "key": KEY}
    common = {"site": "s", "radio": {"region": "US915"}}
    gateway, node = (
        check(GatewayConfig, common | {"nodes": [identity]}, "", tmp_path),
        check(NodeConfig, common | identity, "", tmp_path),
    )

    def fitted(config):
        return Rfm9x(config, Sx127x(ether).wiring)

    threading.Thread(target=echo_trials, args=(gateway, stop, fitted), daemon=True).start()
    runs = lead_trial(node, [7, 9], 3, stop, fitted)
    stop.set()
    assert [run.modulation.spreading_factor for run in runs] == [7, 9]
    assert all(run.probes_heard >= 2 and abs(run.signals[0][0] + 90) <= 1 for run in runs)
