"""Read later frames on a view's own scale, by registering them together with its training frames.

Each reading goes back to the training frames, so that errors do not add up from one to the next.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamgate.imaging.appearance import CAP
from streamgate.imaging.cells import Grid, bin_all
from streamgate.imaging.features import normalise_all
from streamgate.imaging.registration import STILL, Motion, evened, register, trust
from streamgate.imaging.smoothing import blur
from streamgate.reference.fit.depth import measure_depth
from streamgate.reference.fit.landmarks import MOTION_CELLS, cell_size, make_grid
from streamgate.reference.view import View
from streamgate.respiration.filters import correlation

COMPARED = 120  # frames of each side at most, which bounds the cost
LEAST_AGREEMENT = 0.9  # correlation of a reading with another measure of the same breaths
UNMOVED = 0.3  # cells by which the whole picture may seem to shift: about 1 mm
SHIFT_ROUNDS = 3  # each of which takes out most of a shift
LEAST_SHARED = 0.2  # breaths that both sides must have shown, for their pictures to be compared
LEAST_LIKENESS = 0.7  # the same anatomy gives over 0.8, and another person's under 0.5
MOST_MISMATCH = 0.07  # a probe that has slid by 4 mm along the breathing gives 0.1 or more
DETAIL = 2.0  # cells; coarser changes, such as a diaphragm's, are alike in everybody


class Reading(NamedTuple):
    amplitude: np.ndarray
    shift: np.ndarray  # pixels by which the whole picture has moved, along the axes with cells
    moved: bool  # the probe or the whole patient
    doubt: str  # why the amplitudes cannot be believed, if so


def motion_grid(view: View) -> Grid:
    """The fine grid over the view's region, on which later frames must be binned."""
    region = [(int(edges[0]), int(edges[-1])) for edges in view.embedded.grid]
    return make_grid(region[1 - len(view.clip.frames.shape) :], MOTION_CELLS)


def spread_out(count: int) -> np.ndarray:
    """The indices of up to COMPARED out of `count` frames."""
    return np.unique(np.linspace(0, count - 1, COMPARED).round().astype(int))


def _shift(motion: Motion, old: int) -> np.ndarray:
    """Cells by which the later frames lie elsewhere, beyond what breathing explains.

    Tissue that lags catches up with a depth that lasts, so its motion is no shift either.
    """
    shifts, axes = motion.shifts.reshape(len(motion.course), -1), len(motion.rigid)
    speed = np.concatenate([np.gradient(part) for part in np.split(motion.course, [old])])
    state = np.c_[motion.course, speed, np.arange(len(shifts)) >= old, np.ones(len(shifts))]
    field, lag, step, _ = fitted = np.linalg.lstsq(state, shifts)[0]
    noise = (shifts - state @ fitted).std(0)
    weight = 1 / (noise + np.median(noise) + 1e-12)
    causes = np.vstack([motion.rigid.reshape(axes, -1), field, lag])
    return (step * weight @ np.linalg.pinv(causes * weight))[:axes]


def _compare(images: np.ndarray, amplitude: np.ndarray, old: int) -> tuple[float, float]:
    """Compare then and now, over the depths that both show.

    Gives (the correlation of what a breath changes in the picture, how far still tissue differs
    in variances of a frame's noise).
    """
    details = np.split((images - blur(images, DETAIL)).reshape(len(images), -1), [old])
    sides = np.split(amplitude, [old])
    low, high = max(map(np.min, sides)), min(map(np.max, sides))
    if not high - low >= LEAST_SHARED:
        return 0.0, np.inf
    curves, noise, chance = [], 0.0, 0.0
    for detail, own in zip(details, sides, strict=True):
        own = (2 * own - low - high) / (high - low)
        shared = np.argsort(abs(own))[: max((abs(own) <= 1).sum(), len(own) // 8 + 3)]
        powers = np.vander(own[shared], 3)
        fitters = np.linalg.pinv(powers)
        curves.append(fitters @ detail[shared])
        variance = (detail[shared] - powers @ curves[-1]).var(0)
        noise, chance = noise + variance, chance + variance * (fitters[-1] @ fitters[-1])
    weight = trust(np.asarray(noise))
    (_, *before), (_, *after) = curves * np.sqrt(weight)  # (change with depth, picture) of each
    apart = np.minimum((after[1] - before[1]) ** 2, CAP) - chance * weight
    still = (noise > STILL * np.mean(noise)) / (1 + before[0] ** 2 + after[0] ** 2) ** 2
    return correlation(before[0], after[0]), float(np.average(apart, weights=still))


def reread(
    view: View, later: np.ndarray, guess: np.ndarray, witness: np.ndarray, *, shifting: bool = False
) -> Reading:
    """`later` is (n, cells) on the `motion_grid`, and `guess` their rough amplitudes.

    `witness` is their depth on any rising scale. With `shifting`, a shift of the whole picture is
    first taken out.
    """
    grid, some = motion_grid(view), view.landmarks[spread_out(len(view.landmarks))]
    known, old = view.amplitude[some], len(some)
    binned = np.vstack([bin_all((view.clip.frames[i] for i in some.tolist()), grid), later])
    images = evened(normalise_all(binned).reshape(-1, *grid.shape))
    unshifted, size = images[old:].copy(), cell_size(grid, view.clip)
    # The field is that of the training frames, or a moved picture would pass for a deeper breath.
    pace, shift = np.r_[known - known.mean(), np.zeros(len(later))], np.zeros(len(size))
    amplitude = np.r_[known, guess]
    for rounds_left in reversed(range(SHIFT_ROUNDS if shifting else 1)):
        motion = register(images, np.r_[known, amplitude[old:]], pace)
        depth = measure_depth(motion, size, view.clip.inhale).values
        slope, zero = np.polyfit(known, depth[:old], 1)
        amplitude = (depth - zero) / (slope or np.inf)
        found = _shift(motion, old)
        if not (rounds_left and np.linalg.norm(shift + found) > UNMOVED):
            break
        shift += found
        back = np.r_[np.zeros(4 - len(shift)), -shift]
        images[old:] = ndimage.shift(unshifted, back, order=1, mode="nearest")
    likeness, mismatch = _compare(images, amplitude, old)
    # Where the picture has a place in the room, still tissue cannot have gone with a probe.
    slid = view.clip.affine is None and not mismatch <= MOST_MISMATCH
    agreement = min(correlation(amplitude[:old], known), correlation(amplitude[old:], witness))
    doubt = ""
    if not likeness >= LEAST_LIKENESS:
        doubt = "it shows other anatomy, or none of the depths that were learned"
    elif not agreement >= LEAST_AGREEMENT:
        doubt = "its tissue does not move as it did"
    moved = slid or bool(np.linalg.norm(shift + found) > UNMOVED)
    return Reading(amplitude[old:], shift * grid.step[-len(shift) :], moved, doubt)
