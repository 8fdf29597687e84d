"""Where pixels lie in the patient. An affine maps (slice, row, column, 1) to LPS mm, as in Clip."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

FEET = np.array([0.0, 0.0, -1.0])  # where the diaphragm moves on inhalation
FLIP_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # between LPS and the RAS of NIfTI, either way
LEAST_IN_PLANE = 0.5  # a slice that sees less of that motion, as an axial one, has no `inhale`


def make_affine(steps: ArrayLike, origin: ArrayLike) -> np.ndarray:
    """From the steps to the next (slice, row, column) and the centre of the first pixel."""
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(steps)
    affine[:3, 3] = origin
    return affine


def from_affine(affine: np.ndarray, axes: int) -> dict[str, Any]:
    """`spacing`, `inhale` and `affine` as keywords for a Clip or Frame of 2 or 3 axes.

    Empty where the affine is not a real one, as from a header left at zero.
    """
    steps = affine[:3, 3 - axes : 3].T
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(steps) < axes:
        return {}
    spacing = np.linalg.norm(steps, axis=1)
    along = steps @ FEET / spacing
    seen = np.linalg.norm(along)
    inhale = tuple((along / seen + 0.0).tolist()) if seen >= LEAST_IN_PLANE else None
    return {"spacing": tuple(spacing.tolist()), "inhale": inhale, "affine": affine}
