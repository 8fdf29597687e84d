"""From cells to a few features: even out the brightness, then take principal components."""

from typing import NamedTuple

import numpy as np

from streamgate.imaging.smoothing import blur
from streamgate.manifold.jit import kernel

COMPONENTS = 12  # depth, its curvature, lag, heartbeat and flicker each take a few
SMOOTHING = 0.4  # cells; enough that an edge does not jump from cell to cell


class Basis(NamedTuple):
    mean: np.ndarray  # (cells,) of the normalised training frames
    axes: np.ndarray  # (components, cells), with the smoothing and each cell's weight folded in


@kernel
def normalise(cells: np.ndarray, out: np.ndarray) -> float:
    """out = signed square root of (cells / brightness). Returns the brightness.

    The division undoes flicker and gain changes. The root keeps bright fat and vessels from
    drowning out the diaphragm.
    """
    total = np.float32(0)
    for i in range(len(cells)):
        total += abs(cells[i])
    scale = np.float32(len(cells)) / total if total > 0 else np.float32(0)
    for i in range(len(cells)):
        out[i] = np.copysign(np.sqrt(abs(cells[i]) * scale), cells[i])
    return float(total) / len(cells)


@kernel
def extract(image: np.ndarray, mean: np.ndarray, axes: np.ndarray, out: np.ndarray) -> None:
    for component in range(len(axes)):
        total = np.float32(0)
        for i in range(len(image)):
            total += axes[component, i] * (image[i] - mean[i])
        out[component] = total


def principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """The leading right singular vectors as rows, by subspace iteration from a fixed start."""
    span = np.random.default_rng(0).standard_normal((len(centred), count + 8), np.float32)
    for _ in range(2):
        span = np.linalg.qr(centred @ (centred.T @ span))[0]
    return np.linalg.svd(span.T @ centred, full_matrices=False)[2][:count]


def principal_courses(rows: np.ndarray, count: int) -> np.ndarray:
    """(T, count): the rows in terms of their principal axes."""
    centred = (rows - rows.mean(0)).astype(np.float32)
    return centred @ principal_axes(centred, count).T


def normalise_all(cells: np.ndarray) -> np.ndarray:
    images = np.empty_like(cells)
    for row, image in zip(cells, images, strict=True):
        normalise(row, image)
    return images


def tone_changes(image: np.ndarray, weight: np.ndarray | float = 1.0) -> np.ndarray:
    """(2, cells) ways in which a gain knob can change `image`, orthonormal once weighted.

    Dividing by the brightness does not undo all of them: ultrasound is logarithmic, so its gain
    adds to the pixels, and only to those inside the sector. A richer set of tones would take the
    breath with it, since a shifted edge is close to a quadratic in its own brightness.
    """
    level = image / (abs(image).mean() + 1e-12)
    inside = np.tanh(4 * level)
    changes = np.stack([inside, level]) * weight
    return np.linalg.qr(changes.reshape(2, -1).T)[0].T


def without(rows: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return rows - rows @ directions.T @ directions


def learn_basis(images: np.ndarray, weight: np.ndarray) -> Basis:
    """Principal components of `images` (T, D, H, W), with each cell scaled by `weight`."""
    mean = images.mean(0)
    smooth = blur((images - mean) * weight, SMOOTHING).reshape(len(images), -1)
    tones = blur(tone_changes(mean, weight).reshape(-1, *mean.shape), SMOOTHING)
    tones = np.linalg.qr(tones.reshape(len(tones), -1).T)[0].T
    axes = without(principal_axes(without(smooth, tones), COMPONENTS), tones)
    axes = blur(axes.reshape(-1, *mean.shape), SMOOTHING) * weight  # the blur is symmetric
    return Basis(mean.ravel(), np.ascontiguousarray(axes.reshape(len(axes), -1), np.float32))
