"""A pseudo-terminal in place of a serial port, and its receiving end."""

import os
import select
import termios
import time
import tty

from live import PATIENCE

from streamgate.live.network.sockets import Closing


class Terminal(Closing):
    """`path` is a link, like those in /dev/serial/by-id, which outlasts unplugging."""

    def __init__(self, path):
        self.path, self.url = path, f"serial://{path}"
        self.plug()

    def plug(self):
        self._far, self.near = os.openpty()
        tty.setraw(self.near)
        self.path.symlink_to(os.ttyname(self.near))

    def close(self):
        self.path.unlink()
        os.close(self._far)
        os.close(self.near)

    def block(self, blocked=True):
        termios.tcflow(self.near, termios.TCOOFF if blocked else termios.TCOON)

    def drain(self, quiet=0.0):
        """What has come, until there is nothing for so many seconds."""
        found = b""
        while select.select([self._far], [], [], quiet)[0]:
            found += os.read(self._far, 4096)
        return found

    def until(self, wanted):
        """What comes, up to and with these bytes."""
        found, deadline = b"", time.monotonic() + PATIENCE
        while not found.endswith(wanted):
            left = deadline - time.monotonic()
            assert left > 0 and select.select([self._far], [], [], left)[0], found[-50:]
            found += os.read(self._far, 1)
        return found
