"""Which way up a trace is, by the shape that free breathing has."""

from itertools import pairwise

import numpy as np

from streamgate.respiration.breaths import not_held, summarise
from streamgate.respiration.turns import turning_points

# How much each cue differs between people, and the most of it that counts.
DWELL_SPREAD = 0.03  # of a half-breath's mean level, as a share of its depth
HASTE_SPREAD, MOST_HASTE = 0.15, 0.25  # log of the time breathing out over that breathing in
STEADINESS_SPREAD, MOST_STEADINESS = 1.2, 1.5  # log of the spread at inhale over that at exhale
LEVEL_NOISE = 0.01  # of a breath's depth; a smaller spread of levels is not measured
ENOUGH = 6  # half-breaths, below which the evidence counts in part
CLEAR = 2.5  # evidence that fewer than 1 in 100 even breathers give by chance


def upright(trace: np.ndarray, times: np.ndarray) -> float:
    """Evidence that the trace rises on inhalation; negative where it seems to fall.

    People rest longer at exhale, breathe in faster than out, and return to a steadier level at
    exhale. Each cue is counted in units of its spread, and is taken breath by breath, with held
    breaths left out.
    """
    troughs, peaks = turning_points(trace)
    free = not_held(trace)
    dwell: list[float] = []
    rising: list[float] = []
    falling: list[float] = []
    for start, stop in pairwise(sorted(troughs + peaks)):
        part, when = trace[start : stop + 1], times[start : stop + 1]
        level = (part - part.min()) / np.ptp(part)
        if free[start] and (under_way := np.trapezoid(level * (1 - level), when)) > 0:
            dwell.append(0.5 - np.trapezoid(level, when) / np.ptp(when))
            (rising if part[-1] > part[0] else falling).append(under_way)
    if not (rising and falling):
        return 0.0
    breaths = summarise(trace)
    haste = np.log(np.median(falling) / np.median(rising))
    steadiness = np.log(
        (breaths.depth_spread + LEVEL_NOISE) / (breaths.exhale_spread + LEVEL_NOISE)
    )
    cues = (
        np.median(dwell) / DWELL_SPREAD
        + haste.clip(-MOST_HASTE, MOST_HASTE) / HASTE_SPREAD
        + steadiness.clip(-MOST_STEADINESS, MOST_STEADINESS) / STEADINESS_SPREAD
    )
    return float(cues * min(len(dwell) / ENOUGH, 1))
