"""What can be learned from one view's training clip alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from streamgate import limits
from streamgate.data import Clip
from streamgate.errors import FitError, InputError
from streamgate.manifold import breath, cells, features, lle
from streamgate.status import Status

CELLS, MOTION_CELLS = 32**2, 64**2
LANDMARKS = 600

Region = Sequence[tuple[int, int]]  # (start, stop) in pixels along each axis


@dataclass(eq=False)
class Study:
    clip: Clip
    grid: cells.Grid
    cells: np.ndarray  # (T, cells) as binned
    basis: features.Basis
    landmarks: np.ndarray  # (L,) frame indices
    points: np.ndarray  # (T, features)
    weights: sparse.csr_array  # (T, T) LLE weights; only landmarks serve as neighbours
    depth: np.ndarray  # (T,) in mm, or pixels without spacing
    quality: float


def _region(name: str, shape: tuple[int, ...], roi: Region | None) -> Region:
    if roi is None:
        return [(0, side) for side in shape]
    box = np.asarray(roi, object)
    if not (
        box.shape == (len(shape), 2)
        and all(isinstance(edge, int | np.integer) for edge in box.flat)
        and all(0 <= start < stop <= side for (start, stop), side in zip(box, shape, strict=True))
        and all(stop - start >= limits.MIN_SIDE for start, stop in box[-2:])
    ):
        raise InputError(
            f"view {name!r}: roi must be a (start, stop) in pixels for each axis of {shape}, "
            f"at least {limits.MIN_SIDE} rows and columns, not {roi}"
        )
    return roi


def _normalised(binned: np.ndarray, grid: cells.Grid) -> np.ndarray:
    images = np.empty_like(binned)
    for row, image in zip(binned, images, strict=True):
        features.normalise(row, image)
    return images.reshape(-1, *grid.shape)


def study(name: str, clip: Clip, roi: Region | None) -> Study:
    if len(clip) < limits.MIN_TRAINING_FRAMES:
        detail = f"{len(clip)} frames are too few to learn from; {limits.MIN_TRAINING_FRAMES} is the least"
        raise FitError(name, Status.TOO_FEW_FRAMES, detail)
    region = _region(name, tuple(clip.frames.shape[1:]), roi)
    grid, fine_grid = cells.make_grid(region, CELLS), cells.make_grid(region, MOTION_CELLS)
    landmarks = np.unique(np.linspace(0, len(clip) - 1, LANDMARKS).round().astype(int))
    binned = np.empty((len(clip), np.prod(grid.shape)), np.float32)
    fine = np.empty((len(landmarks), np.prod(fine_grid.shape)), np.float32)
    rows = dict(zip(landmarks.tolist(), fine, strict=True))
    cells.prepare()
    for i in range(len(clip)):
        pixels = np.asarray(clip.frames[i])
        cells.bin_frame(pixels, grid, binned[i])
        if i in rows:
            cells.bin_frame(pixels, fine_grid, rows[i])
    if not np.isfinite(binned).all():
        first = np.isfinite(binned).all(1).argmin()
        raise FitError(name, Status.NOT_FINITE, f"training frame {first} holds NaN or infinity")
    images = _normalised(binned, grid)
    if not np.ptp(images, axis=0).any():
        raise FitError(name, Status.NO_BREATHING, "the image never changes")
    guess = breath.first_guess(images)
    smooth = np.corrcoef(guess[1:], guess[:-1])[0, 1]
    if smooth < 0.4:
        raise FitError(name, Status.NO_BREATHING, "nothing in the image moves like breathing")
    step = fine_grid.step * np.r_[1, clip.spacing or np.ones(len(region))][-3:]
    inhale = None if clip.inhale is None else np.r_[0, clip.inhale][-3:]
    guess = np.c_[guess, np.gradient(guess)][landmarks]
    measured = breath.measure(_normalised(fine, fine_grid), guess, step, inhale)

    basis = features.learn_basis(images[landmarks], np.ones(grid.shape, np.float32))
    points = (images.reshape(len(clip), -1) - basis.mean) @ basis.axes.T
    frames = np.arange(len(clip))
    skip = np.c_[np.searchsorted(landmarks, frames), np.searchsorted(landmarks, frames, "right")]
    w = lle.weights(points, np.ascontiguousarray(points[landmarks].T), skip)
    depth = w @ measured
    quality = max(float(np.corrcoef(depth[landmarks], measured)[0, 1]), 0)
    depth[landmarks] = measured
    weights = sparse.csr_array((w.data, landmarks[w.indices], w.indptr), (len(clip), len(clip)))
    return Study(clip, grid, binned, basis, landmarks, points, weights, depth, quality)
