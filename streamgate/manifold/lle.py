"""Locally linear embedding: rebuild a point from its nearest landmarks.

Landmarks are stored as (features, count), so that distances to all of them vectorise.
"""

import numpy as np
from scipy import sparse

from streamgate.manifold.jit import kernel

NEIGHBOURS = 24  # twice the number of features, so that the weights also average out noise
REGULARISER = 1e-3  # of the local Gram matrix's trace; small, so that projection extrapolates


@kernel
def nearest(
    point: np.ndarray, landmarks: np.ndarray, skip_from: int, skip_to: int, near: np.ndarray
) -> None:
    """Fill `near` with the nearest landmarks outside [skip_from, skip_to), nearest first."""
    count, k = landmarks.shape[1], len(near)
    squared = np.zeros(count, np.float32)
    for feature in range(len(point)):
        for i in range(count):
            squared[i] += (landmarks[feature, i] - point[feature]) ** 2
    for i in range(skip_from, skip_to):
        squared[i] = np.inf
    # Each of k interleaved groups has a member within this bound, so few others need sorting.
    best = np.full(k, np.inf, np.float32)
    for start in range(0, count - k + 1, k):
        for i in range(k):
            best[i] = min(best[i], squared[start + i])
    bound = best.max()
    best[:] = np.inf
    near[:] = 0
    found = 0
    for i in range(count):
        if squared[i] <= bound and squared[i] < best[k - 1]:
            slot = min(found, k - 1)
            found += 1
            while slot > 0 and best[slot - 1] > squared[i]:
                best[slot], near[slot] = best[slot - 1], near[slot - 1]
                slot -= 1
            best[slot], near[slot] = squared[i], i


@kernel
def solve_positive(matrix: np.ndarray, vector: np.ndarray) -> None:
    """Solve in place by elimination. A LAPACK call costs more than the sums at this size."""
    size = len(vector)
    for i in range(size):
        inverse = 1 / matrix[i, i]
        for j in range(i + 1, size):
            factor = matrix[i, j] * inverse
            vector[j] -= factor * vector[i]
            for column in range(size):
                matrix[j, column] -= factor * matrix[i, column]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]


@kernel
def barycentre(
    point: np.ndarray, landmarks: np.ndarray, near: np.ndarray, regulariser: float, out: np.ndarray
) -> None:
    """The weights w, summing to 1, that minimise |Z'w|^2 + r |w|^2, with Z the offsets.

    r is `regulariser` times the trace of Z'Z.
    w is proportional to 1 - Z (Z'Z + r I)^-1 Z'1, a solve in features rather than neighbours.
    """
    size, k = len(point), len(near)
    offsets, gram, sums = np.empty((size, k)), np.empty((size, size)), np.zeros(size)
    trace = 0.0
    for a in range(size):
        for i in range(k):
            offsets[a, i] = landmarks[a, near[i]] - point[a]
            sums[a] += offsets[a, i]
        for b in range(a + 1):
            total = 0.0
            for i in range(k):
                total += offsets[a, i] * offsets[b, i]
            gram[a, b] = gram[b, a] = total
        trace += gram[a, a]
    for a in range(size):
        gram[a, a] += regulariser * trace if trace > 0 else 1.0
    solve_positive(gram, sums)
    out[:] = 1
    for a in range(size):
        for i in range(k):
            out[i] -= offsets[a, i] * sums[a]
    total = out.sum()
    for i in range(k):
        out[i] /= total


def neighbour_count(landmarks: np.ndarray) -> int:
    return min(NEIGHBOURS, landmarks.shape[1] // 2)


def weights(points: np.ndarray, landmarks: np.ndarray, skip: np.ndarray) -> sparse.csr_array:
    """(points, landmarks) weights that rebuild each point without its landmarks [from, to)."""
    k = neighbour_count(landmarks)
    near, values = np.empty((len(points), k), np.int64), np.empty((len(points), k))
    for point, (start, stop), found, out in zip(points, skip.tolist(), near, values, strict=True):
        nearest(point, landmarks, start, stop, found)
        barycentre(point, landmarks, found, REGULARISER, out)
    starts = k * np.arange(len(points) + 1)
    return sparse.csr_array((values.ravel(), near.ravel(), starts), (len(points), len(landmarks.T)))
