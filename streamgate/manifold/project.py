"""The live path: one frame's cells to its place in the embedding, and a place to its matches."""

from typing import Any

import numpy as np

from streamgate.manifold.features import extract, normalise
from streamgate.manifold.jit import kernel
from streamgate.manifold.lle import barycentre, nearest

LAG = 0.35  # seconds; time constant of the delayed copy of the amplitude
ENTRY = np.dtype([("x", "f8"), ("y", "f8"), ("frame", "i8"), ("seq", "i8"), ("time", "f8")])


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
) -> tuple[float, float]:
    """Out-of-sample LLE: (amplitude, second coordinate).

    Fills `image`, `near` and `weights`. The coordinate is NaN where a cell is not finite.
    """
    if not np.isfinite(normalise(cells, image)):
        return np.nan, np.nan
    point = np.empty(len(axes), np.float32)
    extract(image, mean, axes, point)
    nearest(point, landmarks, np.int64(0), np.int64(0), near)
    barycentre(point, landmarks, near, weights)
    amplitude = second = 0.0
    for i in range(len(near)):
        amplitude += weights[i] * coordinates[near[i], 0]
        second += weights[i] * coordinates[near[i], 1]
    return amplitude, second + lead_weight * follow(memory, amplitude, time)


@kernel
def closest(table: Any, x: float, y: float, good: float) -> tuple[Any, Any, Any]:
    """The three nearest entries, best first, as (index, seq, time, distance, distance <= good).

    `table` holds ENTRY records sorted by x, so the search stays near `x`.
    """
    first = second = third = (0, np.inf)
    above = np.searchsorted(table.x, x)
    for start, stop, step in ((above, len(table), 1), (above - 1, -1, -1)):
        for i in range(start, stop, step):
            along = (table[i].x - x) ** 2
            if along >= third[1]:
                break
            found = i, along + (table[i].y - y) ** 2
            if found[1] < first[1]:
                first, second, third = found, first, second
            elif found[1] < second[1]:
                second, third = found, second
            elif found[1] < third[1]:
                third = found

    def match(found: tuple[int, float]) -> Any:
        entry, distance = table[found[0]], np.sqrt(found[1])
        return entry.frame, entry.seq, entry.time, distance, distance <= good

    return match(first), match(second), match(third)
