"""MetaImage (.mha, .mhd). Time is usually the last axis, as PLUS and ITK write a sequence."""

from pathlib import Path
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import from_spacing
from streamgate.files.formats import sequence
from streamgate.files.formats.axes import TimeAxis, check_time_axis, frame_axes, time_from_fastest
from streamgate.files.formats.inflating import open_frames
from streamgate.files.formats.orientation import from_header
from streamgate.files.frames import LazyFrames
from streamgate.files.series import Series

TYPES = {
    **{"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8"},
    **{"UCHAR": "u1", "USHORT": "u2", "UINT": "u4", "ULONG": "u4", "ULONG_LONG": "u8"},
    **{"FLOAT": "f4", "DOUBLE": "f8"},
}


def read(path: Path, time_axis: TimeAxis | None) -> list[Series]:
    header, start = _header(path)
    sizes = [int(size) for size in header["DimSize"].split()]
    sequence.check_has_pixels(sizes)
    kind = header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
    channels = int(header.get("ElementNumberOfChannels", 1))
    if kind not in TYPES or channels not in (1, 3, 4):
        raise InputError(f"pixels of {channels} x {header['ElementType']} are not supported")
    if header.get("BinaryData", "True").lower() != "true" or int(header.get("HeaderSize", 0)):
        raise InputError("pixels stored as text or behind another header are not supported")
    order = header.get("BinaryDataByteOrderMSB") or header.get("ElementByteOrderMSB", "")
    dtype = np.dtype((">" if order.lower() == "true" else "<") + TYPES[kind])
    unnamed = len(sizes) > 2 and not any(map(sequence.FRAME_FIELD.fullmatch, header))
    first = unnamed and time_axis == "first"
    sizes += [1] * (len(sizes) == 2)
    axes, frame = frame_axes(sizes, range(first, len(sizes) - 1 + first))
    shape = [*frame, sizes[0]] if first else [sizes[-1], *frame]
    source = path
    if header["ElementDataFile"].upper() != "LOCAL":
        source, start = sequence.data_file(path, header["ElementDataFile"]), 0
    compressed = header.get("CompressedData", "").lower() == "true"
    stated = int(header.get("CompressedDataSize", 0)) if compressed else 0
    if start + stated > source.stat().st_size:
        raise InputError("cut short: it ends before its pixels do")
    colour = [channels] * (channels > 1)
    decode = open_frames(source, start, compressed, shape + colour, dtype, bool(colour))
    if not stated:
        decode.check_complete()
    frames = LazyFrames(path, shape[0], decode)
    if first:
        frames = time_from_fastest(path, frames)
    elif unnamed and not time_axis:
        check_time_axis(frames, "first")
    return [sequence.with_frame_fields(frames, header, _geometry(header, axes, len(frame)))]


def _header(path: Path) -> tuple[dict[str, str], int]:
    """The fields that are of use, and where the header ends."""
    header = {}
    with path.open("rb") as file:
        for line in iter(lambda: file.readline(2**20), b""):
            key, _, value = (part.strip() for part in line.decode(errors="replace").partition("="))
            if not key.startswith("Seq_") or sequence.FRAME_FIELD.fullmatch(key):
                header[key] = value
            if key == "ElementDataFile":
                return header, file.tell()
    raise InputError("cut short or not MetaImage: its header has no ElementDataFile")


def _geometry(header: dict[str, str], axes: list[int], kept: int) -> dict[str, Any]:
    """A frame has the last `kept` of the file's `axes`."""

    def numbers(*keys: str) -> np.ndarray:
        return np.array(next((header[key] for key in keys if key in header), "").split(), float)

    spacing, count = numbers("ElementSpacing"), int(header["NDims"])
    if len(spacing) != count:
        return {}
    directions = numbers("TransformMatrix", "Rotation", "Orientation")
    origin = numbers("Offset", "Position", "Origin")
    placed = count > 2 and (len(origin), len(directions)) == (count, count**2) and max(axes) < 3
    # The identity is what writers put where they know nothing of the patient, even with an offset.
    identity = np.array_equal(directions, np.eye(count).flat)
    if not placed or identity or "UltrasoundImageOrientation" in header:
        return from_spacing(spacing[axes[-kept:]].tolist())
    steps = directions.reshape(count, count)[:3, :3] * spacing[:3, None]
    return from_header(steps, origin[:3], axes, kept, scanned=False)
