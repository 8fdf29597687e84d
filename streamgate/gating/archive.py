"""A reference as a NumPy .npz archive: a JSON header and plain arrays."""

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from streamgate.data import Clip
from streamgate.errors import FitError, InputError
from streamgate.gating.reference import Reference, View
from streamgate.manifold.cells import Grid
from streamgate.manifold.features import Basis
from streamgate.status import Status

FORMAT, VERSION = "streamgate reference", 1
_CLIP_VALUES, _CLIP_ARRAYS = ("spacing", "inhale", "clock"), ("times", "affine", "seq")
_VALUES = "lead_weight", "millimetres", "polarity", "quality"
_ARRAYS = "usable", "landmarks", "points", "carried", "coordinates", "direction"


def _values(owner: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(owner, name) for name in names}


def to_arrays(reference: Reference) -> Iterator[tuple[str, np.ndarray]]:
    views = [
        {"name": name, "clip": _values(view.clip, _CLIP_VALUES), **_values(view, _VALUES)}
        for name, view in reference.views.items()
    ]
    rejected = [(error.view, error.status, error.detail) for error in reference.rejected.values()]
    header = {"format": FORMAT, "version": VERSION, "method": reference.method}
    yield "header", np.array(json.dumps(header | {"views": views, "rejected": rejected}))
    # Members are numbered, so that a view's name never becomes a path.
    for number, view in enumerate(reference.views.values()):
        groups = {
            "clip": {"frames": view.clip.frames[:], **_values(view.clip, _CLIP_ARRAYS)},
            "grid": view.grid._asdict(),
            "basis": view.basis._asdict(),
            "embedding": _values(view, _ARRAYS),
            "calibration": view.calibration,
        }
        for group, arrays in groups.items():
            yield from ((f"{number}.{group}.{k}", a) for k, a in arrays.items() if a is not None)


def save(reference: Reference, file: str | os.PathLike[str] | BinaryIO) -> None:
    if not isinstance(file, str | os.PathLike):
        arrays: dict[str, Any] = dict(to_arrays(reference))
        np.savez(file, allow_pickle=False, **arrays)
        return
    path = Path(file)
    if not path.parent.is_dir():
        raise InputError(f"cannot save {path}: there is no folder {path.parent}")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
        draft = Path(folder, "reference")
        with draft.open("wb") as stream:
            save(reference, stream)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)


def view_from(archive: Mapping[str, np.ndarray], number: int, values: dict[str, Any]) -> View:
    def group(name: str) -> dict[str, Any]:
        prefix = f"{number}.{name}."
        return {key.removeprefix(prefix): archive[key] for key in archive if key.startswith(prefix)}

    view = View(
        clip=Clip(**group("clip"), **values["clip"]),
        grid=Grid(**group("grid")),
        basis=Basis(**group("basis")),
        calibration=group("calibration"),
        **group("embedding"),
        **{name: values[name] for name in _VALUES},
    )
    # The kernels index these arrays unchecked.
    size, count = int(np.prod(view.grid.shape)), len(view.landmarks)
    sides = (1, *view.clip.frames.shape[1:])[-3:]
    if not (
        all(
            e[0] >= 0 and e[-1] <= n and min(np.diff(e)) > 0
            for e, n in zip(view.grid, sides, strict=True)
        )
        and view.basis.mean.shape == (size,)
        and view.basis.axes.shape == (len(view.points), size)
        and view.points.shape[1:] == (count,)
        and view.carried.shape == (count, 2)
        and view.coordinates.shape == (len(view.clip), 2)
    ):
        raise ValueError("its arrays do not fit together")
    return view


def load(file: str | os.PathLike[str] | BinaryIO) -> Reference:
    if isinstance(file, str | os.PathLike):
        with Path(file).open("rb") as stream:
            return load(stream)
    name = getattr(file, "name", "the reference")
    try:
        with np.lib.npyio.NpzFile(file) as archive:
            header = json.loads(archive["header"].item()) if "header" in archive else {}
            if header.get("format") != FORMAT:
                raise InputError(f"{name} is not a reference; `streamgate fit` makes one")
            if header["version"] != VERSION:
                raise InputError(
                    f"{name} has format version {header['version']}, and this streamgate reads "
                    f"version {VERSION}: upgrade streamgate"
                )
            views = {v["name"]: view_from(archive, i, v) for i, v in enumerate(header["views"])}
            rejected = {v: FitError(v, Status(s), why) for v, s, why in header["rejected"]}
            return Reference(views, header["method"], rejected)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} is cut short, damaged or not a reference: {error}") from error
