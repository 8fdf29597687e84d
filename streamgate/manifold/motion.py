"""Measure how tissue moves in the training frames.

First fit  frame_t(x + course(t) field(x)) = template(x),  improving field and course in turn by
Lucas-Kanade steps. The field pools all frames and the course all cells, so the fit holds up under
noise. One more step, for each patch of each frame, then finds what that single mode leaves out.
"""

from typing import NamedTuple

import numpy as np

from streamgate.manifold.jit import kernel
from streamgate.manifold.smoothing import blur

BLURS = 2.5, 1.5, 1.5, 1.5, 0.7, 0.7, 0.7  # cells, one for each step, coarse to fine
WINDOW = 4.0  # cells over which motion is taken to be uniform
PATCH = 4  # cells from one patch to the next
DAMPING = 0.03  # where the image has no edge, motion is taken to be nil


class Motion(NamedTuple):
    course: np.ndarray  # (T,) of the main mode, with mean 0 and variance 1
    shifts: np.ndarray  # (T, axes, patches) in cells
    explained: float  # share of the images' variance that the main mode accounts for


@kernel
def _between(position: float, size: int) -> tuple[np.uint64, np.uint64, float]:
    position = min(position, size - 1.0) if position > 0 else 0.0
    below = int(position)
    return np.uint64(below), np.uint64(min(below + 1, size - 1)), position - below


@kernel
def _warp(images: np.ndarray, course: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Sample each image where the model says that each cell's tissue has gone."""
    count, depth, height, width = images.shape
    out = np.empty((count, field.shape[1]), np.float32)
    for t in range(count):
        cell = 0
        for z in range(depth):
            for y in range(height):
                for x in range(width):
                    z0, z1, fz = _between(z + course[t] * field[0, cell], depth)
                    y0, y1, fy = _between(y + course[t] * field[-2, cell], height)
                    x0, x1, fx = _between(x + course[t] * field[-1, cell], width)
                    value = 0.0
                    for k, share in ((z0, 1 - fz), (z1, fz)):
                        if share > 0:
                            upper = images[t, k, y0, x0] * (1 - fx) + images[t, k, y0, x1] * fx
                            lower = images[t, k, y1, x0] * (1 - fx) + images[t, k, y1, x1] * fx
                            value += share * (upper * (1 - fy) + lower * fy)
                    out[t, cell] = value
                    cell += 1
    return out


def standardised(values: np.ndarray) -> np.ndarray:
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)


def trust(noise: np.ndarray, tolerance: float = 1) -> np.ndarray:
    """A weight for each cell from its unexplained variance: text, an ECG or the heart get little."""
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

    def pooled(values: np.ndarray, every: int = 1) -> np.ndarray:
        return blur(values.reshape(-1, *shape), WINDOW, every).reshape(*values.shape[:-1], -1)

    for step, sigma in enumerate(BLURS):
        if step == 0 or sigma != BLURS[step - 1]:
            blurred = blur(images, sigma)
        error = _warp(blurred, course, field)
        template = error.mean(0)
        error -= template
        slope = np.reshape(np.gradient(template.reshape(shape), axis=axes), field.shape)
        following = course @ error / count
        variance = np.einsum("tc,tc->c", error, error) / count
        noise = np.maximum(variance - following**2, 0)
        lever = trust(noise) * slope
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
    shifts = np.einsum("pij,tjp->tip", _damped_inverse(certainty), push)
    before = blurred.reshape(count, -1).var(0) @ trust(noise)
    return Motion(course, shifts, float(1 - noise @ trust(noise) / (before + 1e-10)))
