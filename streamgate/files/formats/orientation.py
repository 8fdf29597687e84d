"""Tell a header's real orientation from the one that writers put where they know none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamgate.data.geometry import from_affine, from_spacing, make_affine


def from_header(
    steps: np.ndarray, origin: np.ndarray, order: Sequence[int], axes: int, *, scanned: bool
) -> dict[str, Any]:
    """A Clip's geometry from the LPS step along each of a file's three axes, in the file's order.

    `order` ends with those that are a frame's rows and columns, and a frame has its last `axes`.
    The identity is also the true orientation of an axial volume, so it gives `inhale` where the
    header has an origin and is `scanned`: it bears some other sign of coming from a scanner.
    """
    order = [*(axis for axis in range(3) if axis not in order), *order]
    geometry = from_affine(make_affine(steps[order], origin), axes)
    x, y, z = np.diagonal(steps)
    if not geometry or z < 0 or not np.allclose(steps, np.diag([x, y, z]), atol=1e-6):
        return geometry
    if not origin.any():
        return from_spacing(geometry["spacing"])
    identity = x * y > 0  # in LPS or in RAS
    return geometry | {"inhale": None} if identity and not scanned else geometry
