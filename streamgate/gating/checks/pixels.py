"""Are the pixels an image of the size that was learned?"""

from typing import Any

import numpy as np

from streamgate.data import Fault, Status

NOT_FINITE = Fault(Status.NOT_FINITE, "the pixels hold NaN or infinity")


def as_frame(pixels: Any, shape: tuple[int, ...]) -> np.ndarray | Fault:
    try:
        frame = np.asarray(pixels)
    except (TypeError, ValueError):
        return Fault(Status.MALFORMED, "the pixels are not an array")
    if frame.dtype.kind not in "uifb":
        return Fault(Status.MALFORMED, f"pixels must be real numbers, not {frame.dtype}")
    if frame.shape != shape:
        return Fault(Status.SHAPE_CHANGED, f"the frame is {frame.shape}, but training had {shape}")
    return frame
