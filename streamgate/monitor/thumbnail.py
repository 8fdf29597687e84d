"""Frames as pictures for a page."""

import binascii
import io
from collections.abc import Sequence

import numpy as np

from streamgate.data import require

GAMMA = 0.75  # organs are dim beside fat
QUALITY = 75  # of the JPEG; more only keeps the noise


def plane_of(frame: np.ndarray, level: float | None = None) -> np.ndarray:
    """An image itself. Of a volume, the slice nearest to `level`, or else the middle one."""
    if frame.ndim == 2:
        return frame
    return frame[
        len(frame) // 2 if level is None else int(np.clip(round(level), 0, len(frame) - 1))
    ]


class Painter:
    """Makes JPEGs of the given size, on the scale of grey of `first`, so they can be compared."""

    def __init__(self, first: np.ndarray, size: Sequence[int]) -> None:
        self._image = require("PIL.Image", "monitor")
        self._size = size[1], size[0]
        steps = np.maximum(np.floor_divide(first.shape, size), 1).tolist()
        self._kept = tuple(slice(step // 2, None, step) for step in steps)
        with np.errstate(all="ignore"):
            grey = first[self._kept].astype(np.float32)
            grey = grey[np.isfinite(grey)]
            black, white = np.percentile(grey, (0.5, 99.8)) if len(grey) else (0, 0)
            self.flat = not white > black
            self._black, self._gain = float(black), 1.0 if self.flat else float(1 / (white - black))

    @classmethod
    def to_scale(cls, first: np.ndarray, spacing: Sequence[float] | None, side: int) -> "Painter":
        """For pictures in the patient's proportions, `side` pixels at their longest."""
        extent = np.multiply(first.shape, spacing[-2:] if spacing else 1)
        return cls(first, np.ceil(extent / extent.max() * side).astype(int).tolist())

    def data_uri(self, plane: np.ndarray) -> str:
        with np.errstate(all="ignore"):
            grey = (plane[self._kept].astype(np.float32) - self._black) * self._gain
        grey = 255 * np.fmin(np.fmax(grey, 0), 1) ** GAMMA  # these make NaN black
        picture = self._image.fromarray(grey.astype(np.uint8)).resize(self._size)
        picture.save(jpeg := io.BytesIO(), "jpeg", quality=QUALITY)
        return (
            "data:image/jpeg;base64," + binascii.b2a_base64(jpeg.getvalue(), newline=False).decode()
        )
