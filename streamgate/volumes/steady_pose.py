"""Where a view lay during its window. A probe may ride on the belly, but not slide over it."""

from typing import Any, NamedTuple

import numpy as np

from streamgate.data.poses import SLIP, corners_apart, is_tracked
from streamgate.reference.view import View

ROUNDS = 4  # of fitting the half of the frames that fit best


class Pose(NamedTuple):
    affine: np.ndarray  # (4, 4) at the `centre` state
    centre: np.ndarray  # (2,)
    ride: np.ndarray  # (2, 4, 4) the affine's change per unit of each coordinate

    def at(self, state: np.ndarray) -> np.ndarray:
        return self.affine + np.tensordot(state - self.centre, self.ride, 1)


def steady_pose(view: View) -> tuple[Pose, np.ndarray]:
    """That of its usable frames, and the mm by which each frame lay off it: infinite if unknown."""
    clip, centre = view.clip, view.coordinates[view.usable].mean(axis=0)
    shape, slips = (1, *clip.frames.shape[1:])[-3:], np.zeros(len(clip))
    fitted = np.array([clip.affine, *np.zeros((2, 4, 4))])
    if clip.poses is not None:
        known, steps = is_tracked(clip.poses), view.coordinates - centre
        steps[: view.steady[0]] = steps[view.steady[1] :] = 0  # where the images could not tell
        slips[~known] = np.inf
        if (known & view.usable).any():
            fitted, slips[known] = _fit(clip.poses[known], steps[known], view.usable[known], shape)
    return Pose(with_normal(fitted[0], shape), centre, fitted[1:]), slips


def with_normal(affine: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A copy in which a slice's first column is its normal, as long as the slice is thick."""
    affine = np.vstack([affine[:3], [0, 0, 0, 1]])
    normal = np.cross(affine[:3, 2], affine[:3, 1])
    if shape[0] == 1 and (area := np.linalg.norm(normal)):
        affine[:3, 0] = normal / area * (affine[:3, 0] @ normal / area or np.sqrt(area))
    return affine


def _fit(
    poses: np.ndarray, steps: np.ndarray, usable: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Least trimmed squares of pose = affine + step . ride, and each pose's slip from that."""
    causes, expected = np.c_[np.ones(len(steps)), steps], np.median(poses[usable], axis=0)

    def slips() -> np.ndarray:
        return corners_apart(shape, poses, expected)

    for _ in range(ROUNDS):
        near = usable & (slips() <= max(np.median(slips()[usable]), SLIP))
        fitted = np.linalg.lstsq(causes[near], poses[near].reshape(-1, 16))[0].reshape(3, 4, 4)
        expected = np.tensordot(causes, fitted, 1)
    return fitted, slips()


def movement(slips: np.ndarray) -> str:
    """In words, why some frames have no steady pose. Empty where all have."""
    lost, causes = np.isinf(slips), []
    if (moved := ~lost & (slips > SLIP)).any():
        causes.append(f"moved by up to {slips[moved].max():.0f} mm in {moved.sum()}")
    if lost.any():
        causes.append(f"was not tracked in {lost.sum()}")
    return f"the probe {' and '.join(causes)} of {len(slips)} frames" if causes else ""
