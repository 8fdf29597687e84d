"""Do two frames of a view show the same part of the room?"""

import numpy as np

from streamgate.data.clip import Clip
from streamgate.data.frame import Frame
from streamgate.data.poses import SLIP, corners_apart, is_tracked

SAME_PLACE = 0.5  # mm by which a corner may move, as files and protocols round their geometry


def sway_of(clip: Clip) -> float:
    """mm that a later frame may lie from the clip's place, where its probe rides on the belly."""
    if clip.poses is None or clip.affine is None or not (known := is_tracked(clip.poses)).any():
        return 0.0
    in_training = corners_apart(clip.frames.shape[1:], clip.poses[known], clip.affine)
    return SLIP + 2 * float(in_training.max())


def how_misplaced(learned: Clip, now: Clip | Frame, sway: float = 0.0) -> str:
    """In words, or "" where they agree in all that both of them state. They are of one size."""
    shape = learned.frames.shape[1:]
    if learned.spacing and now.spacing and len(now.spacing) == len(shape):
        grown = np.subtract(now.spacing, learned.spacing) * shape
        if abs(grown).max() > 2 * SAME_PLACE:
            new, old = (" x ".join(f"{mm:.4g}" for mm in c.spacing or ()) for c in (now, learned))
            return f"its pixels are {new} mm, but training had {old} mm"
    if learned.affine is not None and now.affine is not None:
        apart = corners_apart(shape, now.affine, learned.affine)
        if apart > SAME_PLACE + sway:
            return f"by its affine it lies {apart:.1f} mm from where it lay in training"
    return ""
