"""Fit one view: its features, LLE weights and depth of breath."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from streamgate.data import Clip, FitError, Status
from streamgate.imaging import features
from streamgate.imaging.registration import Motion, evened, register, trust
from streamgate.manifold import lle
from streamgate.reference.fit import steadiness
from streamgate.reference.fit.candidates import best_guess
from streamgate.reference.fit.depth import Depth, measure_depth, rivalry, without_pulsation
from streamgate.reference.fit.landmarks import Region, Selection, select_landmarks
from streamgate.reference.fit.quality import Signs, judge
from streamgate.respiration.filters import PULSE, paced_part, unexplained
from streamgate.respiration.heartbeat import without_heartbeat
from streamgate.respiration.sampling import frame_interval

MOST_CUTS = 3  # times that a window is cut down to its steady part and looked at again
TOLERANCE = 4.0  # times the typical cell's noise, at which a cell's weight in the features halves


@dataclass(frozen=True, eq=False)
class ViewModel:
    """All but `whole` and `start` describe the steady part of the training window."""

    whole: Clip
    start: int  # of the steady part, in `whole`
    clip: Clip
    selection: Selection
    basis: features.Basis
    points: np.ndarray  # (T, features)
    weights: sparse.csr_array  # (T, T) LLE weights; only landmarks serve as neighbours
    depth: Depth  # with a value for every frame; which way up is not settled yet
    error: float  # of the depth, as a share of its standard deviation
    slight: bool  # the motion is as small as that of the chest wall

    @property
    def quality(self) -> float:
        return max(1 - self.error, 0)


def _stride(clip: Clip, selection: Selection) -> float:
    """Seconds from one landmark to the next."""
    return frame_interval(clip.times) * len(clip) / len(selection.landmarks)


def motion_of(clip: Clip, selection: Selection) -> Motion:
    """Of the landmarks, without the heartbeat."""
    landmarks, interval = selection.landmarks, frame_interval(clip.times)
    guess = best_guess(selection.images, landmarks, interval)
    motion = register(
        evened(selection.fine), guess[landmarks], paced_part(guess, interval)[landmarks]
    )
    return without_pulsation(motion, guess[landmarks], _stride(clip, selection))


def _steady_part(name: str, whole: Clip, roi: Region | None) -> tuple[int, Clip, Selection, Motion]:
    """(its first frame, its clip, its landmarks, their motion)."""
    start, clip = 0, whole
    for _ in range(MOST_CUTS + 1):
        selection = select_landmarks(name, clip, roi)
        times = clip.times[selection.landmarks]
        disturbed, worst = (
            steadiness.never_recurs(selection.images[selection.landmarks], times),
            np.inf,
        )
        if not disturbed.any():
            motion = motion_of(clip, selection)
            displaced = steadiness.displaced(motion, _stride(clip, selection))
            disturbed, worst = displaced > 1, displaced.max()
        first, stop = steadiness.steady_range(times[disturbed], clip.times)
        if stop - first in (0, len(clip)):
            if worst <= steadiness.BEARABLE:
                return start, clip, selection, motion
            break
        start, clip = start + first, clip.part(first, stop)
    detail = "the probe or the patient moved for too much of the window; keep both still"
    raise FitError(name, Status.NO_BREATHING, detail)


def cell_weights(images: np.ndarray, depth: np.ndarray, interval: float) -> np.ndarray:
    """(D, H, W): near 1 for most cells, and small where something other than breathing goes on."""
    noise = unexplained(images.reshape(len(images), -1), depth, interval).var(0)
    weight = trust(noise, TOLERANCE)
    return np.sqrt(weight / weight.max()).reshape(images.shape[1:])


def _lle_weights(points: np.ndarray, landmarks: np.ndarray) -> sparse.csr_array:
    """(T, T). A frame is never its own neighbour: that goes by index, as repeats are common."""
    frames = np.arange(len(points))
    own = np.c_[np.searchsorted(landmarks, frames), np.searchsorted(landmarks, frames, "right")]
    near = lle.weights(points, np.ascontiguousarray(points[landmarks].T), own)
    return sparse.csr_array((near.data, landmarks[near.indices], near.indptr), 2 * (len(points),))


def fit_view(name: str, whole: Clip, roi: Region | None) -> ViewModel:
    start, clip, selection, motion = _steady_part(name, whole, roi)
    images, landmarks, stride = selection.images, selection.landmarks, _stride(clip, selection)
    measured = measure_depth(motion, selection.step, clip.inhale)

    seen = images[landmarks]
    basis = features.learn_basis(seen, cell_weights(seen, measured.values, stride))
    points = (images.reshape(len(clip), -1) - basis.mean) @ basis.axes.T
    weights = _lle_weights(points, landmarks)
    values = weights[:, landmarks] @ measured.values
    values[landmarks] = measured.values
    if len(landmarks) < len(clip) and stride > PULSE:  # too far apart to have shown the heartbeat
        values = without_heartbeat(values, points, values, frame_interval(clip.times))

    rebuilt = np.var((weights @ values - values)[landmarks]) / (values.var() + 1e-30)
    side = np.sqrt(np.prod(selection.step[-2:] * selection.fine.shape[-2:]))
    pixel = np.sqrt(np.prod((clip.spacing or (1, 1))[-2:]))
    signs = Signs(
        rebuilt, measured.agreement, motion.explained, *rivalry(motion, stride), side, pixel
    )
    error, slight = judge(name, values, clip.times, signs)
    depth = measured._replace(values=values)
    return ViewModel(whole, start, clip, selection, basis, points, weights, depth, error, slight)
