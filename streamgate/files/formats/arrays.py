"""NumPy's .npy and .npz."""

from contextlib import ExitStack
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from streamgate.data import Clip, InputError, check_geometry
from streamgate.data.geometry import from_affine
from streamgate.files.formats.axes import TimeAxis, check_time_axis, time_from_fastest
from streamgate.files.formats.orientation import from_header
from streamgate.files.formats.raw import RawFrames
from streamgate.files.frames import LazyFrames, grey
from streamgate.files.series import Series

GEOMETRY = ("spacing", "inhale", "affine")


def read(path: Path, time_axis: TimeAxis | None) -> list[Series]:
    if path.suffix.lower() == ".npy":
        return [Series(_in_time(path, _frames(path, path.open("rb"), check=True), time_axis))]
    with ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        if "frames" not in names and len(names) != 1:
            raise InputError(f"it needs an array named 'frames', and has {names}")
        member = "frames" if "frames" in names else names[0]
        frames = _frames(path, archive.open(f"{member}.npy"), check=False)
    with np.load(path) as arrays:
        keys = "times", "clock", "breathing", "poses", *GEOMETRY
        found = {key: arrays[key] for key in keys if key in names}
    if np.size(found.get("times", ())) != len(frames):
        frames = _in_time(path, frames, time_axis)
    axes = len(frames.shape) - 1
    checked = check_geometry(axes, *map(found.get, GEOMETRY))
    geometry = {key: value for key, value in zip(GEOMETRY, checked, strict=True) if key in found}
    if "affine" in geometry:
        *steps, origin = geometry["affine"][:3].T
        geometry = from_header(np.array(steps), origin, (0, 1, 2), axes, scanned=False) | geometry
    if "poses" in found:
        tracked = Clip(frames, np.zeros(len(frames)), poses=found["poses"])
        placed = {} if tracked.affine is None else from_affine(tracked.affine, axes)
        geometry = {"poses": tracked.poses, "spacing": placed.get("spacing")} | geometry
    if "breathing" in found:
        geometry["breathing"] = str(found["breathing"])
    series = Series(frames, untimed="it has no array named 'times'", geometry=geometry)
    if "times" in found:
        times = found["times"].ravel()
        if times.dtype.kind not in "iuf" or len(times) != len(frames):
            raise InputError(
                f"'times' must be {len(frames)} numbers of seconds, one a frame, "
                f"not {len(times)} of {times.dtype}"
            )
        series.times = times.astype(np.float64)
        series.clock = str(found["clock"]) if "clock" in found else None
    return [series]


def _in_time(path: Path, frames: LazyFrames, time_axis: TimeAxis | None) -> LazyFrames:
    if not time_axis:
        check_time_axis(frames, "last")
    return time_from_fastest(path, frames) if time_axis == "last" else frames


def _frames(path: Path, stream: IO[bytes], *, check: bool) -> LazyFrames:
    with ExitStack() as cleanup:
        cleanup.enter_context(stream)
        old = npy.read_magic(stream) == (1, 0)
        header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran, dtype = header(stream)
        if len(shape) < 3:
            raise InputError(f"frames must be (T, H, W) or (T, D, H, W), not {shape}")
        colour = len(shape) > 3 and shape[-1] in (3, 4)
        decode = RawFrames(stream, stream.tell(), shape, dtype, colour)
        if fortran:  # each frame is spread over the whole file
            stream.seek(0)
            array = npy.read_array(stream)
            return LazyFrames(path, len(array), lambda index: grey(array[index], colour))
        if check:
            decode.check_complete()
        cleanup.pop_all()
    return LazyFrames(path, shape[0], decode)
