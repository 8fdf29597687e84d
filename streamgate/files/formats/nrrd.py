"""NRRD (.nrrd, .nhdr). Time is the axis of kind list or time, or else the last."""

from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import from_affine, make_affine
from streamgate.files.formats import sequence
from streamgate.files.formats.raw import open_frames
from streamgate.files.frames import LazyFrames, grey
from streamgate.files.series import Series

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


def read(path: Path) -> list[Series]:
    with path.open("rb") as file:
        header, start = nrrd.read_header(file), file.tell()
    sizes = header["sizes"].tolist()
    sequence.check_has_pixels(sizes)
    kinds = header.get("kinds") or [""] * len(sizes)
    colour = kinds[0] in COLOUR_KINDS and sizes[0] in (3, 4)
    others = list(range(colour, len(sizes)))
    timed = [axis for axis in others if kinds[axis] in ("list", "time")] or others[2:][-1:]
    space = [axis for axis in others if axis not in timed]
    shape = [sizes[timed[0]] if timed else 1] + [sizes[axis] for axis in space[::-1]]
    if len(shape) == 4 and shape[1] == 1:
        del shape[1]
    axes, shape = len(shape) - 1, shape + sizes[:colour]
    source = path
    if name := header.get("data file", header.get("datafile")):
        source, start = sequence.data_file(path, name), 0
    streamable = header["encoding"] in ("raw", "gz", "gzip") and not any(map(header.get, SKIPS))
    if streamable and timed in ([], [len(sizes) - 1]):
        packed = header["encoding"] != "raw"
        decode = open_frames(source, start, packed, shape, _dtype(header), colour)
        decode.check_complete(source if packed else None)
        frames = LazyFrames(path, shape[0], decode)
    else:
        array = nrrd.read(str(path))[0].transpose(*timed, *space[::-1], *range(colour))
        array = array.reshape(shape)
        frames = LazyFrames(path, len(array), lambda index: grey(array[index], colour))
    return [sequence.with_frame_fields(frames, header, _geometry(header, space, axes))]


def _dtype(header: dict[str, Any]) -> np.dtype:
    """pynrrd has no public way from a header to its type, short of reading the whole array."""
    codes = [code for code, names in TYPES.items() if header["type"].lower() in names.split(", ")]
    if not codes:
        raise InputError(f"pixels of the type {header['type']!r} are not supported")
    order = {"little": "<", "big": ">"}.get(header.get("endian", "").lower())
    if order is None and not codes[0].endswith("1"):
        raise InputError("its header needs an `endian` of little or big")
    return np.dtype((order or "|") + codes[0])


def _geometry(header: dict[str, Any], space: list[int], axes: int) -> dict[str, Any]:
    if "space directions" not in header:
        spacings = header.get("spacings", np.ones(header["dimension"]))
        return sequence.spacing_only(spacings[space[:axes]][::-1].tolist())
    steps = np.array([header["space directions"][axis] for axis in space], float)
    flip = TO_LPS.get(header.get("space", "").lower())
    ultrasound = "ultrasound image orientation" in header  # its axes are the probe's
    if ultrasound or flip is None or "space origin" not in header:
        return sequence.spacing_only(np.linalg.norm(steps[:axes], axis=1)[::-1].tolist())
    if len(steps) == 2:
        normal = np.cross(*steps)
        steps = np.array([*steps, normal / np.linalg.norm(normal)])
    return from_affine(make_affine(steps[::-1] * flip, header["space origin"] * flip), axes)
