"""The live path: one frame's cells to its place in the embedding, and a place to its matches."""

import numpy as np

from streamgate.manifold.features import extract, normalise
from streamgate.manifold.jit import kernel
from streamgate.manifold.lle import barycentre, nearest

LAG = 0.35  # seconds; time constant of the delayed copy of the amplitude


@kernel
def follow(memory: np.ndarray, amplitude: float, time: float) -> float:
    """How far the amplitude leads a delayed copy of itself: positive while inhaling.

    `memory` is (time, amplitude, lead). The step is exact for a signal that is linear between
    frames, so any frame rate gives the same answer, and a gap forgets the past.
    """
    steps = (time - memory[0]) / LAG
    lead = memory[2] if steps == 0 else 0.0
    if steps > 0:
        lead = memory[2] * np.exp(-steps) - (amplitude - memory[1]) * np.expm1(-steps) / steps
    memory[0], memory[1], memory[2] = time, amplitude, lead
    return lead


def leads(amplitude: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`follow` over a whole trace."""
    memory = np.array([np.nan, 0, 0])
    samples = zip(amplitude.tolist(), times.tolist(), strict=True)
    return np.array([follow(memory, *sample) for sample in samples])


@kernel
def project(
    cells: np.ndarray,
    mean: np.ndarray,
    axes: np.ndarray,
    landmarks: np.ndarray,
    coordinates: np.ndarray,
    lead_weight: float,
    time: float,
    memory: np.ndarray,
    image: np.ndarray,
    near: np.ndarray,
    weights: np.ndarray,
) -> tuple[float, float, float, float]:
    """Out-of-sample LLE: (amplitude, second coordinate, brightness, distance to a landmark).

    Fills `image`, `near` and `weights`. The coordinate is NaN where a cell is not finite.
    """
    brightness = normalise(cells, image)
    if not np.isfinite(brightness):
        return np.nan, np.nan, np.nan, np.nan
    point = np.empty(len(axes), np.float32)
    extract(image, mean, axes, point)
    distance = nearest(point, landmarks, np.int64(0), np.int64(0), near)
    barycentre(point, landmarks, near, weights)
    amplitude = second = 0.0
    for i in range(len(near)):
        amplitude += weights[i] * coordinates[near[i], 0]
        second += weights[i] * coordinates[near[i], 1]
    return amplitude, second + lead_weight * follow(memory, amplitude, time), brightness, distance


@kernel
def closest(table: np.ndarray, x: float, y: float) -> tuple[tuple[int, float], ...]:
    """(index, distance) of the three nearest columns of `table`, best first.

    `table` has the rows (x, y, index) and is sorted by x, so the search stays near `x`.
    """
    first = second = third = (0, np.inf)
    above = np.searchsorted(table[0], x)
    for start, stop, step in ((above, table.shape[1], 1), (above - 1, -1, -1)):
        for i in range(start, stop, step):
            if abs(table[0, i] - x) >= third[1]:
                break
            found = int(table[2, i]), np.sqrt((table[0, i] - x) ** 2 + (table[1, i] - y) ** 2)
            if found[1] < first[1]:
                first, second, third = found, first, second
            elif found[1] < second[1]:
                second, third = found, second
            elif found[1] < third[1]:
                third = found
    return first, second, third
