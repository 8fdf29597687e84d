"""How 2D views lie side by side as the slices of one volume."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from streamgate.data import Clip, InputError

TOLERANCE = 0.1  # of a voxel, by which a slice may be out of place
CHOOSE = "choose the slices of one stack with --views"


@dataclass(frozen=True)
class Slab:
    slices: list[str]  # view names, in order along the stack
    affine: np.ndarray  # (slice, row, column, 1) to LPS mm
    oriented: bool  # False where only the voxel size is known

    @property
    def gap(self) -> float:
        return float(np.linalg.norm(self.affine[:3, 0]))


def find_slab(clips: Mapping[str, Clip], voxel: Sequence[float] | None = None) -> Slab:
    """From each view's affine, or else in the given order with `voxel` mm between them."""
    names, shapes = list(clips), {clip.frames.shape[1:] for clip in clips.values()}
    if len(names) < 2:
        raise InputError(f"a stack needs at least two slices, and the scan has only {names[0]!r}")
    if len(shapes) > 1 or len(shape := shapes.pop()) != 2:
        raise InputError(f"the views {names} are not 2D slices of one size; {CHOOSE}")
    if voxel is not None:
        if len(voxel) != 3 or not all(0 < side < np.inf for side in voxel):
            raise InputError("--voxel takes three positive numbers: SLICES,ROWS,COLUMNS in mm")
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
    even = np.linspace(origins[0], origins[-1], len(names))
    if np.linalg.norm(origins - even, axis=1).max() > TOLERANCE * gaps.mean():
        raise InputError(
            f"the slices are not evenly spaced in a line ({gaps.min():.2f} to {gaps.max():.2f} mm "
            f"apart), which NIfTI cannot hold; {CHOOSE}"
        )
    affine = affines[order[0]].copy()
    affine[:3, 0] = even[1] - even[0]
    return Slab(names, affine, oriented=True)
