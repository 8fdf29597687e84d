"""NIfTI-1 and NIfTI-2. The fourth axis is time."""

import gzip
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import FLIP_RAS, from_spacing
from streamgate.files.formats.axes import TimeAxis, check_time_axis, frame_axes, time_from_fastest
from streamgate.files.formats.orientation import from_header
from streamgate.files.formats.raw import RawFrames
from streamgate.files.frames import LazyFrames
from streamgate.files.series import Series

SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
MILLIMETRES = {"meter": 1e3, "micron": 1e-3}
SCANNER = 1  # the code of a transform to the scanner's own coordinates


def read(path: Path, time_axis: TimeAxis | None) -> list[Series]:
    image: Any = nibabel.load(path)
    header, stored = image.header, image.dataobj
    sizes = list(image.shape)
    if len(sizes) < 3 or any(size > 1 for size in sizes[4:]):
        raise InputError(f"it is {image.shape}, not (x, y, z, time)")
    series = len(sizes) > 3
    first = not series and time_axis == "first"
    axes, frame = frame_axes(sizes, range(first, 3 if series or first else 2))
    shape = [*frame, sizes[0]] if first else [sizes[3 if series else 2], *frame]
    colour = [len(stored.dtype.names)] if stored.dtype.names else []
    packed = path.suffix.lower() == ".gz"
    stream = gzip.GzipFile(path) if packed else path.open("rb")
    dtype = np.dtype("u1") if colour else stored.dtype
    raw = RawFrames(stream, stored.offset, shape + colour, dtype, bool(colour))
    raw.check_complete(path if packed else None)
    slope, intercept = float(stored.slope), float(stored.inter)

    def scaled(index: int) -> np.ndarray:
        return raw(index).astype(np.float32) * slope + intercept

    frames = LazyFrames(path, shape[0], raw if (slope, intercept) == (1, 0) else scaled)
    if first:
        frames = time_from_fastest(path, frames)
    elif not (series or time_axis):
        check_time_axis(frames, "first")
    found = Series(frames, geometry=geometry(image, axes, len(frame)))
    duration = header.get_xyzt_units()[1]
    if not series:
        found.untimed = "it has no time axis, so its frames have no times"
    elif duration not in SECONDS or not header["pixdim"][4] > 0:
        found.untimed = "its header lacks the time between frames, or its unit"
    else:
        steps = float(header["toffset"]) + np.arange(shape[0]) * float(header["pixdim"][4])
        found.times = steps * SECONDS[duration]
    return [found]


def geometry(image: Any, axes: list[int], kept: int) -> dict[str, Any]:
    """A frame has the last `kept` of the file's `axes`."""
    header = image.header
    scale = MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    codes = header["sform_code"], header["qform_code"]
    *steps, origin = scale * (FLIP_RAS @ image.affine)[:3].T
    scanned = kept == 3 or SCANNER in codes
    placed = any(codes) and from_header(np.array(steps), origin, axes, kept, scanned=scanned)
    return placed or from_spacing(scale * header["pixdim"][1:][axes[-kept:]])
