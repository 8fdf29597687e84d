"""Learn what a patch of tissue looks like, and where it is in each training frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamgate.imaging import patch
from streamgate.imaging.features import principal_axes, without
from streamgate.imaging.patch import HALF, REACH, SHIFTS, STEP, TEMPLATE, WEIGHT, Patch, StillLayer
from streamgate.imaging.registration import trust

CELLS, VOLUME_CELLS = 10, 6  # from the middle of a patch to its rim, as far as the pixels allow
SEARCHED = 8.0  # mm around the expected place
DAMPING = 0.01  # of the sharpest direction, so that a step along a straight edge stays finite
TOLERANCE = 4.0  # times the typical cell's noise, at which a cell's weight halves
BLOCK = 6  # cells; about a vessel, so that the halves hold different anatomy
SURE = 0.8  # correlation from which no better match is looked for


class Tracked(NamedTuple):
    places: np.ndarray  # (n, 3) pixels
    correlations: np.ndarray
    samples: np.ndarray  # (n, cells of the run)


def make_layout(extent: np.ndarray, spacing: np.ndarray, flat: bool) -> np.ndarray:
    """For tissue that reaches `extent` mm from its middle along each axis."""
    step = np.maximum(np.round(extent.max() / (CELLS if flat else VOLUME_CELLS) / spacing), 1)
    reach = np.maximum(np.round(SEARCHED / spacing / step), 2)
    layout = np.array([step, extent // (spacing * step) + 1 + reach, reach], np.int64)
    if flat:
        layout[:, 0] = 1, 0, 0
    return layout


def cell_offsets(layout: np.ndarray) -> np.ndarray:
    """(3, cells of the run): pixels from the middle of the patch."""
    cells = np.indices(patch.box_shape(layout)).reshape(3, -1)[:, patch.run_of(layout)]
    return (cells - layout[HALF, :, None]) * layout[STEP, :, None]


def _slopes(layout: np.ndarray, image: np.ndarray) -> np.ndarray:
    """(3, cells of the run) per cell, and 0 along the slices of a 2D view."""
    _, height, width = patch.box_shape(layout)
    strides = np.array([height * width, width, 1]) * (layout[REACH] > 0)
    return np.array([np.roll(image, -stride) - np.roll(image, stride) for stride in strides]) / 2


def _centred(rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return rows - (rows @ weight)[..., None]


def _standardised(rows: np.ndarray, weight: np.ndarray) -> np.ndarray:
    centred = _centred(rows, weight)
    return centred / (np.sqrt(centred**2 @ weight)[..., None] + 1e-20)


def _levers(layout: np.ndarray, image: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The slopes of the image, less what a gain and an offset could mimic."""
    template = _standardised(image, weight)
    slopes = _centred(_slopes(layout, template), weight)
    return slopes - np.outer(slopes @ (weight * template), template)


def _fitters(levers: np.ndarray, weight: np.ndarray) -> np.ndarray:
    sharpness = levers * weight @ levers.T
    damping = DAMPING * np.linalg.eigvalsh(sharpness)[-1] + 1e-12
    return np.linalg.solve(sharpness + damping * np.eye(3), levers * weight)


def make_patch(layout: np.ndarray, inside: np.ndarray, samples: np.ndarray) -> Patch:
    """From aligned `samples`. Cells that vary among them, as at a sliding wall, count for less."""
    samples = _standardised(samples, inside / inside.sum())
    noise = samples.var(0) * inside
    weight = inside * trust(noise, TOLERANCE) if noise.any() else inside * 1.0
    weight, image = weight / weight.sum(), samples.mean(0)
    model = np.empty((patch.ROWS, len(weight)), np.float32)
    model[WEIGHT], model[TEMPLATE] = weight, weight * _standardised(image, weight)
    model[SHIFTS:] = _fitters(_levers(layout, image, weight), weight)
    return Patch(layout, model)


def track(
    frames: Sequence[np.ndarray],
    layout: np.ndarray,
    model: np.ndarray | None,
    starts: np.ndarray,
    still: StillLayer | None = None,
) -> Tracked:
    """Match each frame from its start. Without a `model`, only sample it there."""
    patch.prepare()
    box, places = np.empty(patch.box_shape(layout), np.float32), starts.copy()
    samples = np.empty((len(frames), len(box.ravel()[patch.run_of(layout)])), np.float32)
    correlations = np.ones(len(frames))
    for i, (frame, place) in enumerate(zip(frames, places, strict=True)):
        patch.fill(frame, layout, still, middle := place.copy(), box)
        patch.soften(box)
        if model is not None:
            correlations[i] = patch.match(box, layout, model, middle, SURE, place)
        patch.sample(box, layout, (place - middle) / layout[STEP], samples[i])
    return Tracked(places, correlations, samples)


def _weighed(found: Patch, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weight = found.model[WEIGHT].astype(float)
    return weight, _standardised(samples, weight)


def scatter(found: Patch, samples: np.ndarray) -> np.ndarray:
    """(3, 3) covariance of a match in pixels, by how two interleaved halves of it disagree."""
    layout, (weight, samples) = found.layout, _weighed(found, samples)
    image = samples.mean(0)
    odd = (cell_offsets(layout) // layout[STEP, :, None] // BLOCK).sum(0) % 2
    fitters = _fitters(_levers(layout, image, weight), weight)
    apart = (samples - image) @ (fitters * (2 * odd - 1)).T * layout[STEP]
    return apart.T @ apart / len(apart)


def evenness(found: Patch, samples: np.ndarray, spacing: np.ndarray) -> float:
    """Detail across rows and columns, in the direction with least over that with most.

    It is near 0 on a straight edge. Two halves of the frames must agree on it, so noise is none.
    """
    weight, samples = _weighed(found, samples)
    first, second = (_levers(found.layout, samples[i::2].mean(0), weight)[1:] for i in (0, 1))
    size = (found.layout[STEP] * spacing)[1:]
    sharpness = first * weight @ second.T / np.outer(size, size)
    least, most = np.linalg.eigvalsh(sharpness + sharpness.T)
    return float(least / most) if most > 0 else 0.0


def steadied(found: Patch, samples: np.ndarray, jitter: np.ndarray) -> tuple[Patch, np.ndarray]:
    """The patch, less swayed by tissue that passes through the plane, and the doubt that is left.

    A slanting vessel seems to shift when a heartbeat moves it through the plane, and then the patch
    also changes its look. The part of the `jitter` (n, 3) that goes with that change may as well be
    true motion as not, so half of it is taken out. The doubt is that half's covariance.
    """
    weight, samples = _weighed(found, samples)
    root, image = np.sqrt(weight), _standardised(samples.mean(0), weight)
    explained = np.vstack([np.ones_like(image), image, _levers(found.layout, image, weight)])
    explained = np.linalg.qr((explained[explained.any(1)] * root).T)[0].T
    reader = root * principal_axes(without((samples - samples.mean(0)) * root, explained), 1)[0]
    look = samples @ reader
    look -= look.mean()
    sway = look @ jitter / (look @ look + 1e-20) / 2
    model = found.model.copy()
    model[SHIFTS:] += np.outer(sway / found.layout[STEP], reader)
    return found._replace(model=model), look.var() * np.outer(sway, sway)
