"""How 2D views lie side by side as the slices of one volume."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamgate.data import Clip, InputError

TOLERANCE = 0.1  # of a voxel, by which a slice may be out of place
CHOOSE = "choose the slices of one stack with --views"


@dataclass(frozen=True)
class Slab:
    slices: list[str]  # view names, in order along the stack; "" for a slice that is missing
    affine: np.ndarray  # (slice, row, column, 1) to LPS mm
    oriented: bool  # False where only the voxel size is known


def lay_out(
    clips: Mapping[str, Clip], voxel: Any, guide: str | None, missing: int = 0
) -> Slab | None:
    """None for 3D or tracked views, which are compounded. Up to `missing` slices may be absent."""
    if all(len(clip.frames.shape) == 4 or clip.poses is not None for clip in clips.values()):
        return None
    if voxel is not None and _lie_in_a_slab(clips, guide, missing):
        raise InputError("the slices have their own size and place, which a stack keeps: no voxel")
    try:
        return _find_slab(clips, voxel, missing)
    except InputError:
        if guide not in clips or len(clips) < 3:
            raise
    # A navigator slice guides the stack without being part of it.
    return lay_out({view: clips[view] for view in clips if view != guide}, voxel, None, missing)


def _lie_in_a_slab(clips: Mapping[str, Clip], guide: str | None, missing: int) -> bool:
    try:
        return lay_out(clips, None, guide, missing) is not None
    except InputError:
        return False


def _find_slab(clips: Mapping[str, Clip], voxel: Any, missing: int) -> Slab:
    """From each view's affine, or else in the given order with `voxel` mm between them."""
    names, shapes = list(clips), {clip.frames.shape[1:] for clip in clips.values()}
    if len(names) < 2:
        raise InputError(f"a stack needs at least two slices, and the scan has only {names[0]!r}")
    if len(shapes) > 1 or len(shape := shapes.pop()) != 2:
        raise InputError(f"the views {names} are not 2D slices of one size; {CHOOSE}")
    if voxel is not None:
        if np.shape(voxel) != (3,) or not all(0 < side < np.inf for side in voxel):
            raise InputError("voxel is three positive numbers: SLICES,ROWS,COLUMNS in mm")
        if missing:
            raise InputError("a view was left out of the reference, and nothing says where it lay")
        affine = np.eye(4)
        affine[:3, :3] = np.diag(voxel)[::-1] * [[-1], [-1], [1]]
        return Slab(names, affine, oriented=False)
    if unplaced := [name for name in names if clips[name].affine is None]:
        raise InputError(
            f"nothing says where {unplaced[0]!r} lies in the patient; to stack the views in the "
            "order given, state the voxel size with --voxel SLICES,ROWS,COLUMNS in mm"
        )
    affines = np.array([clip.affine for clip in clips.values()])
    in_plane = affines[:, :3, 1:3]
    pixel = np.linalg.norm(in_plane[0], axis=0).min()
    astray = np.abs(in_plane - in_plane[0]).max(axis=(1, 2)) * max(shape) > pixel
    if astray.any():
        raise InputError(
            f"{names[0]!r} and {names[astray.argmax()]!r} differ in direction or pixel size; "
            + CHOOSE
        )
    normal = np.cross(in_plane[0, :, 1], in_plane[0, :, 0])
    order = np.argsort(affines[:, :3, 3] @ normal, kind="stable")
    names, origins = [names[i] for i in order], affines[order, :3, 3]
    gaps = np.diff(origins @ normal) / np.linalg.norm(normal)
    if gaps.min() < TOLERANCE * pixel:
        first, second = names[gaps.argmin() :][:2]
        raise InputError(f"{first!r} and {second!r} lie in the same place; {CHOOSE}")
    places = np.r_[0, np.rint(gaps / gaps.min()).astype(int).cumsum()]
    step = (origins[-1] - origins[0]) / places[-1]
    off = np.linalg.norm(origins - origins[0] - np.outer(places, step), axis=1).max()
    if places[-1] >= len(names) + missing or off > TOLERANCE * gaps.min():
        raise InputError(
            f"the slices are not evenly spaced in a line ({gaps.min():.2f} to {gaps.max():.2f} mm "
            f"apart), which a grid cannot hold; {CHOOSE}"
        )
    affine = affines[order[0]].copy()
    affine[:3, 0] = step
    at = dict(zip(places.tolist(), names, strict=True))
    return Slab([at.get(place, "") for place in range(places[-1] + 1)], affine, oriented=True)
