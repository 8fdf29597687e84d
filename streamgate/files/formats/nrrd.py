"""NRRD (.nrrd, .nhdr). Time is the axis of kind list or time, or else the last."""

import gzip
import io
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from streamgate.files.formats import sequence
from streamgate.files.formats.raw import open_frames
from streamgate.files.frames import LazyFrames, grey
from streamgate.files.series import Series
from streamgate.geometry import from_affine, make_affine

COLOUR_KINDS = {"vector", "RGB-color", "RGBA-color", "3-color", "4-color"}
TO_LPS = {
    **dict.fromkeys(("left-posterior-superior", "lps"), (1, 1, 1)),
    **dict.fromkeys(("right-anterior-superior", "ras"), (-1, -1, 1)),
    **dict.fromkeys(("left-anterior-superior", "las"), (1, -1, 1)),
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
    """Each type has many spellings, so pynrrd is asked to read an empty array of it."""
    empty: Any = {"dimension": 1, "sizes": np.array([0]), "encoding": "gzip"}
    empty |= {key: header[key] for key in ("type", "endian") if key in header}
    return nrrd.read_data(empty, io.BytesIO(gzip.compress(b""))).dtype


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
