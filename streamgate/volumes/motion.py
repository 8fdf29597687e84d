"""How each part of a view moves with the breathing state.

The model is  frame(x + (state - mean state) . field(x)) = template(x),  on a grid of cells.
The states are known from the embedding, so the field is found by Lucas-Kanade steps on a few
images, each the mean of the frames of like state.
"""

from typing import NamedTuple

import numpy as np

from streamgate.imaging.cells import Grid
from streamgate.imaging.smoothing import blur
from streamgate.volumes.warping import add_warped, own_readings

LEVELS = 8  # of amplitude, at each of which inhaling and exhaling frames are averaged apart
# Cells of blur, and of the window in which motion is uniform, for each step from coarse to fine.
STEPS = (3, 8), (3, 8), (1.5, 4), (1.5, 4), (0.7, 2), (0.7, 2), (0.4, 1.5), (0.4, 1.5)
DAMPING = 0.05  # of the mean certainty: without an edge, tissue moves as that around it does
LEAST_SPREAD = 0.01  # in breaths; a coordinate that varies less says nothing of motion


class Motion(NamedTuple):
    grid: Grid
    field: np.ndarray  # (2, 3, D, H, W) cells along each axis, per unit of each coordinate

    def at(self, places: np.ndarray) -> np.ndarray:
        """(2, 3, N) pixels per unit of each coordinate, at (3, N) places in pixels."""
        step = self.grid.step[:, None]
        cells = (places + 0.5) / step - 0.5
        readings = own_readings(
            np.ones((1, 1, len(cells.T)), bool), np.zeros((2, *cells.shape), "f4")
        )
        readings = readings._replace(places=np.ascontiguousarray(cells, np.float32))
        motion = np.zeros_like(readings.motion)
        for part, axis in np.ndindex(2, 3):
            add_warped(
                self.field[part, axis], readings, np.zeros(2), step[axis, 0], motion[part, axis]
            )
        return motion


def warped(images: np.ndarray, steps: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Each image as it would be its step further in the breath."""
    readings = own_readings(np.ones(images.shape[1:], bool), field.reshape(2, 3, -1))
    moved = np.zeros_like(images)
    for image, step, out in zip(images, steps, moved, strict=True):
        add_warped(image, readings, step, 1, out)
    return moved


def find_field(images: np.ndarray, states: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The `field` of a Motion, from (T, D, H, W) cells. Only those `inside` count."""
    low, high = np.percentile(states[:, 0], [2, 98])
    levels = np.digitize(states[:, 0], np.linspace(low, high, LEVELS))
    group = np.unique(2 * levels + (states[:, 1] > 0), return_inverse=True)[1]
    members = (group == np.arange(group.max() + 1)[:, None]).astype(np.float32)
    share = np.sqrt(members.sum(axis=1))  # so that the many frames at exhale do not drown the rest
    share /= share.sum()
    members /= members.sum(axis=1, keepdims=True)
    means, steps = np.tensordot(members, images, 1), members @ states
    steps -= share @ steps
    spread = steps.T * share @ steps + LEAST_SPREAD**2 * np.eye(2)
    regression = np.linalg.solve(spread, steps.T * share).astype(np.float32)
    shape = images.shape[1:]
    axes = [axis for axis in range(3) if shape[axis] > 1]
    field = np.zeros((2, 3, *shape), np.float32)
    for sigma, window in STEPS:
        moved = warped(blur(means, sigma), -steps, field)
        template = np.tensordot(share, moved, 1)
        slope = np.array(np.gradient(template, axis=axes)) * inside
        change = (field[:, axes] * slope).sum(axis=1) - np.tensordot(regression, moved, 1)
        certainty = _pooled(slope * slope[:, None], window)
        damping = DAMPING * np.trace(certainty)[inside].mean() + 1e-20
        push = _pooled(change[:, None] * slope, window) + damping * _pooled(field[:, axes], window)
        solved = np.linalg.solve(certainty.T + damping * np.eye(len(axes), dtype="f4"), push.T)
        field[:, axes] = solved.T
    return field


def _pooled(values: np.ndarray, window: float) -> np.ndarray:
    return blur(values.reshape(-1, *values.shape[-3:]), window).reshape(values.shape)
