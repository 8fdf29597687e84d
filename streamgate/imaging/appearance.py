"""What a view should look like at each amplitude, and how far a frame is from that.

Each cell has an expected value, linear between knots along the amplitude, and its own tolerance.
Tissue that breathing leaves still has a tight one, so a shift of the whole image shows even when
it runs along the breathing motion. The model is one array with a column for each cell.
"""

from typing import Any

import numpy as np

from streamgate.imaging.features import principal_axes
from streamgate.imaging.smoothing import blur
from streamgate.manifold.jit import kernel

KNOTS = 8  # images along a breath, between which tissue moves by a fraction of a cell
FREE = 4  # patterns that any frame may add: gain, offset, and the two main ones left in training
FOLDS = 5  # parts of the training window, each judged by a model of the others
CAP = 25.0  # on one cell's squared error, so that a cursor or a label counts for little
# How fast the tolerance of moving cells grows beyond the outer knots.
LENIENCE = 6.0  # their standard deviations, per breath
LENIENCE_LAGGING = 15.0  # the same for tissue that lags, which training shows less of
EXTENSION = 0.25  # breaths below the first knot to which the images are extrapolated
LINGER = 1.0  # seconds; the belly lags, and is still far out when a deep breath is on its way back
FARTHEST = 3.0  # place beyond which no more is remembered: the reach of the projection
RESTING = 0.2  # place of the top of end-exhale
FLOOR = 0.3  # least variance of a cell, as a share of the median's
STIFFNESS, TENSION = 0.1, 1e-3  # frames' worth that keep the knots straight, and level
PATTERN_FRAMES = 150  # from which the free patterns are found
LAG_BLUR = 0.7  # cells; a deep breath takes lagging tissue into the cells beside it

# The model's rows, after one for each knot.
PATTERNS, FITTERS, SHIFTS = KNOTS, KNOTS + FREE, KNOTS + 2 * FREE
VARIANCE, MOTION, LAGGING, SHARE, ROWS = range(SHIFTS + 2, SHIFTS + 7)


@kernel
def linger(reached: float, place: float, step: float) -> float:
    """The highest recent place, `step` seconds on. It sinks back towards the last knot."""
    reached = 1 + (reached - 1) * LINGER / (LINGER + step)
    return min(place, FARTHEST) if place > reached else reached


@kernel
def compare(
    model: np.ndarray,
    rest: np.ndarray,
    image: np.ndarray,
    place: float,
    reached: float,
) -> tuple[float, float]:
    """(mismatch with the model, about 1 or less; pixels by which still tissue has shifted).

    `place` is 0 at the first knot and 1 at the last. `reached` comes from `linger`. Each cell's
    mismatch is left in `rest`.
    """
    f4: Any = np.float32
    position = min(max(place, -EXTENSION), 1.0) * (KNOTS - 1)
    knot = min(int(max(position, 0.0)), KNOTS - 2)
    lower, upper, part = model[knot], model[knot + 1], f4(position - knot)
    gain = offset = first = second = down = across = f4(0)
    for i in range(len(image)):
        left = image[i] - lower[i] - part * (upper[i] - lower[i])
        gain += left * model[FITTERS, i]
        offset += left * model[FITTERS + 1, i]
        first += left * model[FITTERS + 2, i]
        second += left * model[FITTERS + 3, i]
        down += left * model[SHIFTS, i]
        across += left * model[SHIFTS + 1, i]
        rest[i] = left
    scale = f4(1 / max(1 + gain, 1e-3) ** 2)  # or a blank frame would pass as a faint one
    beyond = f4(min(LENIENCE * max(place - 1, -place, 0.0), 1e3) ** 2)
    after = f4((reached - 1) ** 2)
    mismatch = f4(0)
    for i in range(len(image)):
        left = rest[i] - gain * model[PATTERNS, i] - offset * model[PATTERNS + 1, i]
        left -= first * model[PATTERNS + 2, i] + second * model[PATTERNS + 3, i]
        tolerance = model[VARIANCE, i] + beyond * model[MOTION, i] + after * model[LAGGING, i]
        error = scale * left * left / tolerance
        rest[i] = error if error < f4(CAP) else f4(CAP)
        mismatch += rest[i] * model[SHARE, i]
    return mismatch, np.hypot(down, across)


