"""Write sorted slices as 4D NIfTI, a volume at a time, and list where each came from."""

import gzip
from collections.abc import Mapping
from contextlib import nullcontext
from typing import BinaryIO

import numpy as np

from streamgate.data import Clip, require
from streamgate.data.geometry import FLIP_RAS
from streamgate.files.outputs import as_text, csv_writer
from streamgate.files.training import Track
from streamgate.volumes.slab import Slab
from streamgate.volumes.sorting import EMPTY, Sorting


def write_nifti(
    file: BinaryIO,
    packed: bool,
    clips: Mapping[str, Clip],
    slab: Slab,
    sorting: Sorting,
    track: Track,
) -> None:
    """The axes are (column, row, slice, volume). A slice without a frame is zero."""
    nibabel = require("nibabel", "files")
    slices = [clips[name].frames for name in slab.slices]
    dtype = np.result_type(np.uint8, *(frames.dtype for frames in slices))
    dtype = np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype
    volume = np.empty((len(slices), *slices[0].shape[1:]), dtype)
    shape = (*volume.shape[::-1], len(sorting.frames))
    header = nibabel.Nifti1Header() if max(shape) < 2**15 else nibabel.Nifti2Header()
    header.set_data_shape(shape)
    header.set_data_dtype(dtype)
    affine = FLIP_RAS @ slab.affine[:, [2, 1, 0, 3]]
    steps = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    square = np.allclose(steps.T @ steps, np.eye(3), atol=1e-3)  # a qform cannot hold shear
    header.set_qform(affine, "scanner" if slab.oriented and square else "unknown")
    header.set_sform(affine, "scanner" if slab.oriented else "unknown")
    header.set_xyzt_units("mm", "sec" if sorting.interval else None)
    header["pixdim"][4] = sorting.interval or 1
    with gzip.GzipFile("", "wb", 1, file, mtime=0) if packed else nullcontext(file) as stream:
        header.write_to(stream)
        for row in track(sorting.frames.tolist(), "Writing", len(sorting.frames)):
            for image, frames, index in zip(volume, slices, row, strict=True):
                image[:] = 0 if index == EMPTY else frames[index]
            stream.write(volume.data)


def write_sources(file: BinaryIO, clips: Mapping[str, Clip], slab: Slab, sorting: Sorting) -> None:
    writer = csv_writer(file)
    writer.writerow(["volume", "state", "slice", "view", "frame", "time", "good"])
    for (volume, place), index in np.ndenumerate(sorting.frames):
        view = slab.slices[place]
        source = (None, None) if index == EMPTY else (index, clips[view].times[index])
        good = int(sorting.good[volume, place])
        writer.writerow([volume, sorting.labels[volume], place, as_text(view), *source, good])
