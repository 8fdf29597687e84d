"""Write a stack as NIfTI, a volume at a time, and list the frames that it rests on."""

import gzip
from collections.abc import Iterable
from contextlib import nullcontext
from typing import BinaryIO

import numpy as np

from streamgate.data import require
from streamgate.data.geometry import FLIP_RAS
from streamgate.files.outputs import as_text, csv_writer
from streamgate.volumes.stack import Stack


def pixel_type(stack: Stack) -> np.dtype:
    """That of the scan."""
    own = (stack.reference.views[name].clip.frames.dtype for name in stack.traces)
    dtype = np.result_type(np.uint8, *own)
    return np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype


def as_pixels(voxels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Zero where there is no data."""
    voxels = np.nan_to_num(voxels)
    if dtype.kind != "f":
        voxels = np.rint(voxels).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return voxels.astype(dtype)


def write_nifti(
    file: BinaryIO, packed: bool, stack: Stack, volumes: Iterable[np.ndarray], count: int | None
) -> None:
    """The axes are (column, row, slice), then `count` volumes; with None, there is one, in 3D."""
    nibabel, dtype = require("nibabel", "files"), pixel_type(stack)
    shape = (*stack.volumes.shape[::-1], *([count] if count else []))
    header = nibabel.Nifti1Header() if max(shape) < 2**15 else nibabel.Nifti2Header()
    header.set_data_shape(shape)
    header.set_data_dtype(dtype)
    affine = FLIP_RAS @ stack.affine[:, [2, 1, 0, 3]]
    steps = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    square = np.allclose(steps.T @ steps, np.eye(3), atol=1e-3)  # a qform cannot hold shear
    space = "scanner" if stack.oriented else "unknown" if stack.slab else "aligned"
    header.set_qform(affine, space if square else "unknown")
    header.set_sform(affine, space)
    interval = stack.sorting.interval if count else None
    header.set_xyzt_units("mm", "sec" if interval else None)
    header["pixdim"][4] = interval or 1
    with gzip.GzipFile("", "wb", 1, file, mtime=0) if packed else nullcontext(file) as stream:
        header.write_to(stream)
        for voxels in volumes:
            stream.write(as_pixels(voxels, dtype).data)


def write_sources(file: BinaryIO, stack: Stack) -> None:
    """For each view in each volume, the sound frame that lies nearest to the volume's state."""
    writer, order = csv_writer(file), stack.sorting
    writer.writerow(["volume", "state", "slice", "view", "frame", "time", "good"])
    for volume, (label, state) in enumerate(zip(order.labels, order.states, strict=True)):
        seen = stack.volumes.seen(state) if order.believed[volume] else {}
        for place, view in enumerate(stack.views):
            source = None, None
            if trace := stack.traces.get(view):
                nearest = np.linalg.norm(trace.states - state, axis=1).argmin()
                source = trace.frames[nearest], trace.times[nearest]
            writer.writerow([volume, label, place, as_text(view), *source, int(seen.get(view, 0))])
