"""Measure tissue motion in the training frames, as a few fields with a time course each.

The model is  frame_t(x + sum_k course_k(t) field_k(x)) = template(x).  Fields and courses are
improved in turn by Lucas-Kanade steps. Each field pools all frames and each course pools all
cells, which holds up under noise far better than registering frames one by one.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamgate.manifold.jit import kernel

BLURS = (1.5, 0.7)  # in cells, coarse to fine
STEPS = 4  # at each blur
WINDOW = 3.0  # cells over which a field is taken to be uniform
FLOOR = 1.0
DAMP = 0.02


class Motion(NamedTuple):
    courses: np.ndarray  # (T, modes), white
    fields: np.ndarray  # (modes, 3, cells) in cells
    certainty: np.ndarray  # (3, 3, cells): how well the image pins down motion along each axis


@kernel
def _warp(images: np.ndarray, courses: np.ndarray, fields: np.ndarray, out: np.ndarray) -> None:
    """Sample each image where the model says that each cell's tissue has gone."""
    count, depth, height, width = images.shape
    place = np.empty(fields.shape[1:], np.float32)
    for t in range(count):
        place[:] = 0
        for mode in range(len(fields)):
            for axis in range(3):
                for cell in range(place.shape[1]):
                    place[axis, cell] += courses[t, mode] * fields[mode, axis, cell]
        cell = 0
        for z in range(depth):
            for y in range(height):
                for x in range(width):
                    y0, y1, fy = _between(y + place[1, cell], height)
                    x0, x1, fx = _between(x + place[2, cell], width)
                    z0, z1, fz = _between(z + place[0, cell], depth)
                    value = 0.0
                    for k, share in ((z0, 1 - fz), (z1, fz)):
                        if share > 0:
                            upper = images[t, k, y0, x0] * (1 - fx) + images[t, k, y0, x1] * fx
                            lower = images[t, k, y1, x0] * (1 - fx) + images[t, k, y1, x1] * fx
                            value += share * (upper * (1 - fy) + lower * fy)
                    out[t, cell] = value
                    cell += 1


@kernel
def _between(position: float, size: int) -> tuple[np.uint64, np.uint64, float]:
    position = min(position, size - 1.0) if position > 0 else 0.0
    below = int(position)
    return np.uint64(below), np.uint64(min(below + 1, size - 1)), position - below


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur over the last three axes, as matrix products, which are faster on small grids."""
    shape = images.shape
    depth, height, width = (
        ndimage.gaussian_filter1d(np.eye(n, dtype=images.dtype), sigma, axis=0) for n in shape[-3:]
    )
    images = height @ (images.reshape(-1, shape[-1]) @ width.T).reshape(shape)
    if len(depth) > 1:
        images = depth @ images.reshape(-1, len(depth), shape[-2] * shape[-1])
    return images.reshape(shape)


def whiten(courses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(white, mix) with courses - mean = white @ mix."""
    q, r = np.linalg.qr(courses - courses.mean(0))
    return q * len(q) ** 0.5, r / len(q) ** 0.5


def measure(images: np.ndarray, guess: np.ndarray) -> Motion:
    """Fit the model to `images` (T, D, H, W), starting from the time courses `guess`."""
    count, *shape = images.shape
    courses = whiten(guess)[0].astype(np.float32)
    fields = np.zeros((courses.shape[1], 3, images[0].size), np.float32)
    error = np.empty((count, images[0].size), np.float32)

    def pooled(values: np.ndarray) -> np.ndarray:
        return blur(values.reshape(-1, *shape), WINDOW).reshape(values.shape)

    for sigma in BLURS:
        blurred = blur(images, sigma)
        for _ in range(STEPS):
            _warp(blurred, courses, fields, error)
            template = error.mean(0)
            error -= template
            slope = np.zeros((3, len(template)), np.float32)
            for axis in np.flatnonzero(np.array(shape) > 1):
                slope[axis] = np.gradient(template.reshape(shape), axis=axis).ravel()
            # Cells that the model cannot explain (text, an ECG strip, the heart) lose their say.
            following = courses.T @ error / count
            noise = np.maximum(
                np.einsum("tc,tc->c", error, error) / count - (following**2).sum(0), 0
            )
            weight = 1 / (noise + FLOOR * np.median(noise[noise > 1e-3 * noise.mean()]) + 1e-12)
            certainty = pooled(weight * slope * slope[:, None])
            damping = DAMP * np.trace(certainty).mean() * np.eye(3) + 1e-12
            push = pooled(weight * slope * following[:, None])
            change = -np.linalg.solve(certainty.T + damping, push.T).T.astype(np.float32)
            fields += change
            effect = (fields * slope).sum(1)
            pull = error @ (effect * weight).T + courses @ (
                (change * slope).sum(1) @ (effect * weight).T
            )
            normal = effect @ (effect * weight).T
            normal += 1e-3 * np.trace(normal) * np.eye(len(normal))
            courses, mix = whiten(courses - np.linalg.solve(normal, pull.T).T)
            courses = np.ascontiguousarray(courses, np.float32)
            fields = np.einsum("jk,kac->jac", mix, fields).astype(np.float32, order="C")
    return Motion(courses, fields, certainty)
