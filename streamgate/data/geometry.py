"""Where pixels lie in the patient. An affine maps (slice, row, column, 1) to LPS mm, as in Clip."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

FEET = np.array([0.0, 0.0, -1.0])  # where the diaphragm moves on inhalation
FLIP_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # between LPS and the RAS of NIfTI, either way
LEAST_IN_PLANE = 0.5  # a slice that sees less of that motion, as an axial one, has no `inhale`
UNIT_STEP = 1e-3  # a rotation in float32, or with four decimals, keeps a step of 1 within this


def make_affine(steps: ArrayLike, origin: ArrayLike) -> np.ndarray:
    """From the steps to the next (slice, row, column) and the centre of the first pixel."""
    affine = np.eye(4)
    affine[:3, :3] = np.transpose(steps)
    affine[:3, 3] = origin
    return affine


def from_spacing(spacing: Sequence[float]) -> dict[str, Any]:
    """`spacing` as a keyword, unless it is the 1 that writers put where they do not know it."""
    known = all(step > 0 for step in spacing) and any(abs(step - 1) > UNIT_STEP for step in spacing)
    return {"spacing": tuple(map(float, spacing))} if known else {}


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
