"""The breaths in a trace: their typical levels, and which way up they are."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from streamgate.respiration.turns import RANGE, turning_points

ORDINARY = 15, 85  # percentiles of the breaths' levels, beyond which lie coughs, sighs and holds
# Spreads of an irregular breather, in breaths, for a trace too short to show its own.
IRREGULAR_EXHALE, IRREGULAR_DEPTH = 0.1, 0.3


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


def summarise(trace: np.ndarray) -> Breaths:
    troughs, peaks = (trace[turns] for turns in turning_points(trace))
    # In speech the breath also turns halfway, which is no end-exhale or end-inhale.
    middle = np.median(trace)
    troughs, peaks = troughs[troughs < middle], peaks[peaks > middle]
    count = (len(troughs) + len(peaks)) / 2
    if min(len(troughs), len(peaks)) < 2:
        low, high = np.percentile(trace, RANGE).tolist()
        return Breaths(low, high, IRREGULAR_EXHALE, IRREGULAR_DEPTH, count)
    low, high = _middle(troughs), _middle(peaks)
    exhale, inhale = (float(levels.std(ddof=1)) / (high - low) for levels in (troughs, peaks))
    return Breaths(low, high, exhale, inhale, count)


def upright(trace: np.ndarray, times: np.ndarray) -> float:
    """Evidence that the trace rises on inhalation; negative where it seems to fall.

    People rest longer at exhale, breathe in faster than out, and return to a steadier level at
    exhale. Each cue is counted in units of how much it differs between people, and is taken
    breath by breath, so that drift or one breath-hold cannot turn it.
    """
    troughs, peaks = turning_points(trace)
    dwell: list[float] = []
    rising: list[float] = []
    falling: list[float] = []
    for start, stop in pairwise(sorted(troughs + peaks)):
        part, when = trace[start : stop + 1], times[start : stop + 1]
        level = (part - part.min()) / np.ptp(part)
        if (under_way := np.trapezoid(level * (1 - level), when)) > 0:
            dwell.append(0.5 - np.trapezoid(level, when) / np.ptp(when))
            (rising if part[-1] > part[0] else falling).append(under_way)
    if not (rising and falling):
        return 0.0
    breaths = summarise(trace)
    haste = np.log(np.median(falling) / np.median(rising)).clip(-0.4, 0.4)
    steadiness = np.log((breaths.depth_spread + 0.01) / (breaths.exhale_spread + 0.01))
    cues = np.median(dwell) / 0.03 + haste / 0.15 + steadiness.clip(-1.5, 1.5) / 1.2
    return float(cues * min(len(dwell) / 6, 1))
