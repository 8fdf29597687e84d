"""From a view's images to the depth of the breath in each."""

from typing import NamedTuple

import numpy as np

from streamgate.manifold import motion
from streamgate.manifold.features import principal_axes


class Breath(NamedTuple):
    depth: np.ndarray  # (T,) in the unit of `step`


def first_guess(images: np.ndarray) -> np.ndarray:
    """The time course that most cells share, however bright they are."""
    cells = motion.blur(images, 1.0).reshape(len(images), -1)
    cells -= cells.mean(0)
    cells /= np.sqrt(cells.var(0) + cells.var(0).mean())
    return cells @ principal_axes(cells, 1)[0]


def measure(
    images: np.ndarray, guess: np.ndarray, step: np.ndarray, inhale: np.ndarray | None
) -> np.ndarray:
    found = motion.measure(images, guess)
    fields = found.fields * step[:, None]
    weight = np.trace(found.certainty)
    weight = weight / (weight + np.median(weight)) * np.sqrt((fields**2).sum((0, 1)))
    mean = fields @ weight / weight.sum()
    direction = np.linalg.svd(mean)[2][0] if inhale is None else inhale / np.linalg.norm(inhale)
    return found.courses @ mean @ direction
