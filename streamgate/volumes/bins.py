"""Breathing bins: where each lies in the breath, and which frames of a trace fall into it."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from streamgate.data import InputError
from streamgate.respiration.turns import turning_points

USUAL_BINS, MAX_BINS = 8, 100
USUAL_KEEP = 90.0  # percent of the time that the bins span: from the 5th percentile to the 95th
NO_BIN = -1
SLOPE_SECONDS = 0.25  # before and after a frame, over which its direction is judged

Span = tuple[float, float]  # the amplitudes of the lowest bin and of the highest


def check_bins(count: Any, by: str, keep: Any) -> None:
    if by not in ("amplitude", "phase"):
        raise InputError(f"bins are by 'amplitude' or by 'phase', not {by!r:.60}")
    if not (isinstance(count, Integral) and 2 <= int(count) <= MAX_BINS):
        raise InputError(f"the number of bins is from 2 to {MAX_BINS}, not {count!r:.60}")
    if by == "amplitude" and int(count) % 2:
        raise InputError(f"amplitude bins, up and down again, are an even number, not {count}")
    if not (isinstance(keep, Real) and 50 <= float(keep) <= 100):
        raise InputError(f"keep is a percentage from 50 to 100, not {keep!r:.60}")


def span_of(amplitudes: Iterable[np.ndarray], keep: float = USUAL_KEEP) -> Span:
    """The middle `keep` percent of these traces together."""
    low, high = np.percentile(np.concatenate([*amplitudes]), [50 - keep / 2, 50 + keep / 2])
    return float(low), float(high)


def amplitude_steps(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's height in the span, from 0 up to 1 and down again, and its direction."""
    along = 2 * np.arange(count) / count
    return 1 - abs(1 - along), (np.sign(1 - along) * (along > 0)).astype(int)


def inhaling(amplitude: np.ndarray, times: np.ndarray) -> np.ndarray:
    before, after = (
        np.interp(times + t, times, amplitude) for t in (-SLOPE_SECONDS, SLOPE_SECONDS)
    )
    return after > before


def amplitude_bins(amplitude: np.ndarray, times: np.ndarray, count: int, span: Span) -> np.ndarray:
    """Each frame's nearest bin, or NO_BIN where it lies over half a step outside the span."""
    step = np.rint((amplitude - span[0]) / (span[1] - span[0]) * (count // 2)).astype(int)
    inside = (step >= 0) & (step <= count // 2)
    return np.where(inside, np.where(inhaling(amplitude, times), step, -step) % count, NO_BIN)


def phases(amplitude: np.ndarray, times: np.ndarray) -> np.ndarray:
    """In [0, 1), evenly in time from one end-inhale to the next. NaN where that is unknown."""
    peaks = times[turning_points(amplitude)[1]]
    if len(peaks) < 2:
        return np.full(len(times), np.nan)
    period = np.median(np.diff(peaks))  # which the unfinished breaths at each end are given
    peaks = np.r_[peaks[0] - period, peaks, peaks[-1] + period]
    return np.interp(times, peaks, np.arange(len(peaks)), np.nan, np.nan) % 1


def phase_bins(amplitude: np.ndarray, times: np.ndarray, count: int) -> np.ndarray:
    """Each frame's nearest bin, of which the first is at end-inhale, or NO_BIN."""
    return np.nan_to_num(np.rint(phases(amplitude, times) * count) % count, nan=NO_BIN).astype(int)
