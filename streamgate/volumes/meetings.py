"""Where compounded views overlap, their images say which of their amplitudes are one state."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from streamgate.volumes.cycle import Cycle
from streamgate.volumes.warping import Readings

PARTNERS = 3  # for each view: those that overlap it most
FEWEST, MOST = 300, 8000  # voxels of an overlap that are compared
LEVELS = 15, 85  # percentiles of a view's amplitude at which it is compared
SEARCH = 0.6  # in breaths, on each side of where the embedding has the other view
LIKENESS = 0.6  # least correlation of two images that show the same tissue


class Meeting(NamedTuple):
    """View `a` at amplitude `x` looks most like view `b` at amplitude `y`."""

    a: str
    x: float
    b: str
    y: float


def meetings(cycles: Mapping[str, Cycle], readings: Mapping[str, Readings]) -> Iterator[Meeting]:
    for a, ours in readings.items():
        some = np.arange(0, len(ours.targets), len(ours.targets) // (4 * MOST) + 1)
        shared = {b: _shared(ours.targets[some], r.targets) for b, r in readings.items() if b != a}
        for b in sorted(shared, key=lambda b: -shared[b].shape[1])[:PARTNERS]:
            here, there = shared[b][:, :: shared[b].shape[1] // MOST + 1]
            if len(here) >= FEWEST:
                pair = (cycles[a], _part(ours, some[here])), (cycles[b], _part(readings[b], there))
                yield from (Meeting(a, x, b, y) for x, y in _alike(*pair))


def _shared(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(2, n) where two rising arrays hold the same values."""
    there = np.searchsorted(theirs, ours)
    here = np.flatnonzero(there < len(theirs))
    here = here[theirs[there[here]] == ours[here]]
    return np.array([here, there[here]])


def _part(readings: Readings, some: np.ndarray) -> Readings:
    places, motion = (each.take(some, axis=-1) for each in readings[:2])
    return Readings(places, motion, np.ones(len(some), "f4"), np.arange(len(some), dtype="u4"))


def _image(cycle: Cycle, readings: Readings, amplitude: float) -> np.ndarray:
    """With a mean of 0 and a length of 1, as probes differ in gain."""
    values = np.zeros(len(readings.targets), np.float32)
    cycle.add(np.array([amplitude, cycle.pose.centre[1]]), readings, values)
    values -= values.mean()
    return values / (np.linalg.norm(values) or 1)


def _alike(
    ours: tuple[Cycle, Readings], theirs: tuple[Cycle, Readings]
) -> Iterator[tuple[float, float]]:
    for x in np.percentile(ours[0].states[:, 0], LEVELS).tolist():
        best = minimize_scalar(
            lambda y, image: -image @ _image(*theirs, y),
            args=(_image(*ours, x),),
            bounds=(x - SEARCH, x + SEARCH),
            options={"xatol": 0.003},
        )
        if -best.fun >= LIKENESS and abs(best.x - x) < 0.95 * SEARCH:
            yield x, float(best.x)
