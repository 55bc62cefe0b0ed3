"""A serial device on a pty, behind a link like those in /dev/serial/by-id."""

import os
import time
import tty


class SerialDevice:
    def __init__(self, path):
        self.path = path
        self.plug_in()

    def plug_in(self):
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        self.path.symlink_to(os.ttyname(self._theirs))

    def unplug(self):
        self.path.unlink()
        os.close(self._ours)
        os.close(self._theirs)

    def say(self, text):
        time.sleep(0.6)  # a reader distrusts whatever comes straight after it opens the port
        os.write(self._ours, text.encode())

    def echo(self):
        """As with TX wired to RX."""
        while True:
            os.write(self._ours, os.read(self._ours, 4096))
