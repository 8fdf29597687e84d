"""Frames as pictures for a page."""

import base64
import io
from collections.abc import Sequence

import numpy as np

from streamgate.data import require

GAMMA = 0.75  # organs are dim beside fat
QUALITY = 70  # of the JPEG; more only keeps the noise
_BRIGHTENED = [round(255 * (level / 255) ** GAMMA) for level in range(256)]


def plane_of(frame: np.ndarray, level: float | None = None) -> np.ndarray:
    """An image itself. Of a volume, the slice nearest to `level`, or else the middle one."""
    if frame.ndim == 2:
        return frame
    return frame[
        len(frame) // 2 if level is None else int(np.clip(round(level), 0, len(frame) - 1))
    ]


def to_scale(plane: np.ndarray, spacing: Sequence[float] | None, side: int) -> str:
    """A JPEG in the patient's proportions, `side` pixels at its longest."""
    extent = np.multiply(plane.shape, spacing[-2:] if spacing else 1)
    height, width = np.ceil(extent / extent.max() * side).astype(int).tolist()
    thinned = plane[:: len(plane) // height or 1, :: plane.shape[1] // width or 1]
    return data_uri(thinned, grey_scale(thinned), (width, height))


def grey_scale(plane: np.ndarray) -> tuple[float, float]:
    """The values to show as black and as white."""
    with np.errstate(all="ignore"):
        grey = plane.astype(np.float32)
        grey = grey[np.isfinite(grey)]
        black, white = np.percentile(grey, (0.5, 99.8)) if len(grey) else (0, 0)
    return float(black), float(white)


def data_uri(
    plane: np.ndarray, scale: tuple[float, float], size: tuple[int, int] | None = None
) -> str:
    """A JPEG. `size` is its (width, height), if not the plane's own."""
    black, white = scale
    with np.errstate(all="ignore"):
        grey = np.subtract(plane, black, dtype=np.float32)
        grey *= 255 / (white - black or 1)
        grey[np.isnan(grey)] = 0
    picture = require("PIL.Image", "monitor").fromarray(grey.clip(0, 255, grey).astype(np.uint8))
    picture = (picture.resize(size) if size else picture).point(_BRIGHTENED)
    picture.save(jpeg := io.BytesIO(), "jpeg", quality=QUALITY)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
