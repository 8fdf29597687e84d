"""What the gate's checks need to know about a view, worked out once when it is fitted."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streamgate.data import Clip
from streamgate.imaging import appearance, liveness
from streamgate.imaging.cells import Grid, bin_all
from streamgate.imaging.features import normalise_all
from streamgate.manifold import lle
from streamgate.reference.locator import Locator
from streamgate.reference.view import Calibration, Embedded
from streamgate.respiration.breaths import summarise
from streamgate.respiration.turns import turning_points

MOST_FRAMES = 1500  # from which the appearance is learned
SPAN, LEAST_SPAN = (2, 90), 0.5  # percentiles of the amplitude for the outer knots; breaths
LEAST_MISMATCH = 0.3  # for images with next to no noise
BOUND = 97  # percentile of the mismatch, short of a cough's few frames
# The shift's bound is at most so many times this percentile, or a move that was too brief to be cut
# from the window would pass ever after.
TAIL, USUAL = 2.0, 75
REST = 0.7  # seconds on each side of an end-exhale, in which the breath hardly moves
LEAST_SHIFT = 0.003  # of the image's side, about 1 mm: as far as still tissue may always stray
SHIFTED_FRAMES = 8  # at end-exhale, from which the effect of a shift is taken


def calibrate(
    embedded: Embedded, landmarks: np.ndarray, clip: Clip, binned: np.ndarray | None = None
) -> Calibration:
    """`binned` is (T, cells): each frame of the clip, where that has been worked out already."""
    if binned is None:
        binned = bin_all((clip.frames[i] for i in range(len(clip))), embedded.grid)
    amplitude = embedded.carried[:, 0]
    exhaled = landmarks[np.argsort(abs(amplitude - summarise(amplitude).exhale))[:SHIFTED_FRAMES]]
    rests = [clip.frames[i] for i in sorted(exhaled.tolist())]
    return calibrate_cells(embedded, landmarks, binned, clip.times, rests, landmarks)


def calibrate_cells(
    embedded: Embedded,
    landmarks: np.ndarray,
    binned: np.ndarray,
    times: np.ndarray,
    exhaled: Sequence[np.ndarray],
    lively: np.ndarray,
) -> Calibration:
    """`exhaled` are a few whole frames at rest, and `lively` the rows that show what is alive."""
    grid = embedded.grid
    amplitude, images = _left_out(embedded, landmarks, binned, times)
    span = np.percentile(amplitude, SPAN)
    span[1] = max(span[1], span[0] + LEAST_SPAN)  # where deep breaths are rare
    places = (amplitude - span[0]) / (span[1] - span[0])
    shifts, image_shifts = _shift_patterns(exhaled, grid)

    some = np.arange(0, len(times), len(times) // MOST_FRAMES + 1)
    alive = np.ptp(binned, axis=0) > 0
    model, compared = appearance.learn(
        images[some].reshape(-1, *grid.shape), times[some], places[some], image_shifts, alive
    )
    rests = _rests(amplitude[lively], times[lively])
    live = liveness.learn(binned[lively], amplitude[lively], rests, shifts)

    # The forecast learns from new images only, as it does live.
    pictures = liveness.standardise_all(live, binned)
    new = [True, *(liveness.change(live, *pair) > liveness.SAME for pair in pairwise(pictures))]
    trace = np.array([times[new], amplitude[new]])
    usual = _usual(compared, places[some], max(exhaled[0].shape[-2:]))
    return Calibration(model, span, usual, live, trace)


def _shift_patterns(frames: Sequence[np.ndarray], grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """(2, cells) change of the cells, and of the normalised ones, for a pixel down or across."""
    mean = np.nan_to_num(np.mean(frames, 0, np.float32))
    slopes, binned = bin_all(np.gradient(mean, axis=(-2, -1)), grid), bin_all([mean], grid)
    return slopes, normalise_all(binned + slopes / 2) - normalise_all(binned - slopes / 2)


def _rests(amplitude: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
    """For each end-exhale, (n, 2) frames around it that lie a moment apart.

    Each breath counts once, so a picture that froze during training does not pass for a rest.
    """
    troughs, peaks = turning_points(amplitude)
    later = np.searchsorted(times, times + liveness.MOMENT).clip(np.arange(len(times)) + 1)
    rests = []
    for turn in troughs or peaks or [len(times) // 2]:
        near = abs(times + liveness.MOMENT / 2 - times[turn]) < REST
        near[max(turn - 1, 0) : turn + 1] = True
        firsts = np.flatnonzero(near & (later < len(times)))
        rests += [np.c_[firsts, later[firsts]]] if len(firsts) else []
    return rests or [np.array([[0, 1], [1, 2]])]


def _usual(compared: np.ndarray, places: np.ndarray, side: int) -> np.ndarray:
    """The mismatch's upper bound and its mean in mid-breath, and the shift's upper bound."""
    mismatch, shift = compared.T
    within, moving = (places >= 0) & (places <= 1), (places > appearance.RESTING) & (places < 1)
    bounds = (
        np.percentile(mismatch[within], BOUND),
        mismatch[moving if moving.any() else within].mean(),
    )
    usual, highest = np.percentile(shift[within], [USUAL, BOUND])
    most_shift = max(min(highest, TAIL * usual), LEAST_SHIFT * side)
    return np.append(np.maximum(bounds, LEAST_MISMATCH), most_shift)


def _left_out(
    embedded: Embedded, landmarks: np.ndarray, binned: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's amplitude from landmarks far from it in time, and its normalised image.

    The fitted amplitudes are smoother than live ones, so limits set on them would be too tight.
    """
    amplitude, images = np.empty(len(binned)), np.empty_like(binned)
    as_pixels = binned.reshape(-1, *embedded.grid.shape)
    one_each = Grid(*(np.arange(count + 1) for count in embedded.grid.shape))
    for fold in np.array_split(np.arange(len(binned)), appearance.FOLDS):
        kept = (landmarks < fold[0]) | (landmarks > fold[-1])
        kept |= 2 * kept.sum() < len(kept)  # the picture froze, so the others are too few
        points = np.ascontiguousarray(embedded.points[:, kept])
        neighbours = lle.neighbour_count(points)
        projection = embedded.projection._replace(neighbours=neighbours)
        carried = embedded.carried[kept]
        locator = Locator(
            embedded._replace(grid=one_each, points=points, carried=carried, projection=projection)
        )
        for i, time in zip(fold.tolist(), times[fold].tolist(), strict=True):
            amplitude[i] = locator.locate(as_pixels[i], time)[0]
            images[i] = locator.image
    return amplitude, images
