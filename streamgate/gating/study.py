"""What can be learned from one view's training clip alone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from streamgate.data import Clip
from streamgate.errors import FitError
from streamgate.gating.intake import Region, take_in
from streamgate.manifold import breath, features, lle, motion, timing, trace
from streamgate.manifold.cells import Grid
from streamgate.status import Status

LEAST_EXPLAINED = 0.08  # of the image's changes, by one mode of motion
LEAST_MOTION = 0.002  # standard deviation of the depth, over the side of the image
LEAST_QUALITY = 0.5


@dataclass(frozen=True, eq=False)
class Study:
    clip: Clip
    grid: Grid
    cells: np.ndarray  # (T, cells)
    usable: np.ndarray  # (T,)
    landmarks: np.ndarray  # (L,) frame indices
    basis: features.Basis
    points: np.ndarray  # (T, features)
    weights: sparse.csr_array  # (T, T) LLE weights; only landmarks serve as neighbours
    breath: breath.Breath  # with a depth for every frame; which way up is not settled yet
    error: float  # of the depth, as a share of its standard deviation

    @property
    def quality(self) -> float:
        return max(1 - self.error, 0)


def _check_breathing(
    name: str, study: Study, explained: float, side: float, interval: float
) -> None:
    depth, seconds = study.breath.depth, np.ptp(study.clip.times)
    if explained < LEAST_EXPLAINED or study.quality < LEAST_QUALITY:
        detail = "the image changes, but no tissue moves back and forth in it"
    elif breath.fast_share(depth, interval) > 0.5:
        detail = "the only motion is too fast for breathing, like a heartbeat"
    elif depth.std() < LEAST_MOTION * side:
        detail = "next to nothing moves; is the breath held, or the moving part tiny (set roi)?"
    elif sum(map(len, trace.turning_points(depth))) < 3:
        detail = f"under two breaths show in {seconds:.1f} s: too short, or the patient moved"
    else:
        return
    raise FitError(name, Status.NO_BREATHING, detail)


def study(name: str, clip: Clip, roi: Region | None) -> Study:
    taken = take_in(name, clip, roi)
    images, landmarks, count = taken.images, taken.landmarks, len(clip)
    interval = timing.frame_interval(clip.times)

    guess = breath.first_guess(images, interval)
    moving = motion.measure(taken.fine, guess[landmarks])
    inhale = None
    if clip.inhale is not None:
        inhale = np.divide(clip.inhale, np.linalg.norm(clip.inhale))[-len(taken.step) :]
    found = breath.measure(moving, taken.step, inhale)

    stride = interval * count / len(landmarks)
    cell_weights = breath.cell_weights(images[landmarks], found.depth, stride)
    basis = features.learn_basis(images[landmarks], cell_weights)
    points = (images.reshape(count, -1) - basis.mean) @ basis.axes.T
    # A frame is never its own neighbour. That goes by index, as identical frames are common.
    frames = np.arange(count)
    own = np.c_[np.searchsorted(landmarks, frames), np.searchsorted(landmarks, frames, "right")]
    near = lle.weights(points, np.ascontiguousarray(points[landmarks].T), own)
    weights = sparse.csr_array((near.data, landmarks[near.indices], near.indptr), (count, count))

    depth = near @ found.depth
    depth[landmarks] = found.depth
    depth = breath.without_heartbeat(depth, points, interval)
    rebuilt = np.var((weights @ depth - depth)[landmarks]) / (depth.var() + 1e-30)
    error = float(np.sqrt(rebuilt + (1 - found.agreement) / 2 + 1e-6))
    result = Study(
        *(clip, taken.grid, taken.cells, taken.usable, landmarks),
        *(basis, points, weights, found._replace(depth=depth), error),
    )
    side = np.sqrt(np.prod(taken.step[-2:] * taken.fine.shape[-2:]))
    _check_breathing(name, result, moving.explained, side, interval)
    return result
