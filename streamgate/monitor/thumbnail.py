"""A frame as a picture for a page."""

import base64
import io

import numpy as np

from streamgate.extras import require

MAX_SIDE = 400  # pixels


def data_uri(pixels: np.ndarray, spacing: tuple[float, ...] | None) -> str:
    """A frame, or a volume's middle slice, as a JPEG in its true proportions."""
    if pixels.ndim == 3:
        pixels = pixels[len(pixels) // 2]
    extent = np.multiply(pixels.shape, spacing[-2:] if spacing else 1)
    size = np.ceil(MAX_SIDE * extent / extent.max()).astype(int)[::-1]
    step = 1 + max(pixels.shape) // (2 * MAX_SIDE)
    grey = np.nan_to_num(pixels[::step, ::step].astype(float), posinf=0, neginf=0)
    black, white = np.percentile(grey, (0.5, 99.8))
    grey = np.clip(255 * (grey - black) / (white - black or 1), 0, 255).astype(np.uint8)
    jpeg = io.BytesIO()
    require("PIL.Image", "monitor").fromarray(grey).resize(size.tolist()).save(
        jpeg, "jpeg", quality=85
    )
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()
