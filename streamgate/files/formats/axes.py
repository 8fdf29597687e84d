"""Which axes of a stored array are time and space, where its format leaves that open."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from streamgate.data import InputError
from streamgate.files.frames import LazyFrames

TimeAxis = Literal["first", "last"]  # among the sizes, as the file lists them

SAMPLES, LEAST_SAMPLES = 16, 3  # frames that are compared, spread over the file
SAMPLED_SIDE = 48  # pixels
# Variance over time, as a share of that along a row. Breathing gives 0.03 to 0.5, and a sweep of
# the probe about 1. With the two axes swapped, it is the inverse.
SURELY_TIME, NOT_TIME = 0.25, 1.25


def frame_axes(sizes: Sequence[int], space: Sequence[int]) -> tuple[list[int], list[int]]:
    """(the file's `space` axes as slice, row and column, a frame's shape).

    A file lists its fastest axis first. A flat axis, wherever it stands, becomes the slice's.
    """
    axes = sorted(space, key=lambda axis: (sizes[axis] > 1, -axis))
    shape = [sizes[axis] for axis in axes]
    return axes, shape[1:] if len(shape) == 3 and shape[0] == 1 else shape


def check_time_axis(frames: LazyFrames, otherwise: TimeAxis) -> None:
    """Refuse frames whose rows, and not their sequence, behave as time: the anatomy stays put."""
    if len(frames) < SAMPLES:
        return
    thinned = tuple(slice(None, None, size // SAMPLED_SIDE + 1) for size in frames.shape[1:])
    sample: list[np.ndarray] = []

    def variance(axis: int) -> float:
        return float(np.var(sample, axis, ddof=1).mean())

    for index in np.linspace(0, len(frames) - 1, SAMPLES).astype(int):
        pixels = frames[index][thinned].astype(float)
        sample.append(np.where(np.isfinite(pixels), pixels, 0))
        if len(sample) >= LEAST_SAMPLES:
            in_time, along = variance(0), variance(-1)
            if in_time < SURELY_TIME * along:  # this spares unpacking a whole file twice
                return
    if in_time > NOT_TIME * along and variance(-2) > along:
        usual = "last" if otherwise == "first" else "first"
        raise InputError(
            f"it does not name its time axis, and its pixels suggest the {otherwise} one, not the "
            f"usual {usual}; give --time-axis {otherwise} or --time-axis {usual}"
        )


def time_from_fastest(path: Path, slabs: LazyFrames) -> LazyFrames:
    """The frames of an array whose time runs fastest. Each is spread over the whole file."""
    *shape, count = slabs.shape
    frames = np.empty((count, *shape), slabs.dtype)
    for index, slab in enumerate(slabs):
        frames[:, index] = np.moveaxis(slab, -1, 0)
    return LazyFrames(path, count, lambda index: frames[index].copy())
