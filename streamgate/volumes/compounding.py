"""Which voxels of a grid each view covers, and its share in them where views overlap."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from streamgate.volumes.cycle import Cycle
from streamgate.volumes.grid import SNAP, Box
from streamgate.volumes.warping import Readings

FEATHER = 10.0  # mm from a sector's edge over which its weight rises, so that no seam shows
BLOCK = 2**20  # voxels that are placed at once


def compound(
    grid: Box, cycles: Mapping[str, Cycle], gap: float | None
) -> tuple[dict[str, Readings], np.ndarray]:
    """Each view's readings, and the volume that they add to: 0 where covered, NaN elsewhere."""
    readings = {name: _read_into(grid, cycle, gap) for name, cycle in cycles.items()}
    cover = np.zeros(math.prod(grid.shape), np.float32)
    for each in readings.values():
        cover[each.targets] += each.weights
    for each in readings.values():
        each.weights[:] /= cover[each.targets]
    return readings, np.where(cover > 0, np.float32(0), np.float32("nan")).reshape(grid.shape)


def _read_into(grid: Box, cycle: Cycle, gap: float | None) -> Readings:
    """The voxels that a view covers. `gap` is that between parallel slices, which blend over it."""
    view = Box(cycle.pose.affine, cycle.sector.shape)
    to_view, flat = np.linalg.solve(view.affine, grid.affine), view.shape[0] == 1
    # A lone slice fills its thickness, and at least every voxel that it passes through.
    crossed = abs(to_view[0, :3]).max() / 2 + SNAP
    reach = max(gap / view.spacing[0] * (1 - SNAP) if gap else 0.5, crossed) if flat else 0.5
    corners = np.linalg.solve(grid.affine, view.corners(np.array([reach, 0.5, 0.5])))[:3]
    low = np.ceil(corners.min(axis=1)).clip(0).astype(int)
    sides = (np.minimum(np.floor(corners.max(axis=1)) + 1, grid.shape).astype(int) - low).clip(0)
    depth = _depth_inside(cycle.sector, view.spacing)
    found = [(np.zeros((3, 0), np.float32), np.zeros(0, np.float32), np.zeros(0, np.uint32))]
    for start in range(0, sides.prod(), BLOCK):
        block = np.arange(start, min(start + BLOCK, sides.prod()))
        voxels = low[:, None] + np.unravel_index(block, sides)
        places = to_view[:3, :3] @ voxels + to_view[:3, 3:]
        weights = (1 - abs(places[0]) / reach).clip(0) if flat else np.ones(len(block))
        places[0] *= not flat
        pixels = (places + 1.5).astype(int).clip(0, np.array(depth.shape)[:, None] - 1)
        weights *= depth[tuple(pixels)]
        inside = weights > 0
        targets = np.ravel_multi_index(tuple(voxels[:, inside]), grid.shape).astype(np.uint32)
        found.append((places[:, inside].astype("f4"), weights[inside].astype("f4"), targets))
    places, weights, targets = (
        np.ascontiguousarray(np.hstack(p)) for p in zip(*found, strict=True)
    )
    return Readings(places, cycle.motion.at(places), weights, targets)


def _depth_inside(sector: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """0 outside the sector, rising to 1 at FEATHER inside it. It has a border of one pixel."""
    steps = [spacing[0] if len(sector) > 1 else FEATHER, *spacing[1:]]
    return np.minimum(ndimage.distance_transform_edt(np.pad(sector, 1), steps) / FEATHER, 1)
