"""The anatomy at one breathing state."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: np.ndarray  # (slices, rows, columns) float32; NaN where no view has data
    affine: np.ndarray  # from (slice, row, column, 1) to mm
    amplitude: float
    seen: Mapping[str, bool]  # for each view: False where it is extrapolated to this state
    view: str | None = None  # of the frame that called it up
    time: float | None = None  # of that frame
