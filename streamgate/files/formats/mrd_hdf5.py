"""Images in an ISMRMRD HDF5 file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from streamgate.files.formats.mrd_run import Image, Run


def read_runs(path: Path) -> list[Run]:
    file = h5py.File(path)  # it closes when the last of its tables is dropped
    items: list[Any] = []
    file.visititems(lambda _, item: items.append(item))
    runs: dict[h5py.Group, Run] = {}
    for group in items:
        if isinstance(group, h5py.Group) and "header" in group and "data" in group:
            xml = bytes(group.parent["xml"][0]) if "xml" in group.parent else b""
            runs.setdefault(group.parent, Run(xml, [])).images.extend(_images(group))
    return list(runs.values())


def _images(group: h5py.Group) -> Iterator[Image]:
    data = group["data"]

    def attributes(row: int) -> bytes:
        return group["attributes"][row] if "attributes" in group else b""

    def pixels(row: int) -> np.ndarray:
        values = data[row]
        return values["real"] + 1j * values["imag"] if values.dtype.names else values

    for row, header in enumerate(group["header"][:].view(np.recarray)):
        yield Image(header, partial(attributes, row), partial(pixels, row))
