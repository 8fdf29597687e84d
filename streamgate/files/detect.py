"""Choose the reader for a path."""

from pathlib import Path

from streamgate.errors import InputError
from streamgate.files.formats import arrays
from streamgate.files.series import Series


def find_series(path: Path, tick: float | None) -> list[Series]:
    path.stat()
    if path.suffix.lower() in (".npy", ".npz"):
        return arrays.read(path)
    raise InputError("not a supported format")
