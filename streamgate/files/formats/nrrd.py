"""NRRD (.nrrd, .nhdr). Time is the axis of kind list or time, or else usually the last."""

import math
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import from_spacing
from streamgate.data.limits import MIN_SIDE
from streamgate.files.formats import sequence
from streamgate.files.formats.axes import TimeAxis, check_time_axis, frame_axes, time_from_fastest
from streamgate.files.formats.inflating import open_frames
from streamgate.files.formats.nrrd_times import index_times
from streamgate.files.formats.orientation import from_header
from streamgate.files.frames import LazyFrames, grey
from streamgate.files.series import NoTimes, Series

COLOUR_KINDS = {"vector", "RGB-color", "RGBA-color", "3-color", "4-color"}
TO_LPS = {
    **dict.fromkeys(("left-posterior-superior", "lps"), (1, 1, 1)),
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
}
TYPES = {  # each spelling that the format's definition allows
    "i1": "signed char, int8, int8_t",
    "u1": "uchar, unsigned char, uint8, uint8_t",
    "i2": "short, short int, signed short, signed short int, int16, int16_t",
    "u2": "ushort, unsigned short, unsigned short int, uint16, uint16_t",
    "i4": "int, signed int, int32, int32_t",
    "u4": "uint, unsigned int, uint32, uint32_t",
    "i8": "longlong, long long, long long int, signed long long, "
    "signed long long int, int64, int64_t",
    "u8": "ulonglong, unsigned long long, unsigned long long int, uint64, uint64_t",
    "f4": "float",
    "f8": "double",
}
SKIPS = "line skip", "lineskip", "byte skip", "byteskip"


def read(path: Path, time_axis: TimeAxis | None) -> list[Series]:
    with path.open("rb") as file:
        header, start = nrrd.read_header(file), file.tell()
    sizes = header["sizes"].tolist()
    sequence.check_has_pixels(sizes)
    kinds = header.get("kinds") or [""] * len(sizes)
    colour = kinds[0] in COLOUR_KINDS and sizes[0] in (3, 4)
    others = list(range(colour, len(sizes)))
    named = [i for i in others if kinds[i] in ("list", "time") or f"axis {i} index type" in header]
    timed = named or ([others[0 if time_axis == "first" else -1]] if len(others) > 2 else [])
    axes, shape = frame_axes(sizes, [axis for axis in others if axis not in timed])
    frames = _frames(path, header, start, timed, shape, colour)
    series = sequence.with_frame_fields(frames, header, _geometry(header, axes, len(shape)))
    if series.times is None and timed:
        if not (named or time_axis):
            check_time_axis(frames, "first")
        try:
            series.times = index_times(header, timed[0])
        except NoTimes as error:
            series.untimed = str(error)
    return [series]


def _frames(
    path: Path, header: dict[str, Any], start: int, timed: list[int], shape: list[int], colour: bool
) -> LazyFrames:
    sizes = header["sizes"].tolist()
    count, channels = sizes[timed[0]] if timed else 1, sizes[:colour]
    source = path
    if name := header.get("data file", header.get("datafile")):
        source, start = sequence.data_file(path, name), 0
    slowest, fastest = timed in ([], [len(sizes) - 1]), timed == [colour] and count >= MIN_SIDE
    plain = header["encoding"] in ("raw", "gz", "gzip") and not any(map(header.get, SKIPS))
    if plain and (slowest or fastest):
        stored = [count, *shape] if slowest else [*shape, count]
        packed = header["encoding"] != "raw"
        decode = open_frames(source, start, packed, stored + channels, _dtype(header), colour)
        decode.check_complete(source if packed else None)
        frames = LazyFrames(path, stored[0], decode)
        return frames if slowest else time_from_fastest(path, frames)
    array = nrrd.read(str(path), index_order="C")[0]
    array = np.moveaxis(array, -1 - timed[0], 0) if timed else array
    array = array.reshape(count, *shape, *channels)
    return LazyFrames(path, count, lambda index: grey(array[index], colour))


def _dtype(header: dict[str, Any]) -> np.dtype:
    """pynrrd has no public way from a header to its type, short of reading the whole array."""
    codes = [code for code, names in TYPES.items() if header["type"].lower() in names.split(", ")]
    if not codes:
        raise InputError(f"pixels of the type {header['type']!r} are not supported")
    order = {"little": "<", "big": ">"}.get(header.get("endian", "").lower())
    if order is None and not codes[0].endswith("1"):
        raise InputError("its header needs an `endian` of little or big")
    return np.dtype((order or "|") + codes[0])


def _geometry(header: dict[str, Any], axes: list[int], kept: int) -> dict[str, Any]:
    """A frame has the last `kept` of the file's `axes`."""
    if "space directions" not in header:
        return from_spacing(header.get("spacings", np.ones(header["dimension"]))[axes[-kept:]])
    directions = header["space directions"]
    flip = TO_LPS.get(header.get("space", "").lower())
    ultrasound = "ultrasound image orientation" in header  # its axes are the probe's
    if ultrasound or flip is None or "space origin" not in header:
        return from_spacing([math.hypot(*directions[axis]) for axis in axes[-kept:]])
    # ITK gives the time axis of a 2D cine a direction too, which stands for the slice's normal.
    space = [axis for axis, step in enumerate(directions) if np.isfinite(step).all()]
    space = space if len(space) == 3 else sorted(axes)
    steps = [directions[axis] for axis in space]
    if len(steps) == 2:
        normal = np.cross(*steps)
        steps.append(normal / np.linalg.norm(normal))
    order = list(map(space.index, axes))
    origin = header["space origin"] * flip
    return from_header(np.multiply(steps, flip), origin, order, kept, scanned=kept == 3)
