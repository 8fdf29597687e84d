"""Pair the frames of two views without comparing their pixels (Baumgartner et al., IPMI 2015)."""

import numpy as np

RADII = 64  # neighbourhood sizes in a descriptor; more change nothing


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a.astype(float), b.astype(float)
    return np.maximum((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T, 0)


def affinity(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """exp(-|a_i - b_j|^2 / 2 s^2), with s half the root mean square distance."""
    squared = _squared_distances(a, b)
    return np.exp(-squared / (0.5 * squared.mean() or 1))


def stationary(graph: np.ndarray) -> np.ndarray:
    """Where a lazy random walk on the graph C settles: p = C1 / 1'C1."""
    return graph.sum(1) / graph.sum()


def describe(points: np.ndarray) -> np.ndarray:
    """For each point, the sum of p over its r nearest points, at fixed fractions r / N."""
    graph = affinity(points, points)
    mass = np.cumsum(stationary(graph)[np.argsort(-graph, 1)], 1)
    return mass[:, np.linspace(0, len(points) - 1, RADII).astype(int)]


def one_to_one(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(i, j, U_ij): the kernel on two sets of descriptors, thinned to its best assignment."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and only fitting needs it

    kernel = affinity(a, b)
    i, j = linear_sum_assignment(kernel, maximize=True)
    return i, j, kernel[i, j]
