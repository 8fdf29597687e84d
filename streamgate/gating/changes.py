"""A reference as its difference from an earlier one: most of it stays when a view joins."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamgate.gating import archive
from streamgate.gating.reference import Reference


def _changed(old: Reference | None, new: Reference) -> Reference:
    before = old.views if old else {}
    return replace(
        new, views={k: view for k, view in new.views.items() if before.get(k) is not view}
    )


def pack_changes(old: Reference | None, new: Reference) -> memoryview:
    """A reference file with the views that differ from `old`."""
    _changed(old, new).save(file := io.BytesIO())
    return file.getbuffer()


def unpack_changes(old: Reference | None, packed: bytes) -> Reference:
    part = Reference.load(io.BytesIO(packed))
    return replace(part, views={**(old.views if old else {}), **part.views})


def pack_learned(old: Reference | None, new: Reference) -> memoryview:
    """The same without the training frames, which are nearly all of it, for one who has them."""
    arrays: dict[str, Any] = dict(archive.to_arrays(_changed(old, new)))
    kept = {key: array for key, array in arrays.items() if not key.endswith(".clip.frames")}
    np.savez(file := io.BytesIO(), allow_pickle=False, **kept)
    return file.getbuffer()


def unpack_learned(
    old: Reference | None, packed: bytes, frames: Mapping[str, Sequence[np.ndarray]]
) -> Reference:
    """The reference shares the pixels in `frames`, by view."""
    arrays = dict(np.load(io.BytesIO(packed)))
    header, views = json.loads(arrays["header"].item()), dict(old.views if old else {})
    for number, values in enumerate(header["views"]):
        arrays[f"{number}.clip.frames"] = _Stack(frames[values["name"]])
        views[values["name"]] = archive.view_from(arrays, number, values)
    return Reference(views, header["method"])


class _Stack:
    """Frames that lie apart in memory, as a lazy array."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        self._frames = frames
        self.shape, self.dtype = (len(frames), *frames[0].shape), frames[0].dtype

    def __getitem__(self, key: int | slice) -> np.ndarray:
        return np.asarray(self._frames[key])
