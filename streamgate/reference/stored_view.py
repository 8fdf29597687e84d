"""One view as the plain values and arrays of a reference file, of any released version."""

from typing import Any

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.imaging import appearance
from streamgate.imaging.cells import Grid
from streamgate.imaging.features import Basis
from streamgate.reference.view import Calibration, Embedded, Projection, View

_CLIP_VALUES, _CLIP_ARRAYS = ("spacing", "inhale", "clock"), ("times", "affine", "seq")
_VALUES = "millimetres", "polarity", "quality"
_ARRAYS = "usable", "landmarks", "coordinates", "direction"


def _fields(owner: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(owner, name) for name in names}


def values(view: View) -> dict[str, Any]:
    """What goes into the JSON header."""
    clip, projection = _fields(view.clip, _CLIP_VALUES), view.embedded.projection._asdict()
    return {"clip": clip, "projection": projection, **_fields(view, _VALUES)}


def arrays(view: View, *, with_frames: bool) -> dict[str, np.ndarray]:
    frames = view.clip.frames[:] if with_frames else None
    groups = {
        "clip": {"frames": frames, **_fields(view.clip, _CLIP_ARRAYS)},
        "grid": view.embedded.grid._asdict(),
        "basis": view.embedded.basis._asdict(),
        "embedding": _fields(view, _ARRAYS) | _fields(view.embedded, ("points", "carried")),
        "calibration": view.calibration._asdict(),
    }
    return {f"{g}.{k}": a for g, group in groups.items() for k, a in group.items() if a is not None}


def restore(values: dict[str, Any], arrays: dict[str, Any], version: int) -> View:
    """A missing value or array is a KeyError."""

    def group(name: str, fields: tuple[str, ...], dtype: Any = None) -> list[Any]:
        return [np.ascontiguousarray(arrays[f"{name}.{field}"], dtype) for field in fields]

    optional = {name: arrays.get(f"clip.{name}") for name in ("affine", "seq")}
    clip = Clip(arrays["clip.frames"], arrays["clip.times"], **optional, **values["clip"])
    points, carried = arrays["embedding.points"], arrays["embedding.carried"]
    if version == 1:  # these were constants of the code
        settings = min(24, points.shape[1] // 2), 1e-3, 0.35, values["lead_weight"]
    else:
        settings = tuple(values["projection"][field] for field in Projection._fields)
    embedded = Embedded(
        Grid(*group("grid", Grid._fields, np.int64)),
        Basis(*group("basis", Basis._fields, np.float32)),
        np.ascontiguousarray(points, np.float32),
        np.ascontiguousarray(carried, np.float64),
        Projection(int(settings[0]), *map(float, settings[1:])),
    )
    calibration = Calibration(*group("calibration", Calibration._fields))
    view = View(
        clip, embedded, calibration, *group("embedding", _ARRAYS), *(values[k] for k in _VALUES)
    )
    _check(view)
    return view


def _check(view: View) -> None:
    """The kernels index these arrays unchecked."""
    grid, basis, points, carried, projection = view.embedded
    cells, frames, landmarks = int(np.prod(grid.shape)), len(view.clip), len(view.landmarks)
    sides = (1, *view.clip.frames.shape[1:])[-3:]
    shapes = [
        (basis.mean, (cells,)),
        (basis.axes, (len(points), cells)),
        (points, (len(points), landmarks)),
        (carried, (landmarks, 2)),
        (view.coordinates, (frames, 2)),
        (view.usable, (frames,)),
        (view.calibration.appearance, (appearance.ROWS, cells)),
    ]
    if not (
        all(array.shape == shape for array, shape in shapes)
        and all(
            edges[0] >= 0 and edges[-1] <= side and min(np.diff(edges)) > 0
            for edges, side in zip(grid, sides, strict=True)
        )
        and 0 < projection.neighbours <= landmarks
        and view.usable.any()
    ):
        raise InputError("it is damaged: its arrays do not fit together")
