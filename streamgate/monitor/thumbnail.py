"""Frames as pictures for a page."""

import base64
import io
from collections.abc import Sequence

import numpy as np

from streamgate.data import require

GAMMA = 0.75  # organs are dim beside fat


def data_uris(
    frames: Sequence[np.ndarray], spacing: tuple[float, ...] | None, side: int
) -> list[str]:
    """JPEGs in true proportions, `side` pixels at their longest. A volume gives its middle slice.

    All take the first one's scale of grey, so that they can be compared.
    """
    planes = [frame[len(frame) // 2] if frame.ndim == 3 else frame for frame in frames]
    extent = np.multiply(planes[0].shape, spacing[-2:] if spacing else 1)
    size = np.ceil(side * extent / extent.max()).astype(int)[::-1].tolist()
    step = 1 + max(planes[0].shape) // (2 * side)
    greys = [np.nan_to_num(p[::step, ::step].astype(float), posinf=0, neginf=0) for p in planes]
    black, white = np.percentile(greys[0], (0.5, 99.8))
    return [_data_uri(np.clip((g - black) / (white - black or 1), 0, 1), size) for g in greys]


def _data_uri(grey: np.ndarray, size: list[int]) -> str:
    picture = require("PIL.Image", "monitor").fromarray((255 * grey**GAMMA).astype(np.uint8))
    picture.resize(size).save(jpeg := io.BytesIO(), "jpeg", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
