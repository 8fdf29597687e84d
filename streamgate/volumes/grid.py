"""The grid of voxels that holds a set of views."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from streamgate.data import InputError, limits

MAX_VOXELS = limits.MAX_FRAME_BYTES // 4  # a volume of float32 is sent as one frame
PARALLEL = 1e-3  # radians; scanners round directions differently from slice to slice
SNAP = 0.02  # of a voxel, within which a position counts as on the grid


class Box(NamedTuple):
    """An array's place in space."""

    affine: np.ndarray
    shape: tuple[int, ...]

    def corners(self, margin: Any = 0) -> np.ndarray:
        """(4, 8) in mm, with the last row 1."""
        ends = zip(np.zeros(3) - margin, np.subtract(self.shape, 1) + margin, strict=True)
        return self.affine @ np.array([(*corner, 1) for corner in product(*ends)]).T

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def normal(self) -> np.ndarray:
        return self.affine[:3, 0] / self.spacing[0]


def slice_gap(views: Sequence[Box]) -> float | None:
    """The least mm between the views, where they are parallel slices at several places."""
    normals = np.array([view.normal for view in views])
    flat = all(view.shape[0] == 1 for view in views)
    if not flat or np.linalg.norm(np.cross(normals, normals[0]), axis=1).max() > PARALLEL:
        return None
    gaps = np.diff(np.sort([view.affine[:3, 3] @ normals[0] for view in views]))
    gaps = gaps[gaps > views[0].spacing[1:].min() / 2]
    return float(gaps.min()) if len(gaps) else None


def find_grid(views: Sequence[Box], voxel: Any) -> Box:
    """The smallest grid along the first view's axes that holds them all."""
    axes, sizes = np.linalg.qr(views[0].affine[:3, 2::-1])
    axes = (axes * np.sign(sizes.diagonal()))[:, ::-1]
    spacing = _own_spacing(views, axes) if voxel is None else check_voxel(voxel)
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = axes * spacing, views[0].affine[:3, 3]
    corners = np.linalg.solve(affine, np.hstack([view.corners() for view in views]))[:3]
    low, high = np.floor(corners.min(axis=1) + SNAP), np.ceil(corners.max(axis=1) - SNAP)
    # Where views overlap, each holds its own readings of a voxel.
    covered = sum(math.prod(view.shape) * view.spacing.prod() for view in views) / spacing.prod()
    if (count := max(math.prod((high - low + 1).tolist()), covered)) > MAX_VOXELS:
        enough = spacing.max() * (count / MAX_VOXELS) ** (1 / 3) * 1.1
        raise InputError(
            f"a grid of {' x '.join(f'{n:.0f}' for n in high - low + 1)} voxels is over the limit "
            f"of {MAX_VOXELS:,}, overlaps included: choose fewer views, or a voxel of "
            f"{enough:.2g} mm or more"
        )
    affine[:, 3] = affine @ [*low, 1]
    return Box(affine, tuple((high - low + 1).astype(int).tolist()))


def check_voxel(voxel: Any) -> np.ndarray:
    try:
        spacing = np.broadcast_to(np.asarray(voxel, float), 3)
    except (TypeError, ValueError):
        spacing = np.zeros(3)
    if not np.all((spacing > 0) & np.isfinite(spacing)):
        raise InputError(f"voxel is one positive number of mm, or three, not {voxel!r:.60}")
    return spacing


def _own_spacing(views: Sequence[Box], axes: np.ndarray) -> np.ndarray:
    spacing = np.min([view.spacing for view in views], axis=0)
    if all(
        np.allclose(abs(axes.T @ v.affine[:3, :3]) / v.spacing, np.eye(3), atol=PARALLEL)
        for v in views
    ):
        return np.array([slice_gap(views) or spacing[0], *spacing[1:]])
    # At an angle, any of a view's axes may lie along any of the grid's.
    return np.full(3, min(view.spacing[np.greater(view.shape, 1)].min() for view in views))
