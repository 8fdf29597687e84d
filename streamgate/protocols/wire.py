"""Wire format, version 1: frames, results and status as ZeroMQ message parts. See docs/wire.md."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from typing import Annotated, Any, Literal

import msgpack
import msgspec
import numpy as np

from streamgate.data import (
    Breathing,
    Found,
    Frame,
    InputError,
    Match,
    Result,
    Status,
    check_geometry,
    check_layout,
    check_view_name,
)

VERSION = 1
FRAMES_URL = "tcp://127.0.0.1:5555"
RESULTS_URL = "tcp://127.0.0.1:5556"
CONTROL_URL = "tcp://127.0.0.1:5557"
STATUS_TOPIC = b"status/"
MAX_HEADER_BYTES = 2**16
MAX_TIME = 1e12  # seconds; beyond it a float64 no longer tells one frame's time from the next

_DTYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248])")


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise InputError(f"{value!r:.60} cannot be sent: use numbers and text")
    return value.tolist()


pack = msgspec.msgpack.Encoder(enc_hook=_plain).encode


def unpack(data: Any) -> dict[str, Any]:
    """A msgpack map of our version, with its arrays as tuples."""
    try:
        message = msgpack.unpackb(data, use_list=False, strict_map_key=False)
    except (ValueError, TypeError) as error:
        raise InputError(f"the header is not valid msgpack ({error!r:.80})") from None
    if not isinstance(message, dict):
        raise InputError("the header is not a msgpack map")
    if message.get("v") != VERSION:
        raise InputError(f"the header's v is {message.get('v')!r:.20}; this is version {VERSION}")
    return message


def frame_header(frame: Frame) -> dict[str, Any]:
    header = {"v": VERSION, "view": frame.view, "seq": frame.seq, "time": frame.time}
    header |= {"shape": frame.pixels.shape, "dtype": frame.pixels.dtype.str}
    for key in ("spacing", "inhale", "clock", "affine", "breathing"):
        if (value := getattr(frame, key)) is not None:
            header[key] = value
    return header


def frame_bytes(frame: Frame) -> memoryview:
    return np.ascontiguousarray(frame.pixels).reshape(-1).view(np.uint8).data


def encode_frame(frame: Frame) -> list[Any]:
    return [f"frame/{frame.view}/".encode(), pack(frame_header(frame)), frame_bytes(frame)]


class Header(msgspec.Struct, gc=False):
    """A frame's map. msgspec checks its types several times faster than Python could."""

    v: Literal[1]
    view: str
    seq: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    time: Annotated[float, msgspec.Meta(gt=-MAX_TIME, lt=MAX_TIME)]
    shape: tuple[int, ...]
    dtype: str
    spacing: tuple[float, ...] | None = None
    inhale: tuple[float, ...] | None = None
    clock: str | None = None
    affine: tuple[tuple[float, ...], ...] | None = None
    breathing: Breathing | None = None


# Not strict, as MATLAB and JavaScript send whole numbers as floats.
_decode_header = msgspec.msgpack.Decoder(Header, strict=False).decode


def decode_frame(parts: Sequence[Any]) -> Frame:
    """The frame in a message, whose pixels are not copied. Anything else is an InputError."""
    if len(parts) != 3:
        raise InputError(f"a frame has 3 parts (topic, header, pixels), not {len(parts)}")
    topic, packed, pixels = parts
    if len(packed) > MAX_HEADER_BYTES:
        raise InputError(f"the header is over {MAX_HEADER_BYTES} bytes")
    try:
        header = _decode_header(packed)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        cause = str(error).replace("`$.", "`")
        raise InputError(f"the header is not a msgpack map of version 1: {cause:.200}") from None
    if topic != f"frame/{header.view}/".encode():
        raise InputError(f"the topic {bytes(topic)!r:.60} is not 'frame/<the header's view>/'")
    return frame_from(header, pixels)


def frame_from(header: Header, pixels: Any) -> Frame:
    view, shape = header.view, header.shape
    dtype, size, spacing, inhale, affine = _layout(
        view, shape, header.dtype, header.spacing, header.inhale, header.affine
    )
    if len(pixels) != size:
        raise InputError(f"{shape} pixels of {dtype.str} take {size} bytes, not {len(pixels)}")
    array = np.ndarray(shape, dtype, pixels)
    geometry = spacing, inhale, header.clock, affine
    return Frame(view, header.seq, header.time, array, *geometry, None, header.breathing)


@lru_cache(maxsize=512)  # a view repeats these with every frame
def _layout(view: str, shape: tuple[int, ...], code: str, *geometry: Any) -> tuple[Any, ...]:
    check_view_name(view)
    if not _DTYPE.fullmatch(code):
        raise InputError(f"dtype must be a real NumPy type such as '<u2', not {code!r:.40}")
    check_layout(shape, dtype := np.dtype(code))
    return dtype, math.prod(shape) * dtype.itemsize, *check_geometry(len(shape), *geometry)


def view_of(topic: Any) -> str | None:
    """The view that a frame's topic names, so that a broken message can be laid at its door."""
    with suppress(ValueError):
        _, view, _ = str(topic, "utf-8").split("/")
        return check_view_name(view)
    return None


def encode_result(result: Result, sent: float | None = None) -> list[bytes]:
    """`sent` is the service's monotonic clock, by which a reader can tell a backlog."""
    message = {
        "v": VERSION,
        "sent": sent,
        "view": result.view,
        "seq": result.seq,
        "time": result.time,
        "age": result.age,
        "status": result.status,
        "detail": result.detail,
        "open": result.open,
        "valid_for": result.valid_for,
        "reference": result.reference,
        "amplitude": result.amplitude,
        "coordinate": result.coordinate,
        "phase": result.phase,
        "predicted": result.predicted,
        "rate": result.rate,
        "direction": result.direction,
        "displacement": result.displacement,
        "matches": result.matches,
        "drift": result.drift,
        "targets": result.targets,
    }
    return [f"result/{result.view}/".encode(), pack(message)]


def decode_result(message: dict[str, Any]) -> Result:
    """The result in an unpacked message."""
    result = Result(**{f.name: message[f.name] for f in fields(Result) if f.name in message})
    result.status = Status(result.status)
    if result.matches is not None:
        result.matches = msgspec.convert(message["matches"], dict[str, list[Match]])
    result.targets = msgspec.convert(result.targets, dict[str, Found])
    return result
