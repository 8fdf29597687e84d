"""Measure how tissue moves in the training frames.

First fit  frame_t(x + course(t) field(x)) = template(x),  improving field and course in turn by
Lucas-Kanade steps. The field pools all frames and the course all cells, so the fit holds up under
noise. One more step, for each patch of each frame, then finds what that single mode leaves out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamgate.imaging.features import tone_changes
from streamgate.imaging.smoothing import blur
from streamgate.manifold.jit import kernel

BLURS = 1.8, 1.8, 1.8, 1.8, 0.7, 0.7, 0.7  # cells, one for each step, coarse to fine
WINDOW = 1.8  # cells over which motion is taken to be uniform
PATCH = 3  # cells from one patch to the next, so that their windows just overlap
DAMPING = 0.03  # of the mean certainty: where the image has no edge, motion is taken to be nil
SHADING = 16.0  # cells over which a change of brightness is a coil's or a contrast agent's
DARK = 0.1  # of the mean brightness, below which there is no signal to even out
STILL = 1e-3  # of the mean variance, below which a cell is a border or a label


class Motion(NamedTuple):
    course: np.ndarray  # (T,) of the main mode, with mean 0 and variance 1
    shifts: np.ndarray  # (T, axes, patches) in cells
    rigid: np.ndarray  # (axes, axes, patches): the shifts if the whole picture moved by one cell
    explained: float  # share of the change at the image's edges that the main mode accounts for


@kernel
def _warp(
    images: np.ndarray, course: np.ndarray, field: np.ndarray, grid: np.ndarray
) -> np.ndarray:
    """Sample each image, linearly, where the model says that each cell's tissue has gone.

    `grid` is each cell's own position along the axes of `field`, which are the last two or three.
    """
    count, (axes, size) = len(images), field.shape
    sides = images.shape[-3:]
    row, plane = np.uint32(sides[2]), np.uint32(sides[1] * sides[2])
    out = np.zeros((count, size), np.float32)
    corner, part = np.empty(size, np.uint32), np.empty((axes, size), np.float32)
    for t in range(count):
        corner[:] = 0
        for axis in range(axes):
            side = sides[3 - axes + axis]
            last = np.float32(side - 1.001)
            for cell in range(size):
                place = grid[axis, cell] + course[t] * field[axis, cell]
                place = min(place, last) if place > 0 else np.float32(0)
                whole = np.int32(place)
                corner[cell] = corner[cell] * np.uint32(side) + np.uint32(whole)
                part[axis, cell] = place - np.float32(whole)
        pixels, sampled = images[t].ravel(), out[t]
        back, down, right = part[0], part[axes - 2], part[axes - 1]
        for layer in range(axes - 1):
            for cell in range(size):
                at = corner[cell] + np.uint32(layer) * plane
                a, b = pixels[at], pixels[at + np.uint32(1)]
                c, d = pixels[at + row], pixels[at + row + np.uint32(1)]
                upper, lower = a + right[cell] * (b - a), c + right[cell] * (d - c)
                value = upper + down[cell] * (lower - upper)
                sampled[cell] += back[cell] * (value - sampled[cell]) if layer else value
    return out


def standardised(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)


def trust(noise: np.ndarray, tolerance: float = 1) -> np.ndarray:
    """Weigh each cell by its unexplained variance, so that text, an ECG or the heart fade."""
    typical = np.median(noise[noise >= STILL * noise.mean()])
    return 1 / (noise + tolerance * typical + np.float32(1e-10))


def evened(images: np.ndarray, over: float = SHADING) -> np.ndarray:
    """Each cell over the brightness around it, so that a change of brightness is not motion."""
    around = blur(abs(images), over)
    around += DARK * around.mean() + 1e-10
    return np.divide(images, around, out=around)


def slopes(template: np.ndarray) -> np.ndarray:
    """(axes, cells), along each axis that has several cells."""
    axes = (1, 2) if len(template) == 1 else (0, 1, 2)
    return np.reshape(np.gradient(template, axis=axes), (len(axes), -1))


def pooled_over(
    values: np.ndarray, shape: Sequence[int], window: float, every: int = 1
) -> np.ndarray:
    return blur(values.reshape(-1, *shape), window, every).reshape(*values.shape[:-1], -1)


def damped_inverse(certainty: np.ndarray, axes: int) -> np.ndarray:
    """Of the (n, n, places) normal equations, whose first `axes` unknowns are a shift."""
    damping = np.diagonal(certainty).mean(0) * 1e-4 + 1e-10
    damping[:axes] += DAMPING * np.trace(certainty[:axes, :axes]).mean()
    return np.linalg.inv(certainty.T + np.diag(damping)).astype(np.float32)


def patch_shifts(images: np.ndarray, window: float) -> np.ndarray:
    """(T, axes, patches): each patch's shift from the mean image, by one Lucas-Kanade step.

    A gain and an offset are fitted beside each shift, as flicker would otherwise pass for motion.
    """
    template, shape = images.mean(0), images.shape[1:]
    change, slope = (images - template).reshape(len(images), -1), slopes(template)
    causes = np.vstack([slope, template.ravel(), np.ones_like(slope[0])])
    levers = causes * trust(change.var(0))
    inverse = damped_inverse(
        pooled_over(levers * causes[:, None], shape, window, PATCH), len(slope)
    )
    push = np.stack([pooled_over(change * lever, shape, window, PATCH) for lever in levers], 1)
    return -(inverse[:, : len(slope)] @ push.T).T


def register(images: np.ndarray, guess: np.ndarray, pace: np.ndarray) -> Motion:
    """Fit the model to `images` (T, D, H, W), starting from the time course `guess`.

    The field is that of the motion which goes with `pace`, the guess without its heartbeat.
    Otherwise it would wander off to whatever moves most.
    """
    count, *shape = images.shape
    course, field = standardised(guess), np.zeros_like(slopes(images[0]))
    pace, axes = standardised(pace), len(field)
    grid = np.indices(shape, np.float32).reshape(3, -1)[-axes:]
    root = np.sqrt(trust(images.var(0).ravel()))

    def pooled(values: np.ndarray, every: int = 1) -> np.ndarray:
        return pooled_over(values, shape, WINDOW, every)

    for step, sigma in enumerate(BLURS):
        if step == 0 or sigma != BLURS[step - 1]:
            blurred = blur(images, sigma)
        error = _warp(blurred, course, field, grid)
        template = error.mean(0)
        tones = tone_changes(template, root)  # they span the template, so it goes with them
        error -= error @ (tones * root).T @ (tones / root)
        slope = slopes(template.reshape(shape))
        variance = np.einsum("tc,tc->c", error, error) / count
        noise = np.maximum(variance - (course @ error / count) ** 2, 0)
        root = np.sqrt(trust(noise))
        lever = root**2 * slope
        if step == len(BLURS) - 1:
            break
        inverse = damped_inverse(pooled(lever * slope[:, None]), axes)
        following = pace @ error / (pace @ course or 1)
        change = -np.einsum("cij,jc->ic", inverse, pooled(lever * following))
        field += change
        pull = (field * lever).sum(0)
        left = error @ pull + course * ((change * slope).sum(0) @ pull)
        course = course - left / ((field * slope).sum(0) @ pull + 1e-10)
        field *= course.std()
        course = standardised(course)

    certainty = pooled(lever * slope[:, None], PATCH)
    modelled = pooled(lever * (field * slope).sum(0), PATCH)
    push = course[:, None, None] * modelled
    push -= np.stack([pooled(error * along, PATCH) for along in lever], 1)
    inverse = damped_inverse(certainty, axes)
    shifts, rigid = (inverse @ push.T).T, (inverse @ certainty.T).T
    moved = (field * slope).sum(0) ** 2
    edges = (slope**2).sum(0) * root**2 + 1e-10
    explained = np.average(moved / (moved + noise + 1e-10), weights=edges)
    return Motion(course, shifts, rigid, float(explained))
