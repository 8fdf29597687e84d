"""Put the gate on a serial port, so that it is closed whenever anything is in doubt."""

import math
import threading
from time import monotonic

from streamgate.data import InputError
from streamgate.data.expiry import Decision
from streamgate.live.network.sockets import Closing
from streamgate.live.outputs.serial_port import SerialPort
from streamgate.live.outputs.serial_url import parse_serial

BEAT = 0.02  # seconds between bytes, so that a receiver can close on silence
PROBATION = 0.5  # seconds for which a port that failed must work, closed, before it may open
RETRY = 0.25  # seconds after a failure until the port is tried again
# Seconds for which the gate must have been shut before another trigger. An inhale takes longer, and
# a slow view's lapse between two frames, or a flutter at the window's edge, does not.
REARM = 0.6
LONGEST_WAIT = 0.005  # seconds for which a change waits for the port; after that a beat sends it


class SerialOutput(Closing):
    """A change is written by the thread that brings it, as waking another would delay it.

    A thread of its own writes the beats, closes the gate when the last decision expires, and
    mends the port. So it closes even if no decision ever comes again.
    """

    def __init__(self, url: str) -> None:
        self._device, self._settings = parse_serial(url)
        self.name = url.partition("?")[0]
        self.fault: str | None = None
        self._triggers = self._settings.mode == "trigger"
        self._decision, self._open = Decision(), False
        self._failed = self._written = self._last_open = -math.inf  # when it last did, or was
        self._lock, self._stopping = threading.Lock(), threading.Event()
        try:
            self._port: SerialPort | None = SerialPort(self._device, self._settings)
        except OSError as error:
            raise InputError(f"cannot use {self.name}: {error.strerror or error}") from None
        self._beat()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._thread.start()

    @property
    def state(self) -> str:
        return self.fault or "ok"

    def follow(self, decision: Decision) -> None:
        """Take the newest decision, whose times are on time.monotonic()."""
        self._decision = decision
        changes = decision.open != self._open and not self.fault
        if changes and self._lock.acquire(timeout=LONGEST_WAIT):
            try:
                self._send()
            except OSError as error:
                self._fail(error)
            finally:
                self._lock.release()

    def _send(self) -> None:
        """Write the gate as it is now. The line comes first, as it cannot block."""
        was_open, now = self._open, monotonic()
        self._last_open = now if was_open else self._last_open
        self._open = self._decision.is_open(now) and not self.fault
        high = self._open and not (self._triggers and now < self._last_open + REARM)  # for one beat
        if port := self._port:
            port.set_line(high)
            if high or not self._triggers:
                port.write(b"1" if high else b"0")
            self._written = monotonic()

    def _fail(self, error: Exception) -> None:
        blocked = isinstance(error, TimeoutError)
        self.fault = f"{'blocked' if blocked else 'lost'}: {error}"
        self._failed, self._open = monotonic(), False
        if self._port and not blocked:  # one that is plugged in again must be opened anew
            self._port.close()
            self._port = None

    def _beat(self) -> None:
        with self._lock:
            try:
                if self._port is None:
                    self._port = SerialPort(self._device, self._settings)
                    self._failed = monotonic()
                self._port.check()
                self._send()
                if monotonic() > self._failed + PROBATION:
                    self.fault = None
            except Exception as error:  # pyserial also lets those of termios through
                self._fail(error)

    def _keep_beating(self) -> None:
        while not self._stopping.wait(left := self._until_due(monotonic())):
            if not left:
                self._beat()

    def _until_due(self, now: float) -> float:
        due = self._failed + RETRY if self._failed > self._written else self._written + BEAT
        left = max(due - now, 0.0)
        return min(left, self._decision.seconds_left(now)) if self._open else left

    def close(self) -> None:
        self._decision = Decision()
        self._stopping.set()
        self._thread.join()
        if self._port:
            self._beat()
        if self._port:
            self._port.close()
            self._port = None
