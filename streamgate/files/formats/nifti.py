"""NIfTI-1 and NIfTI-2. The fourth axis is time."""

import gzip
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from streamgate.data import InputError
from streamgate.data.geometry import FLIP_RAS, from_affine
from streamgate.files.formats.raw import RawFrames
from streamgate.files.frames import LazyFrames
from streamgate.files.series import Series

SECONDS = {"sec": 1.0, "msec": 1e-3, "usec": 1e-6}
MILLIMETRES = {"meter": 1e3, "micron": 1e-3}


def read(path: Path) -> list[Series]:
    image: Any = nibabel.load(path)
    header, stored = image.header, image.dataobj
    sizes = list(image.shape)
    if len(sizes) < 3 or any(size > 1 for size in sizes[4:]):
        raise InputError(f"it is {image.shape}, not (x, y, z, time)")
    series = len(sizes) > 3
    if not series:
        sizes.insert(2, 1)
    # The file's x runs fastest, so it is a frame's last axis. A flat axis becomes the slice's.
    axes = sorted((2, 1, 0), key=lambda axis: sizes[axis] > 1)
    shape = [sizes[3], *(sizes[axis] for axis in axes[sizes[axes[0]] == 1 :])]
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
    length, duration = header.get_xyzt_units()
    affine = FLIP_RAS @ image.affine[:, [*axes, 3]]
    affine[:3] *= MILLIMETRES.get(length, 1)
    geometry = from_affine(affine, len(shape) - 1)
    if not (header["sform_code"] or header["qform_code"]):  # the orientation is then arbitrary
        geometry = {"spacing": geometry.get("spacing")}
    found = Series(frames, geometry=geometry)
    if not series:
        found.untimed = "it has no time axis, unless the third is one"
    elif duration not in SECONDS or not header["pixdim"][4] > 0:
        found.untimed = "its header lacks the time between frames, or its unit"
    else:
        steps = float(header["toffset"]) + np.arange(shape[0]) * float(header["pixdim"][4])
        found.times = steps * SECONDS[duration]
    return [found]
