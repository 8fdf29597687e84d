"""Which views make up a volume, and which results may drive it."""

import math
from collections.abc import Sequence

import numpy as np

from streamgate.data import InputError, Result
from streamgate.data.status import ASTRAY
from streamgate.reference.model import Reference, check_reference
from streamgate.reference.view import View
from streamgate.volumes.grid import MAX_VOXELS, Box
from streamgate.volumes.steady_pose import with_normal

SLICE_COST = 4  # times the memory of a 3D view's pixel, as a slice's keys have a finer grid


def is_believed(result: Result) -> bool:
    return result.coordinate is not None and result.status not in ASTRAY


def check_names(reference: Reference, wanted: Sequence[str] | None) -> list[str]:
    """The views that are `wanted`, or else those that have an affine, if any has."""
    check_reference(reference)
    if wanted is None:
        placed = {name: v for name, v in reference.views.items() if v.clip.affine is not None}
        if len({view.clip.poses is None for view in placed.values()}) > 1:
            raise InputError(
                f"of {list(placed)}, only some are tracked, and a tracker's mm need not be the "
                "patient's: name the views of the volume"
            )
        return list(placed or reference.views)
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    for name in (name for name in names if name not in reference.views):
        raise InputError(f"the reference has the views {list(reference.views)}, not {name!r:.60}")
    if not names:
        raise InputError("a volume needs at least one view")
    return names


def choose_views(reference: Reference, wanted: Sequence[str] | None) -> dict[str, View]:
    """Raises InputError where they cannot make a volume."""
    views = {name: reference.views[name] for name in check_names(reference, wanted)}
    for name, view in views.items():
        if view.clip.affine is None:
            raise InputError(f"view {name!r} has no affine, so nothing says where it lies")
        if np.linalg.matrix_rank(box_of(view).affine[:3, :3]) < 3:
            raise InputError(f"the affine of view {name!r} gives its pixels no size")
    shapes = [box_of(view).shape for view in views.values()]
    if sum(math.prod(s) * (SLICE_COST if s[0] == 1 else 1) for s in shapes) > MAX_VOXELS:
        raise InputError(
            f"the views are over the limit of {MAX_VOXELS // SLICE_COST:,} pixels in slices, or "
            f"{MAX_VOXELS:,} in 3D views: choose fewer"
        )
    return views


def box_of(view: View) -> Box:
    shape = (1, *view.clip.frames.shape[1:])[-3:]
    return Box(with_normal(view.clip.affine, shape), shape)


def is_same(old: View | None, new: View) -> bool:
    """Whether the two give the same volumes."""
    return (
        old is not None
        and old.clip.frames is new.clip.frames
        and np.array_equal(old.clip.affine, new.clip.affine)  # type: ignore[arg-type]
        and old.decided == new.decided
        and np.array_equal(old.coordinates, new.coordinates)
    )
