"""Do two frames of a view show the same part of the room?"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from streamgate.data.clip import Clip
from streamgate.data.frame import Frame
from streamgate.data.poses import is_tracked

SAME_PLACE = 0.5  # mm by which a corner may move, as files and protocols round their geometry
SWAY = 3.0  # mm more for a tracked probe, beyond twice as far as it went in training


def _corners_apart(shape: Sequence[int], poses: np.ndarray, usual: np.ndarray) -> float:
    corners = np.array([*product(*((0, side - 1) for side in (1, *shape)[-3:]), [1])])
    return float(np.linalg.norm((poses - usual) @ corners.T, axis=-2).max())


def sway_of(clip: Clip) -> float:
    """mm that a later frame may lie from the clip's place, where its probe rides on the belly."""
    if clip.poses is None or clip.affine is None or not (known := is_tracked(clip.poses)).any():
        return 0.0
    return SWAY + 2 * _corners_apart(clip.frames.shape[1:], clip.poses[known], clip.affine)


def how_misplaced(learned: Clip, now: Clip | Frame, sway: float = 0.0) -> str:
    """In words, or "" where they agree in all that both of them state. They are of one size."""
    shape = learned.frames.shape[1:]
    if learned.spacing and now.spacing and len(now.spacing) == len(shape):
        grown = np.subtract(now.spacing, learned.spacing) * shape
        if abs(grown).max() > 2 * SAME_PLACE:
            new, old = (" x ".join(f"{mm:.4g}" for mm in c.spacing or ()) for c in (now, learned))
            return f"its pixels are {new} mm, but training had {old} mm"
    if learned.affine is not None and now.affine is not None:
        apart = _corners_apart(shape, now.affine, learned.affine)
        if apart > SAME_PLACE + sway:
            return f"by its affine it lies {apart:.1f} mm from where it lay in training"
    return ""
