"""Which of a view's pixels show tissue, and not the blank surround or the text burned into it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import ndimage

LIT = (
    0.05  # share of the frames in which a pixel must differ from the blank; an ECG passes in fewer
)
RESTLESS = 0.5  # share of the frames in which tissue's pixels change, by noise alone; text's do not
SURROUND = 0.1  # share of an image's left and right edges that has one value, if it has a surround
RINGING = 0.03  # of the mean brightness, which compression leaves in the surround


def find_sector(frames: Iterable[np.ndarray]) -> np.ndarray:
    """(D, H, W) True inside an ultrasound sector, or wherever an MR image has signal or noise."""
    lit: Any = np.uint16(0)
    count, changes, last = 0, lit, None
    for frame in frames:
        lit = lit + _lit(frame)
        changes = changes + (frame != (frame if last is None else last))
        count, last = count + 1, frame
    parts, number = ndimage.label(lit > LIT * count)
    sizes = np.bincount(parts.ravel(), minlength=2)
    kept = np.bincount(parts.ravel(), np.ravel(changes), len(sizes)) > RESTLESS * count * sizes
    kept[0], kept[1 + sizes[1:].argmax()] = False, number > 0
    # A vessel can be as black as the surround.
    return np.array([ndimage.binary_fill_holes(sheet) for sheet in kept[parts]])


def _lit(frame: np.ndarray) -> np.ndarray:
    """Where it differs from the surround, which need not be 0: video's black is above that."""
    edges = frame[:, :, [0, -1]]
    values, counts = np.unique(edges, return_counts=True)
    surround, mean = float(values[counts.argmax()]), float(frame.mean())
    if counts.max() < SURROUND * edges.size or surround > mean:
        return frame > frame.min()
    return abs(frame - np.float32(surround)) > RINGING * (mean - surround)


def nearest_inside(sector: np.ndarray) -> np.ndarray:
    """For each pixel, the flat index of the nearest one in the sector."""
    nearest = ndimage.distance_transform_edt(~sector, return_distances=False, return_indices=True)
    return np.ravel_multi_index(tuple(nearest), sector.shape)
