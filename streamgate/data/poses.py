"""The poses of a tracked probe: an affine for each frame, NaN where the tracker lost it."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

LOST = np.full((4, 4), np.nan)
SLIP = 3.0  # mm at the image's corners: a degree of tilt, which a steady hand stays within
ROUNDING = np.array([1e-4, 1e-4, 1e-4, 0.02])  # mm by which a scanner's steps and origin may jitter


def is_tracked(poses: np.ndarray) -> np.ndarray:
    """(T,) False where a frame has no pose."""
    return np.isfinite(poses).all(axis=(1, 2))


def corners_apart(shape: Sequence[int], poses: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each pair of affines, the mm between them at the frame's farthest corner."""
    corners = np.array([*product(*((0, side - 1) for side in (1, *shape)[-3:]), [1])])
    return np.linalg.norm((poses - others)[..., :3, :] @ corners.T, axis=-2).max(axis=-1)


def usual_pose(poses: np.ndarray) -> np.ndarray | None:
    """The one nearest to the median, so one that the probe really had."""
    known = poses[is_tracked(poses)]
    if not len(known):
        return None
    return known[np.abs(known - np.median(known, axis=0)).sum(axis=(1, 2)).argmin()]


def placement_of(affines: Sequence[np.ndarray | None]) -> dict[str, Any]:
    """A Clip's keyword for frames with these affines: `poses` where they differ."""
    poses = np.array([LOST if affine is None else affine for affine in affines])
    still = np.isclose(poses, poses[0], 0, ROUNDING, equal_nan=True).all()
    return {"affine": affines[0]} if still else {"poses": poses}
