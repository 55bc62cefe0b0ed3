"""Whole lines from a serial device that may be unplugged at any moment."""

import logging
import termios
from collections.abc import Iterator
from threading import Event

import serial

from fieldglass.config.shared import SerialPort

log = logging.getLogger(__name__)

MAX_LINE_BYTES = 4096
_QUIET_S = 0.2
_LONGEST_RETRY_S = 5
PORT_ERRORS = (OSError, ValueError, termios.error)
"""pyserial raises the second if a port refuses its baud rate, and lets the third through while setting one up."""


def read_lines(config: SerialPort, stop: Event) -> Iterator[bytes]:
    retry_s = 0.0
    while not stop.wait(retry_s):
        try:
            with serial.Serial(config.port, config.baud, timeout=_QUIET_S, exclusive=True) as port:
                log.info("reading %s from %s", config.name, config.port)
                retry_s = 0
                yield from _whole_lines(port, stop)
        except PORT_ERRORS as error:
            if not retry_s:
                log.warning("%s is away (%s); trying again until it is back", config.name, error)
            retry_s = min(2 * retry_s or 0.25, _LONGEST_RETRY_S)


def _whole_lines(port: serial.Serial, stop: Event) -> Iterator[bytes]:
    """Bytes that come straight after opening may be the tail of a line, where `21.5` would read as `1.5`."""
    pending = port.read(1)
    is_whole = not pending
    while not stop.is_set():
        *lines, pending = (pending + port.read(port.in_waiting or 1)).replace(b"\r", b"\n").split(b"\n")
        for line in lines:
            if is_whole and line.strip() and len(line) <= MAX_LINE_BYTES:
                yield line
            is_whole = True
        if len(pending) > MAX_LINE_BYTES:
            pending, is_whole = b"", False
