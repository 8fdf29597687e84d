"""Fit one view: its features, LLE weights and depth of breath."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from streamgate.data import Clip, FitError, Status
from streamgate.imaging import depth as depths
from streamgate.imaging import features, registration
from streamgate.imaging.cells import Grid
from streamgate.manifold import lle
from streamgate.reference.landmarks import Region, select_landmarks
from streamgate.respiration.sampling import frame_interval
from streamgate.respiration.turns import turning_points

LEAST_EXPLAINED = 0.08  # of the image's changes, by one mode of motion
LEAST_MOTION = 0.002  # standard deviation of the depth, over the side of the image
LEAST_QUALITY = 0.5


@dataclass(frozen=True, eq=False)
class ViewModel:
    clip: Clip
    grid: Grid
    cells: np.ndarray  # (T, cells)
    usable: np.ndarray  # (T,)
    landmarks: np.ndarray  # (L,) frame indices
    basis: features.Basis
    points: np.ndarray  # (T, features)
    weights: sparse.csr_array  # (T, T) LLE weights; only landmarks serve as neighbours
    breath: depths.Breath  # with a depth for every frame; which way up is not settled yet
    error: float  # of the depth, as a share of its standard deviation

    @property
    def quality(self) -> float:
        return max(1 - self.error, 0)


def _check_breathing(
    name: str, model: ViewModel, explained: float, side: float, interval: float
) -> None:
    depth, seconds = model.breath.depth, np.ptp(model.clip.times)
    if explained < LEAST_EXPLAINED or model.quality < LEAST_QUALITY:
        detail = "the image changes, but no tissue moves back and forth in it"
    elif depths.fast_share(depth, interval) > 0.5:
        detail = "the only motion is too fast for breathing, like a heartbeat"
    elif depth.std() < LEAST_MOTION * side:
        detail = "next to nothing moves; is the breath held, or the moving part tiny (set roi)?"
    elif sum(map(len, turning_points(depth))) < 3:
        detail = f"under two breaths show in {seconds:.1f} s: too short, or the patient moved"
    else:
        return
    raise FitError(name, Status.NO_BREATHING, detail)


def fit_view(name: str, clip: Clip, roi: Region | None) -> ViewModel:
    taken = select_landmarks(name, clip, roi)
    images, landmarks, count = taken.images, taken.landmarks, len(clip)
    interval = frame_interval(clip.times)

    guess = depths.first_guess(images, interval)
    moving = registration.measure(taken.fine, guess[landmarks])
    inhale = None
    if clip.inhale is not None:
        inhale = np.divide(clip.inhale, np.linalg.norm(clip.inhale))[-len(taken.step) :]
    found = depths.measure(moving, taken.step, inhale)

    stride = interval * count / len(landmarks)
    cell_weights = depths.cell_weights(images[landmarks], found.depth, stride)
    basis = features.learn_basis(images[landmarks], cell_weights)
    points = (images.reshape(count, -1) - basis.mean) @ basis.axes.T
    # A frame is never its own neighbour. That goes by index, as identical frames are common.
    frames = np.arange(count)
    own = np.c_[np.searchsorted(landmarks, frames), np.searchsorted(landmarks, frames, "right")]
    near = lle.weights(points, np.ascontiguousarray(points[landmarks].T), own)
    weights = sparse.csr_array((near.data, landmarks[near.indices], near.indptr), (count, count))

    depth = near @ found.depth
    depth[landmarks] = found.depth
    depth = depths.without_heartbeat(depth, points, interval)
    rebuilt = np.var((weights @ depth - depth)[landmarks]) / (depth.var() + 1e-30)
    error = float(np.sqrt(rebuilt + (1 - found.agreement) / 2 + 1e-6))
    result = ViewModel(
        *(clip, taken.grid, taken.cells, taken.usable, landmarks),
        *(basis, points, weights, found._replace(depth=depth), error),
    )
    side = np.sqrt(np.prod(taken.step[-2:] * taken.fine.shape[-2:]))
    _check_breathing(name, result, moving.explained, side, interval)
    return result
