"""What MetaImage and NRRD sequences share, such as the per-frame fields that PLUS writes."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.files.formats.plus_poses import tracked_geometry
from streamgate.files.frames import LazyFrames
from streamgate.files.series import Series

FRAME_FIELD = re.compile(r"Seq_Frame(\d+)_(Timestamp|ImageStatus|Status|\w+Transform(Status)?)")


def check_has_pixels(sizes: Sequence[int]) -> None:
    if not all(sizes):
        raise InputError("it holds tracker poses only, and no images")


def data_file(header: Path, name: str) -> Path:
    """The pixel file that a header names. It may not lead out of the header's folder."""
    path = header.parent / name
    if Path(name).is_absolute() or ".." in Path(name).parts or not path.is_file():
        raise InputError(f"its pixels must be in one file beside it, and {name!r} is not")
    return path


def with_frame_fields(
    frames: LazyFrames, header: Mapping[str, Any], geometry: dict[str, Any]
) -> Series:
    times, valid = np.full(len(frames), np.nan), np.ones(len(frames), bool)
    for key, value in header.items():
        if (field := FRAME_FIELD.fullmatch(key)) and (index := int(field[1])) < len(frames):
            if field[2] == "Timestamp":
                times[index] = float(value)
            elif field[2] in ("ImageStatus", "Status"):
                valid[index] &= value.strip().upper() == "OK"
    geometry = geometry | tracked_geometry(header, frames.shape)
    return Series(frames, None if np.isnan(times).all() else times, geometry=geometry, valid=valid)
