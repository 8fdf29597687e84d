"""What the gate's checks need to know about a view, worked out once when it is fitted."""

from itertools import pairwise

import numpy as np

from streamgate.imaging import appearance
from streamgate.imaging.cells import Grid
from streamgate.manifold import lle
from streamgate.reference.locator import Locator
from streamgate.reference.view import Calibration, Embedded

MOST_FRAMES = 1500  # from which the appearance is learned
LEAST_MISMATCH = 0.3  # for images with next to no noise
MOMENT = 0.3  # seconds over which even a still patient's image changes


def calibrate(
    embedded: Embedded, landmarks: np.ndarray, cells: np.ndarray, times: np.ndarray
) -> Calibration:
    """`cells` is (T, cells): each training frame, binned."""
    amplitude, images = _left_out(embedded, landmarks, cells, times)
    span = np.percentile(amplitude, [2, 90])
    span[1] = max(span[1], span[0] + 0.5)  # where deep breaths are rare
    places = (amplitude - span[0]) / (span[1] - span[0])

    some = np.arange(0, len(times), len(times) // MOST_FRAMES + 1)
    later = np.searchsorted(times, times[some] + MOMENT).clip(some + 1).clip(0, len(times) - 1)
    changes, alive = abs(cells[later] - cells[some]), np.ptp(cells, axis=0) > 0
    model, mismatch = appearance.learn(
        images[some].reshape(-1, *embedded.grid.shape), times[some], places[some], changes, alive
    )

    # The forecast learns from new images only, as it does live.
    new = [True, *(appearance.change(model, *pair) > appearance.SAME for pair in pairwise(cells))]
    trace = np.array([times[new], amplitude[new]])
    return Calibration(model, span, _usual(mismatch, places[some]), trace)


def _usual(mismatch: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The mismatch's median, its upper bound, that when exhaled, and its mean in mid-breath."""
    median, most = np.percentile(mismatch[(places >= 0) & (places <= 1)], [50, 97])
    exhaled = np.percentile(mismatch[places <= appearance.EXHALED], 95)
    moving = mismatch[(places > appearance.RESTING) & (places < 1)]
    return np.maximum(
        [median, most, exhaled, moving.mean() if len(moving) else median], LEAST_MISMATCH
    )


def _left_out(
    embedded: Embedded, landmarks: np.ndarray, cells: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's amplitude from landmarks far from it in time, and its normalised image.

    The fitted amplitudes are smoother than live ones, so limits set on them would be too tight.
    """
    amplitude, images = np.empty(len(cells)), np.empty_like(cells)
    as_pixels = cells.reshape(-1, *embedded.grid.shape)
    one_each = Grid(*(np.arange(count + 1) for count in embedded.grid.shape))
    for fold in np.array_split(np.arange(len(cells)), appearance.FOLDS):
        kept = (landmarks < fold[0]) | (landmarks > fold[-1])
        kept |= 2 * kept.sum() < len(kept)  # the picture froze, so the others are too few
        points = np.ascontiguousarray(embedded.points[:, kept])
        neighbours = lle.neighbour_count(points)
        projection = embedded.projection._replace(neighbours=neighbours)
        locator = Locator(
            Embedded(one_each, embedded.basis, points, embedded.carried[kept], projection)
        )
        for i, time in zip(fold.tolist(), times[fold].tolist(), strict=True):
            amplitude[i] = locator.locate(as_pixels[i], time)[0]
            images[i] = locator.image
    return amplitude, images
