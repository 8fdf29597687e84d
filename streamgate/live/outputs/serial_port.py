"""One opening of a serial port. A TimeoutError means that it is blocked."""

from contextlib import suppress

from streamgate.data import require
from streamgate.live.outputs.serial_url import SerialSettings

WRITE_TIMEOUT = 0.1  # seconds. With 0, pyserial retries a full port for ever.
STUCK_CHECKS = 3  # in a row that find bytes unsent; one may only have met a byte on its way


class SerialPort:
    def __init__(self, name: str, settings: SerialSettings) -> None:
        serial = require("serial", "serial")
        self._line, self._stuck = settings.line, 0
        self._timeout = serial.SerialTimeoutException
        self._port = serial.Serial(
            baudrate=settings.baud, write_timeout=WRITE_TIMEOUT, exclusive=True
        )
        self._port.port, self._port.rts, self._port.dtr = name, False, False  # or both would rise
        try:
            self._port.open()
        except ValueError as error:  # a baud rate that the driver refuses
            raise OSError(str(error)) from None
        try:
            self.set_line(False)
        except OSError:
            self._port.close()
            raise OSError(f"the port has no {settings.line} line") from None

    def set_line(self, high: bool) -> None:
        if self._line:
            setattr(self._port, self._line, high)

    def write(self, byte: bytes) -> None:
        try:
            self._port.write(byte)
        except self._timeout:
            raise TimeoutError("the port takes no more bytes") from None

    def check(self) -> None:
        """Drop bytes that do not leave, as they would open the gate at a later, wrong time."""
        self._stuck = self._stuck + 1 if self._port.out_waiting else 0
        if self._stuck >= STUCK_CHECKS:
            self._port.reset_output_buffer()
            raise TimeoutError("bytes do not leave the port")

    def close(self) -> None:
        with suppress(OSError):
            self.set_line(False)
        with suppress(OSError):
            self._port.close()