def _design(places: np.ndarray) -> np.ndarray:
    """The weight of each knot at each place, as in `compare`."""
    position = places.clip(-EXTENSION, 1) * (KNOTS - 1)
    knot = position.clip(0, KNOTS - 2).astype(int)
    part, one = (position - knot)[:, None], np.eye(KNOTS)
    return ((1 - part) * one[knot] + part * one[knot + 1]).astype(np.float32)


def _knots(images: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image at each knot, and what the knots of the other folds leave of each frame."""
    design = _design(places)
    # Stiffness carries the images across amplitudes that a fold never saw.
    slope, bend = np.diff(np.eye(KNOTS), 1, 0), np.diff(np.eye(KNOTS), 2, 0)
    gram = design.T @ design + STIFFNESS * bend.T @ bend + TENSION * slope.T @ slope
    sums, left = design.T @ images, images.copy()
    for part, fold in zip(np.array_split(design, FOLDS), np.array_split(left, FOLDS), strict=True):
        others = np.linalg.inv(gram - part.T @ part) @ (sums - part.T @ fold)
        fold -= part @ others.astype(np.float32)
    return (np.linalg.inv(gram) @ sums).astype(np.float32), left


def floored(values: np.ndarray, alive: np.ndarray) -> np.ndarray:
    return values + FLOOR * np.median(values[alive]) + 1e-3 * values[alive].mean() + 1e-12


def _fitters(patterns: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """F for which F @ image is how much of each pattern it holds, by weighted least squares."""
    weighted = patterns * weight
    return (np.linalg.pinv(weighted @ patterns.T, 1e-12) @ weighted).astype(np.float32)


def learn(
    images: np.ndarray,
    times: np.ndarray,
    places: np.ndarray,
    shifts: np.ndarray,
    alive: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The model, and what `compare` gives for each image with knots that were learned without it.

    `images` is (T, D, H, W), in order of time. `shifts` is how the cells change when the picture
    moves by a pixel. Only the cells that are `alive` count: not labels or a black border.
    """
    shape = images.shape[1:]
    knots, left = _knots(images.reshape(len(images), -1), places)
    motion = knots.var(0)
    variance = floored(np.square(left).mean(0), alive)
    sample = left[:: len(left) // PATTERN_FRAMES + 1] * (alive / np.sqrt(variance))
    usual = principal_axes(sample, FREE - 2) * np.sqrt(variance)
    patterns = np.vstack([knots.mean(0), np.ones_like(motion), usual], dtype=np.float32)
    stillness = alive / (variance + motion).astype(float)
    fitters = _fitters(patterns, stillness)
    shift_fitters = _fitters(np.vstack([shifts, patterns[:2]]), stillness)[:2]
    explained = left @ fitters.T @ patterns
    variance = floored(np.square(left - explained).mean(0), alive)
    # What amplitude alone leaves unexplained is tissue that lags. A deep breath takes it farther.
    lagging = np.square(explained).mean(0)
    lagging = np.maximum(lagging - np.median(variance[alive]), 0) * alive
    lagging = LENIENCE_LAGGING**2 * blur(lagging.reshape(1, *shape), LAG_BLUR).ravel()

    rows = variance, motion, lagging, alive / alive.sum()
    model = np.vstack([knots, patterns, fitters, shift_fitters, *rows], dtype=np.float32)
    work, unseen = np.zeros(len(motion), np.float32), _design(places) @ knots + left
    steps, reached, found = np.diff(times, prepend=times[0]).tolist(), 1.0, []
    for image, place, step in zip(unseen, places.tolist(), steps, strict=True):
        reached = linger(reached, place, step)
        found.append(compare(model, work, image, place, reached))
    return model, np.array(found)
