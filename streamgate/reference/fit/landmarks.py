"""Read a training clip once: check it, bin it, and pick the frames to learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamgate.data import Clip, FitError, InputError, Status, limits
from streamgate.imaging import cells, features
from streamgate.respiration.sampling import frame_interval

CELLS = 32**2  # for features: a cell is about as large as a breath's motion
MOTION_CELLS = 64**2  # for measuring motion, which happens only in the fit
VOLUME_FACTOR = 2  # times as many cells for a volume
LANDMARKS = 600  # at most, so that neither a fit nor a live frame slows down with a longer clip
LEAST_LANDMARKS = 16  # more than there are features
LEAST_SIDE = 16  # pixels; motion cannot be measured in fewer
# A frame is an outlier at this many times the distance from the median image that most stay within.
OUTLIER, MOST_FRAMES = 3.0, 85

Region = Sequence[tuple[int, int]]  # (start, stop) in pixels along each axis


class Selection(NamedTuple):
    grid: cells.Grid
    cells: np.ndarray  # (T, cells); an outlier's row repeats the frame before it
    images: np.ndarray  # (T, D, H, W) the same, normalised
    usable: np.ndarray  # (T,) neither a repeat nor an outlier, such as a blank frame
    landmarks: np.ndarray  # (L,) indices of usable frames
    fine: np.ndarray  # (L, D, H, W) the landmarks on the finer grid, normalised
    step: np.ndarray  # size of a fine cell along each axis that has several, in mm or pixels


def _region(name: str, shape: tuple[int, ...], roi: Region | None) -> Region:
    if roi is None:
        return [(0, side) for side in shape]
    box = np.asarray(roi, object)
    if not (
        box.shape == (len(shape), 2)
        and all(isinstance(edge, int | np.integer) for edge in box.flat)
        and all(0 <= start < stop <= side for (start, stop), side in zip(box, shape, strict=True))
        and all(stop - start >= LEAST_SIDE for start, stop in box[-2:])
    ):
        raise InputError(
            f"view {name!r}: roi must be a (start, stop) in pixels for each axis of {shape}, "
            f"at least {LEAST_SIDE} rows and columns, not {roi}"
        )
    return roi


def _check(name: str, clip: Clip) -> None:
    least, most = limits.MIN_TRAINING_FRAMES, limits.MAX_TRAINING_FRAMES
    if len(clip) < least:
        detail = f"{len(clip)} frames are too few to learn from; it takes at least {least}"
        raise FitError(name, Status.TOO_FEW_FRAMES, detail)
    if len(clip) > most:
        detail = f"{len(clip)} training frames are over the limit of {most}; use a part of the clip"
        raise FitError(name, Status.OVER_LIMIT, detail)
    if min(clip.frames.shape[-2:]) < LEAST_SIDE:
        detail = f"frames need at least {LEAST_SIDE} rows and columns to show motion"
        raise FitError(name, Status.NO_BREATHING, detail)
    steps = np.diff(clip.times)
    if steps.min() < 0:
        detail = f"time runs backwards at training frame {steps.argmin() + 1}"
        raise FitError(name, Status.TIME_REVERSED, detail)
    if (interval := frame_interval(clip.times)) == 0:
        raise FitError(name, Status.TIME_REVERSED, "time stands still in most training frames")
    if interval * limits.MAX_FRAME_RATE < 1:
        detail = f"the times say over {limits.MAX_FRAME_RATE} frames a second; are they seconds?"
        raise FitError(name, Status.OVER_LIMIT, detail)


def make_grid(region: Region, count: int) -> cells.Grid:
    return cells.make_grid(region, count * (VOLUME_FACTOR if len(region) == 3 else 1))


def cell_size(grid: cells.Grid, clip: Clip) -> np.ndarray:
    """Along each axis that has several cells, in mm or else in pixels."""
    size = grid.step[1 - len(clip.frames.shape) :] * (clip.spacing or 1)
    return size[-2:] if grid.shape[0] == 1 else size


def select_landmarks(name: str, clip: Clip, roi: Region | None) -> Selection:
    _check(name, clip)
    region = _region(name, tuple(clip.frames.shape[1:]), roi)
    grid, fine_grid = (make_grid(region, count) for count in (CELLS, MOTION_CELLS))
    picked = np.unique(np.linspace(0, len(clip) - 1, LANDMARKS).round().astype(int))
    binned = np.empty((len(clip), np.prod(grid.shape)), np.float32)
    fine = np.empty((len(picked), np.prod(fine_grid.shape)), np.float32)
    fine_rows = dict(zip(picked.tolist(), fine, strict=True))
    cells.prepare()
    for i, row in enumerate(binned):
        pixels = np.asarray(clip.frames[i])
        cells.bin_frame(pixels, grid, row)
        if i in fine_rows:
            cells.bin_frame(pixels, fine_grid, fine_rows[i])
    finite = np.isfinite(binned).all(1)
    if not finite.all():
        detail = f"training frame {finite.argmin()} holds NaN or infinity"
        raise FitError(name, Status.NOT_FINITE, detail)

    images = features.normalise_all(binned)
    oddness = np.linalg.norm(images - np.median(images[picked[::4]], 0), axis=1)
    ordinary = (oddness <= OUTLIER * np.percentile(oddness, MOST_FRAMES)) & np.any(binned, axis=1)
    if not ordinary.all():
        stand_in = np.maximum.accumulate(
            np.where(ordinary, np.arange(len(clip)), ordinary.argmax())
        )
        binned, images = binned[stand_in], images[stand_in]
    usable = ordinary & np.r_[True, (binned[1:] != binned[:-1]).any(1)]
    usable[ordinary.argmax()] = True
    keep = ordinary[picked] & (np.diff(np.cumsum(usable)[picked], prepend=0) > 0)
    if keep.sum() < LEAST_LANDMARKS:
        detail = f"the image is blank or hardly ever changes: {keep.sum()} different frames"
        raise FitError(name, Status.NO_BREATHING, detail)
    usable[picked[keep]] = True
    return Selection(
        grid,
        binned,
        images.reshape(-1, *grid.shape),
        usable,
        picked[keep],
        features.normalise_all(fine[keep]).reshape(-1, *fine_grid.shape),
        cell_size(fine_grid, clip),
    )
