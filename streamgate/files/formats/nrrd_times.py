"""The times in a sequence that 3D Slicer saved (.seq.nrrd)."""

from typing import Any
from urllib.parse import unquote

import numpy as np

from streamgate.data import InputError
from streamgate.files.series import NoTimes
from streamgate.files.tables.table import UNITS


def index_times(header: dict[str, Any], axis: int) -> np.ndarray:
    """Seconds, from the index of each item along `axis`. An index need not be a time."""
    values = header.get(f"axis {axis} index values", "").split()
    if not values or header.get(f"axis {axis} index type", "numeric") != "numeric":
        raise NoTimes("it holds no frame times")
    if len(values) != header["sizes"][axis]:
        raise InputError(f"it has {len(values)} index values for {header['sizes'][axis]} frames")
    index = np.array([float(unquote(value)) for value in values])
    label, unit = (_of_axis(header, field, axis) for field in ("labels", "units"))
    # Slicer calls the index "time" in "s" by default, also where it only numbers the frames.
    if (np.diff(index) == 1).all() or not (unit or (index % 1).any()):
        raise NoTimes("its index values only number its frames")
    if not (unit in UNITS if unit else label in ("", "frame") or "time" in label):
        raise NoTimes("its index values are not times")
    return index * UNITS.get(unit, 1.0)


def _of_axis(header: dict[str, Any], field: str, axis: int) -> str:
    return "".join(header.get(field, [])[axis : axis + 1]).lower()
