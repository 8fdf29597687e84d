"""Colour to brightness, fast enough for a live stream."""

import numpy as np

from streamgate.data import InputError
from streamgate.manifold.jit import kernel

LUMA = (77, 150, 29)  # ITU-R BT.601, in 256ths, so that grey stays exactly as it is


@kernel
def _luma(values: np.ndarray, red: int, green: int, blue: int, out: np.ndarray) -> None:
    # A constant stride lets the loop vectorise.
    if len(values) == 3 * len(out):
        for i in range(len(out)):
            r, g, b = values[3 * i], values[3 * i + 1], values[3 * i + 2]
            out[i] = np.uint16(red * r + green * g + blue * b + 128) >> 8
    else:
        for i in range(len(out)):
            r, g, b = values[4 * i], values[4 * i + 1], values[4 * i + 2]
            out[i] = np.uint16(red * r + green * g + blue * b + 128) >> 8


def brightness(pixels: np.ndarray, *, bgr: bool = False) -> np.ndarray:
    """Drop the last axis, which holds grey, or red, green and blue with or without alpha."""
    components = pixels.shape[-1]
    if components == 1:
        return pixels[..., 0]
    if components not in (3, 4):
        raise InputError(f"a pixel has 1 (grey), 3 or 4 (colour) components, not {components}")
    weights = LUMA[::-1] if bgr else LUMA
    if pixels.dtype != np.uint8:
        with np.errstate(all="ignore"):
            return pixels[..., :3] @ (np.array(weights, np.float32) / 256)
    values = pixels.ravel()
    values.flags.writeable = False  # one array type, so one compilation
    out = np.empty(pixels.shape[:-1], np.uint8)
    _luma(values, *weights, out.ravel())
    return out


def prepare() -> None:
    """Compile now, so that no frame waits for it."""
    brightness(np.zeros((1, 3), np.uint8))
