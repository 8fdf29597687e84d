"""The typical levels of the breaths in a trace."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamgate.respiration.sampling import LONGEST_GAP
from streamgate.respiration.turns import RANGE, turning_points

HELD = 3.0  # times the usual length of a half-breath, beyond which the breath was held
ORDINARY = 15, 85  # percentiles of the breaths' levels, beyond which lie coughs, sighs and holds
# Spreads of an irregular breather, in breaths, for a trace too short to show its own.
IRREGULAR_EXHALE, IRREGULAR_DEPTH = 0.1, 0.3
ONSET = 0.1  # share of its depth at which a breath starts; the lowest point of a rest is only noise


class Breaths(NamedTuple):
    exhale: float  # the typical level at end-exhale
    inhale: float
    exhale_spread: float  # from breath to breath, as a share of the typical depth
    depth_spread: float
    number: float

    @property
    def depth(self) -> float:
        return self.inhale - self.exhale


def _middle(values: np.ndarray) -> float:
    """A mean that one cough, sigh or breath-hold cannot pull far."""
    return float(np.clip(values, *np.percentile(values, ORDINARY)).mean())


def not_held(trace: np.ndarray) -> np.ndarray:
    """(T,) False in a held breath: a half-breath far longer than the others."""
    troughs, peaks = turning_points(trace)
    lengths = np.diff([0, *sorted(troughs + peaks), len(trace)])
    return np.repeat(lengths <= HELD * np.median(lengths), lengths)


def each_breath(
    times: np.ndarray, trace: np.ndarray
) -> Iterator[tuple[float, float, float, float]]:
    """(start, period, depth, the end-exhale level before it) of each whole breath without a gap."""
    troughs, peaks = turning_points(trace) if len(trace) else ([], [])
    peaks = [peak for peak in peaks if troughs and peak > troughs[0]]
    rises = []
    for trough, peak in zip(troughs, peaks, strict=False):
        low, depth = float(trace[trough]), float(trace[peak] - trace[trough])
        last = trough + np.flatnonzero(trace[trough:peak] <= low + ONSET * depth)[-1]
        around = slice(last, last + 2)
        start = float(np.interp(low + ONSET * depth, trace[around], times[around]))
        rises.append((start, depth, low, trough, peak + 2))
    for (start, depth, low, first, _), (following, *_, stop) in pairwise(rises):
        if np.diff(times[first:stop]).max() <= LONGEST_GAP:
            yield start, following - start, depth, low


def summarise(trace: np.ndarray) -> Breaths:
    troughs, peaks = (trace[turns] for turns in turning_points(trace))
    # In speech the breath also turns halfway, which is no end-exhale or end-inhale.
    middle = np.median(trace[not_held(trace)])
    troughs, peaks = troughs[troughs < middle], peaks[peaks > middle]
    count = (len(troughs) + len(peaks)) / 2
    if min(len(troughs), len(peaks)) < 2:
        low, high = np.percentile(trace, RANGE).tolist()
        return Breaths(low, high, IRREGULAR_EXHALE, IRREGULAR_DEPTH, count)
    low, high = _middle(troughs), _middle(peaks)
    exhale, inhale = (float(levels.std(ddof=1)) / (high - low) for levels in (troughs, peaks))
    return Breaths(low, high, exhale, inhale, count)
