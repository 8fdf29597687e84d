"""What the gate's checks need to know about a view, worked out once when it is fitted."""

from dataclasses import replace

import numpy as np

from streamgate.gating.locator import Locator
from streamgate.gating.reference import View
from streamgate.manifold import appearance
from streamgate.manifold.cells import Grid

MOST_FRAMES = 1500  # from which the appearance is learned
LEAST_MISMATCH = 0.3  # for images with next to no noise
MOMENT = 0.3  # seconds over which even a still patient's image changes


def calibrate(view: View, cells: np.ndarray) -> dict[str, np.ndarray]:
    """Arrays that are saved with the view. `cells` is (T, cells): each training frame, binned."""
    times = view.clip.times
    amplitude, images = _left_out(view, cells)
    span = np.percentile(amplitude, [2, 90])
    span[1] = max(span[1], span[0] + 0.5)  # where deep breaths are rare
    places = (amplitude - span[0]) / (span[1] - span[0])

    some = np.arange(0, len(times), len(times) // MOST_FRAMES + 1)
    later = np.searchsorted(times, times[some] + MOMENT).clip(some + 1).clip(0, len(times) - 1)
    changes, alive = abs(cells[later] - cells[some]), np.ptp(cells, axis=0) > 0
    model, mismatch = appearance.learn(
        images[some].reshape(-1, *view.grid.shape), times[some], places[some], changes, alive
    )

    # The forecast learns from new images only, as it does live.
    step = np.minimum(abs(np.diff(cells, axis=0)) / model[appearance.QUIET], appearance.CHANGED)
    new = np.append(True, step @ model[appearance.SHARE] > appearance.SAME)
    return {
        "appearance": model,
        "span": span,
        "mismatch": _usual(mismatch, places[some]),
        "trace": np.array([times[new], amplitude[new]]),
    }


def _usual(mismatch: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The mismatch's median, its upper bound, that when exhaled, and its mean in mid-breath."""
    median, most = np.percentile(mismatch[(places >= 0) & (places <= 1)], [50, 97])
    exhaled = np.percentile(mismatch[places <= appearance.EXHALED], 95)
    moving = mismatch[(places > appearance.RESTING) & (places < 1)]
    return np.maximum(
        [median, most, exhaled, moving.mean() if len(moving) else median], LEAST_MISMATCH
    )


def _left_out(view: View, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's amplitude from landmarks far from it in time, and its normalised image.

    The fitted amplitudes are smoother than live ones, so limits set on them would be too tight.
    """
    amplitude, images = np.empty(len(cells)), np.empty_like(cells)
    as_pixels = cells.reshape(-1, *view.grid.shape)
    one_each = Grid(*(np.arange(count + 1) for count in view.grid.shape))
    for fold in np.array_split(np.arange(len(cells)), appearance.FOLDS):
        kept = (view.landmarks < fold[0]) | (view.landmarks > fold[-1])
        points = np.ascontiguousarray(view.points[:, kept])
        locator = Locator(replace(view, grid=one_each, points=points, carried=view.carried[kept]))
        for i, time in zip(fold.tolist(), view.clip.times[fold].tolist(), strict=True):
            amplitude[i] = locator.locate(as_pixels[i], time)[0]
            images[i] = locator.image
    return amplitude, images
