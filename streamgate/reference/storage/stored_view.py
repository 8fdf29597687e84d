"""One view as the plain values and arrays of a reference file, of any released version."""

from typing import Any

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.imaging import appearance, liveness
from streamgate.imaging.cells import Grid
from streamgate.imaging.ends import Ends
from streamgate.imaging.features import Basis
from streamgate.reference.calibration import calibrate
from streamgate.reference.view import (
    Calibration,
    Doubt,
    Embedded,
    Extension,
    Polarity,
    Projection,
    View,
)
from streamgate.respiration.breaths import summarise

_CLIP_VALUES = "spacing", "inhale", "clock", "breathing"
_CLIP_ARRAYS = "times", "affine", "seq", "poses"
_VALUES = "millimetres", "polarity", "quality", "doubt", "steady", "untied", "settled", "shifted"
_GROWTH = "cells", "times", "carried"
_ARRAYS = "usable", "landmarks", "coordinates", "direction"


def _fields(owner: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(owner, name) for name in names}


def values(view: View) -> dict[str, Any]:
    """What goes into the JSON header."""
    clip, projection = _fields(view.clip, _CLIP_VALUES), view.embedded.projection._asdict()
    growth = [part.exhale for part in view.growth]
    return {"clip": clip, "projection": projection, "growth": growth, **_fields(view, _VALUES)}


def arrays(view: View, *, with_frames: bool) -> dict[str, np.ndarray]:
    frames = view.clip.frames[:] if with_frames else None
    groups = {
        "clip": {"frames": frames, **_fields(view.clip, _CLIP_ARRAYS)},
        "grid": view.embedded.grid._asdict(),
        "basis": view.embedded.basis._asdict(),
        "embedding": _fields(view, _ARRAYS) | _fields(view.embedded, ("points", "carried")),
        "ends": view.embedded.ends._asdict(),
        "calibration": view.calibration._asdict(),
    }
    groups |= {f"growth{i}": _fields(part, _GROWTH) for i, part in enumerate(view.growth)}
    return {f"{g}.{k}": a for g, group in groups.items() for k, a in group.items() if a is not None}


def restore(values: dict[str, Any], arrays: dict[str, Any], version: int) -> View:
    """A missing value or array is a KeyError."""

    def group(name: str, fields: tuple[str, ...], dtype: Any = None) -> list[Any]:
        return [np.ascontiguousarray(arrays[f"{name}.{field}"], dtype) for field in fields]

    optional = {name: arrays.get(f"clip.{name}") for name in _CLIP_ARRAYS[1:]}
    clip = Clip(arrays["clip.frames"], arrays["clip.times"], **optional, **values["clip"])
    neighbours, *settings = (values["projection"][field] for field in Projection._fields)
    cells = len(arrays["basis.mean"])
    ends = Ends.none(cells)  # without them, an older view gives the amplitudes that it gave
    if version >= 3:
        ends = Ends(
            *group("ends", ("weights",), np.float32), *group("ends", Ends._fields[1:], float)
        )
    growth = tuple(
        Extension._make([*group(f"growth{i}", _GROWTH), float(exhale)])
        for i, exhale in enumerate(values.get("growth", ()))
    )
    embedded = Embedded(
        Grid(*group("grid", Grid._fields, np.int64)),
        Basis(*group("basis", Basis._fields, np.float32)),
        np.ascontiguousarray(arrays["embedding.points"], np.float32),
        np.ascontiguousarray(arrays["embedding.carried"], np.float64),
        Projection(int(neighbours), *map(float, settings)),
        ends,
    )
    usable, landmarks, coordinates, direction = group("embedding", _ARRAYS)
    _check_embedding(clip, embedded, usable, landmarks, coordinates, growth)
    if version == 1:  # its checks knew less, and the frames hold all that it takes
        calibration = calibrate(embedded, landmarks, clip)
    else:
        calibration = Calibration(*group("calibration", Calibration._fields))
    _check_shapes(
        (calibration.appearance, (appearance.ROWS, cells)),
        (calibration.liveness, (liveness.ROWS, cells)),
    )
    start, stop = values["steady"]
    return View(
        *(clip, embedded, calibration, usable, landmarks, coordinates, direction),
        millimetres=values["millimetres"],
        polarity=Polarity(values["polarity"]),
        quality=values["quality"],
        doubt=values["doubt"] and Doubt(values["doubt"]),
        steady=(start, stop),
        exhale=summarise(coordinates[start:stop, 0]).exhale,
        untied=values.get("untied", ""),
        growth=growth,
        settled=float(values.get("settled", View.settled)),
        shifted=tuple(np.reshape(values.get("shifted", View.shifted), 3).astype(float).tolist()),
    )


def upgraded(values: dict[str, Any], arrays: dict[str, Any], others: list[str]) -> dict[str, Any]:
    """The values of a view of version 1 as those of today. `others` are the file's polarities."""
    projection = (
        min(24, arrays["embedding.points"].shape[1] // 2),
        1e-3,
        0.35,
        values["lead_weight"],
    )
    # It believed the breath's shape unasked, and passed that on to overlapping and retrained views.
    polarity, doubt = values["polarity"], None
    inherited = {
        Polarity.OVERLAP: Polarity.INHALE not in others or Polarity.DWELL in others,
        Polarity.PREVIOUS: True,
    }
    if polarity == Polarity.DWELL or inherited.get(polarity):
        polarity, doubt = Polarity.UNKNOWN, Doubt.NOT_STATED
    elif polarity == Polarity.UNKNOWN:
        doubt = Doubt.NO_EVIDENCE
    return values | {
        "projection": Projection(*projection)._asdict(),
        "polarity": polarity,
        "doubt": doubt,
        "steady": (0, len(arrays["clip.times"])),
    }


def _check_shapes(*expected: tuple[np.ndarray, tuple[int, ...]], also: bool = True) -> None:
    """The kernels index these arrays unchecked."""
    if not (also and all(array.shape == shape for array, shape in expected)):
        raise InputError("it is damaged: its arrays do not fit together")


def _check_embedding(
    clip: Clip,
    embedded: Embedded,
    usable: np.ndarray,
    landmarks: np.ndarray,
    coordinates: np.ndarray,
    growth: tuple[Extension, ...],
) -> None:
    grid, basis, points, carried, projection, ends = embedded
    count = len(landmarks) + sum(len(part.times) for part in growth)
    cells, sides = int(np.prod(grid.shape)), (1, *clip.frames.shape[1:])[-3:]
    inside = all(
        edges[0] >= 0
        and edges[-1] <= side
        and min(np.diff(edges)) > 0
        and not np.diff(edges[:-1], 2).any()
        for edges, side in zip(grid, sides, strict=True)
    )
    _check_shapes(
        (basis.mean, (cells,)),
        (basis.axes, (len(points), cells)),
        (points, (len(points), count)),
        (carried, (count, 2)),
        (ends.weights, (2, cells)),
        (ends.offsets, (2,)),
        (ends.levels, (2,)),
        *((part.cells, (len(part.carried), cells)) for part in growth),
        (coordinates, (len(clip), 2)),
        (usable, (len(clip),)),
        also=inside and 0 < projection.neighbours <= count and bool(usable.any()),
    )
