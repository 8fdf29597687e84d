"""Measure how tissue moves in the training frames.

First fit  frame_t(x + course(t) field(x)) = template(x),  improving field and course in turn by
Lucas-Kanade steps. The field pools all frames and the course all cells, so the fit holds up under
noise. One more step, for each patch of each frame, then finds what that single mode leaves out.
"""

from typing import NamedTuple

import numpy as np

from streamgate.imaging.features import tone_changes
from streamgate.imaging.smoothing import blur
from streamgate.manifold.jit import kernel

BLURS = 1.8, 1.8, 1.8, 1.8, 0.7, 0.7, 0.7  # cells, one for each step, coarse to fine
WINDOW = 4.0  # cells over which motion is taken to be uniform
PATCH = 4  # cells from one patch to the next
DAMPING = 0.03  # where the image has no edge, motion is taken to be nil


class Motion(NamedTuple):
    course: np.ndarray  # (T,) of the main mode, with mean 0 and variance 1
    shifts: np.ndarray  # (T, axes, patches) in cells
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
    return 1 / (
        noise + tolerance * np.median(noise[noise >= 1e-3 * noise.mean()]) + np.float32(1e-10)
    )


def _damped_inverse(certainty: np.ndarray) -> np.ndarray:
    damping = (DAMPING * np.trace(certainty).mean() + 1e-10) * np.eye(len(certainty))
    return np.linalg.inv(certainty.T + damping).astype(np.float32)


def measure(images: np.ndarray, guess: np.ndarray) -> Motion:
    """Fit the model to `images` (T, D, H, W), starting from the time course `guess`."""
    count, *shape = images.shape
    axes = (1, 2) if shape[0] == 1 else (0, 1, 2)
    course, field = standardised(guess), np.zeros((len(axes), images[0].size), np.float32)

    grid = np.indices(shape, np.float32).reshape(3, -1)[-len(axes) :]
    root = np.sqrt(trust(images.var(0).ravel()))

    def pooled(values: np.ndarray, every: int = 1) -> np.ndarray:
        return blur(values.reshape(-1, *shape), WINDOW, every).reshape(*values.shape[:-1], -1)

    for step, sigma in enumerate(BLURS):
        if step == 0 or sigma != BLURS[step - 1]:
            blurred = blur(images, sigma)
        error = _warp(blurred, course, field, grid)
        template = error.mean(0)
        tones = tone_changes(template, root)  # they span the template, so it goes with them
        error -= error @ (tones * root).T @ (tones / root)
        slope = np.reshape(np.gradient(template.reshape(shape), axis=axes), field.shape)
        following = course @ error / count
        variance = np.einsum("tc,tc->c", error, error) / count
        noise = np.maximum(variance - following**2, 0)
        root = np.sqrt(trust(noise))
        lever = root**2 * slope
        if step == len(BLURS) - 1:
            break
        inverse = _damped_inverse(pooled(lever * slope[:, None]))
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
    shifts = (_damped_inverse(certainty) @ push.T).T
    moved = (field * slope).sum(0) ** 2
    edges = (slope**2).sum(0) * root**2 + 1e-10
    return Motion(course, shifts, float(np.average(moved / (moved + noise + 1e-10), weights=edges)))
