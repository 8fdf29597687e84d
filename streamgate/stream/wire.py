"""Wire format, version 1: frames, results and status as ZeroMQ message parts. See docs/wire.md."""

import math
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from typing import Any

import msgpack
import numpy as np

from streamgate.data import Frame, Match, Result, check_geometry, check_layout, check_view_name
from streamgate.errors import InputError
from streamgate.status import Status

VERSION = 1
FRAMES_URL = "tcp://127.0.0.1:5555"
RESULTS_URL = "tcp://127.0.0.1:5556"
CONTROL_URL = "tcp://127.0.0.1:5557"
STATUS_TOPIC = b"status/"
MAX_HEADER_BYTES = 2**16
MAX_TIME = 1e12  # seconds; beyond it a float64 no longer tells one frame's time from the next

_DTYPE = re.compile(r"[<>|=]?(b1|[iu][1248]|f[248])")


class _Packers(threading.local):
    """Making a packer takes longer than packing a result, so each thread keeps one."""

    def __init__(self) -> None:
        self.pack = msgpack.Packer(default=_plain).pack


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic):
        raise InputError(f"{value!r:.60} cannot be sent: use numbers and text")
    return value.tolist()


_packers = _Packers()


def pack(message: Any) -> bytes:
    return _packers.pack(message)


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
    for key in ("spacing", "inhale", "clock", "affine"):
        if (value := getattr(frame, key)) is not None:
            header[key] = value
    return header


def frame_bytes(frame: Frame) -> memoryview:
    return np.ascontiguousarray(frame.pixels).reshape(-1).view(np.uint8).data


def encode_frame(frame: Frame) -> list[Any]:
    return [f"frame/{frame.view}/".encode(), pack(frame_header(frame)), frame_bytes(frame)]


def decode_frame(parts: Sequence[Any]) -> Frame:
    """The frame in a message, whose pixels are not copied. Anything else is an InputError."""
    if len(parts) != 3:
        raise InputError(f"a frame has 3 parts (topic, header, pixels), not {len(parts)}")
    topic, header, pixels = parts
    if len(topic) + len(header) > MAX_HEADER_BYTES:
        raise InputError(f"topic and header are over {MAX_HEADER_BYTES} bytes")
    return frame_from(bytes(topic), unpack(header), pixels)


def frame_from(topic: bytes, header: dict[str, Any], pixels: Any) -> Frame:
    get = header.get
    try:
        view, shape, dtype, size, spacing, inhale, clock, affine = _layout(
            topic, get("view"), get("shape"), get("dtype"),
            get("spacing"), get("inhale"), get("clock"), get("affine"),
        )  # fmt: skip
    except (TypeError, RecursionError):  # from hashing or comparing them
        raise InputError("the header has a map or nested arrays where numbers belong") from None
    seq, time = get("seq", ""), get("time")
    if not _is_count(seq):
        raise InputError(f"seq must be a whole number from 0 up, not {seq!r:.40}")
    if not (isinstance(time, (float, int)) and -MAX_TIME < time < MAX_TIME):
        raise InputError(f"time must be a number of seconds below {MAX_TIME:g}, not {time!r:.40}")
    if len(pixels) != size:
        raise InputError(f"{shape} pixels of {dtype.str} take {size} bytes, not {len(pixels)}")
    array = np.ndarray(shape, dtype, pixels)
    return Frame(view, int(seq), float(time), array, spacing, inhale, clock, affine)


def _is_count(value: Any) -> Any:
    """MATLAB and JavaScript send whole numbers as floats."""
    return isinstance(value, (int, float)) and 0 <= value < 2**63 and value % 1 == 0


@lru_cache(maxsize=512)  # a view repeats these with every frame
def _layout(
    topic: bytes, view: Any, shape: Any, dtype: Any,
    spacing: Any, inhale: Any, clock: Any, affine: Any,
) -> tuple[Any, ...]:  # fmt: skip
    if topic != f"frame/{check_view_name(view)}/".encode():
        raise InputError(f"the topic of view {view!r} is 'frame/{view}/', not {topic!r:.60}")
    if not (isinstance(shape, tuple) and all(map(_is_count, shape))):
        raise InputError(f"shape must be an array of whole numbers, not {shape!r:.60}")
    if not (isinstance(dtype, str) and _DTYPE.fullmatch(dtype)):
        raise InputError(f"dtype must be a real NumPy type such as '<u2', not {dtype!r:.40}")
    if not isinstance(clock, str | None):
        raise InputError(f"clock is a name, not {clock!r:.60}")
    shape, dtype = tuple(map(int, shape)), np.dtype(dtype)
    check_layout(shape, dtype)
    spacing, inhale, affine = check_geometry(len(shape), spacing, inhale, affine)
    return view, shape, dtype, math.prod(shape) * dtype.itemsize, spacing, inhale, clock, affine


def view_of(topic: Any) -> str | None:
    """The view that a frame's topic names, so that a broken message can be laid at its door."""
    with suppress(ValueError):
        _, view, _ = str(topic, "utf-8").split("/")
        return check_view_name(view)
    return None


def encode_result(result: Result, sent: float | None = None) -> list[bytes]:
    """`sent` is the service's monotonic clock, by which a reader can tell a backlog."""
    matches: Any = None
    if (found := result.matches) is not None:
        matches = {}
        for view in found:
            matches[view] = [
                {"index": index, "seq": seq, "time": time, "distance": distance, "good": good}
                for index, seq, time, distance, good in found[view]
            ]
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
        "matches": matches,
    }
    return [f"result/{result.view}/".encode(), pack(message)]


def decode_result(message: dict[str, Any]) -> Result:
    """The result in an unpacked message."""
    result = Result(**{field.name: message[field.name] for field in fields(Result)})
    result.status = Status(result.status)
    if result.matches is not None:
        result.matches = {
            view: [Match(*(match[name] for name in Match._fields)) for match in matches]
            for view, matches in message["matches"].items()
        }
    return result
