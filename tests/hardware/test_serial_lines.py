import termios
from unittest.mock import Mock

import pytest
import serial

from fieldglass.config.shared import SerialPort
from fieldglass_hardware.serial_lines import read_lines


@pytest.mark.parametrize("error", [termios.error(5, "Input/output error"), ValueError("no such baud rate")])
def test_a_port_that_fails_while_it_is_set_up_is_tried_again(error, monkeypatch, caplog):
    monkeypatch.setattr(serial, "Serial", opening := Mock(side_effect=error))
    stop = Mock(wait=lambda _seconds: opening.call_count == 3)
    assert list(read_lines(SerialPort(name="weir", port="tty"), stop)) == []
    assert caplog.text.count("weir is away") == 1
