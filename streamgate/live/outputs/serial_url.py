"""What a serial:// URL says: the port, and how the gate is put on it."""

from typing import Annotated, Literal
from urllib.parse import parse_qsl

import msgspec

from streamgate.data import InputError

SERIAL = "serial://"
SLOWEST, FASTEST = 1200, 12_000_000  # baud; at the first, a byte takes 8 ms of a beat's 20


class SerialSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    baud: Annotated[int, msgspec.Meta(ge=SLOWEST, le=FASTEST)] = 115_200
    line: Literal["rts", "dtr"] | None = None  # which also follows the gate
    mode: Literal["level", "trigger"] = "level"


def parse_serial(url: str) -> tuple[str, SerialSettings]:
    """The port's name, as the system knows it, and its settings."""
    port, _, query = url.removeprefix(SERIAL).partition("?")
    if not (url.startswith(SERIAL) and port and port.isprintable()):
        raise InputError(f"{url!r} should be like serial:///dev/ttyUSB0 or serial://COM3")
    options = parse_qsl(query, keep_blank_values=True)
    try:
        if len(dict(options)) < len(options):
            raise msgspec.ValidationError("an option is given twice")
        return port, msgspec.convert(dict(options), SerialSettings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{url}: {str(error).replace('`$.', '`')}. The options are baud=NUMBER, line=rts or "
            "line=dtr, and mode=level or mode=trigger, joined by &"
        ) from None
