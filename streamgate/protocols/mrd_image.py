"""What an MRD (ISMRMRD) image means, whether it came over a socket or from a file.

A `header` is anything with the ImageHeader's fields as attributes: `ismrmrd.ImageHeader`, or a row
of a file's header table viewed as `np.recarray`. Nothing that identifies a patient is read.
"""

from typing import Any
from xml.etree import ElementTree

import numpy as np

from streamgate.data import InputError

SIEMENS_TICK = 0.0025  # seconds per unit of acquisition_time_stamp, counted from midnight
PHASE, IMAGINARY = 2, 4  # values of image_type


def shows_anatomy(header: Any) -> bool:
    """False for the phase map or imaginary part that may come beside each image."""
    return header.image_type not in (PHASE, IMAGINARY)


def view_name(header: Any) -> str:
    name = f"series{header.image_series_index}-slice{header.slice}"
    if header.contrast:
        name += f"-echo{header.contrast}"
    if header.set:
        name += f"-set{header.set}"
    return name


def place(header: Any) -> tuple[float, ...]:
    """The same for the echoes of one slice, which are taken together."""
    return header.slice, *header.position


def magnitude(data: np.ndarray) -> np.ndarray:
    """(channels, z, y, x), real or complex, to one real frame: the root of the sum of squares."""
    pixels = data[0]
    if len(data) > 1 or data.dtype.kind == "c":
        with np.errstate(all="ignore"):  # the gate reports what is not finite
            values = np.abs(data) if data.dtype.kind in "fc" else data.astype(np.float32)
            pixels = np.sqrt(np.square(values).sum(axis=0)) if len(data) > 1 else values[0]
    return pixels[0] if len(pixels) == 1 else pixels


def directions(attributes: bytes) -> dict[str, tuple[float, ...]]:
    """The image's own axes, which its attributes give where it was flipped or turned."""
    if b"Dir<" not in attributes:
        return {}
    try:
        return {
            name: tuple(float(value.text or "") for value in meta.iterfind("value"))
            for meta in ElementTree.fromstring(attributes.rstrip(b"\0"))
            if (name := meta.findtext("name")) in ("ImageRowDir", "ImageColumnDir", "ImageSliceDir")
        }
    except (ElementTree.ParseError, ValueError, LookupError):
        raise InputError("an MRD image's attributes are not valid MetaAttributes XML") from None


def affine(header: Any, attributes: bytes) -> np.ndarray | None:
    """(slice, row, column, 1) to patient mm, or None where the header has no geometry."""
    own = directions(attributes)
    axes = [
        own.get("ImageSliceDir", header.slice_dir[:]),
        own.get("ImageColumnDir", header.phase_dir[:]),
        own.get("ImageRowDir", header.read_dir[:]),
    ]
    if any(len(axis) != 3 for axis in axes):
        raise InputError("a direction in an MRD image's attributes is not three numbers")
    if not any(axes[0]):
        axes[0] = np.cross(axes[2], axes[1])
    shape = np.array(header.matrix_size[:][::-1], float)
    extent = np.array(header.field_of_view[:][::-1], float)
    extent[0] = extent[0] or shape[0] == 1  # a lone slice needs no thickness
    result = np.eye(4)
    with np.errstate(all="ignore"):
        result[:3, :3] = np.transpose(axes) * extent / shape
        result[:3, 3] = header.position[:] - result[:3, :3] @ (shape - 1) / 2
        usable = np.isfinite(result).all() and abs(np.linalg.det(result)) > 1e-9
    return result if usable else None
