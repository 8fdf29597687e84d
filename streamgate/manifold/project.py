"""Out-of-sample LLE, and the search for the nearest frames in the embedding."""

import numpy as np

from streamgate.manifold.jit import kernel
from streamgate.manifold.lle import barycentre, nearest

MATCHES = 3  # frames of each view that `closest` finds


@kernel
def project(
    point: np.ndarray,
    landmarks: np.ndarray,
    coordinates: np.ndarray,
    neighbours: int,
    regulariser: float,
) -> tuple[float, float]:
    """y = sum_i w_i y_i, with w the LLE weights of `point` over its nearest landmarks."""
    near, weights = np.empty(neighbours, np.int64), np.empty(neighbours)
    nearest(point, landmarks, np.int64(0), np.int64(0), near)
    barycentre(point, landmarks, near, regulariser, weights)
    first = second = 0.0
    for i in range(neighbours):
        first += weights[i] * coordinates[near[i], 0]
        second += weights[i] * coordinates[near[i], 1]
    return first, second


@kernel
def closest(
    xs: np.ndarray, ys: np.ndarray, x: float, y: float
) -> tuple[tuple[int, float], tuple[int, float], tuple[int, float]]:
    """(index, squared distance) of the three points nearest to (x, y), best first.

    `xs` is sorted, so the search stays near `x`.
    """
    first = second = third = (0, np.inf)
    above = np.searchsorted(xs, x)
    for start, stop, step in ((above, len(xs), 1), (above - 1, -1, -1)):
        for i in range(start, stop, step):
            along = (xs[i] - x) ** 2
            if along >= third[1]:
                break
            found = i, along + (ys[i] - y) ** 2
            if found[1] < first[1]:
                first, second, third = found, first, second
            elif found[1] < second[1]:
                second, third = found, second
            elif found[1] < third[1]:
                third = found
    return first, second, third
