"""By how long the amplitude lags an independent trace, where that can be told."""

from typing import NamedTuple

import numpy as np

from streamgate.analysis.timing import shifts
from streamgate.analysis.timing.shifts import Fit, Signal
from streamgate.data import InputError
from streamgate.respiration.filters import correlation

LONGEST_DELAY = 1.0  # seconds either way; the gate forecasts no farther
REACH = 15.0  # seconds of shift either way that are compared: at least two slow breaths
MARGIN = REACH + 1  # seconds of the trace that are needed before and after the frames
LEAST_BLUR = 0.03  # seconds, of a trace: raw noise would fit best halfway between two samples
SHIFT_STEP = 0.05  # seconds; the fastest breath still takes twenty
SCANNED_FRAMES = 3000  # that are enough to find the shifts worth a closer look
RIVALS = 6  # of those shifts
LEAST_FRAMES, LEAST_SECONDS = 20, 15.0  # of overlap; less cannot be shifted by a whole breath
SHARED = 0.6  # of the frames, that have a trace at a shift: over half, so any two have some
AGREES = 0.8  # correlation, below which a third of the breathing is not in the trace
CLEARLY = 1.25  # times the best shift's squared error, which every other must exceed
SURE = 0.99  # that it does not exceed it by chance
RESOLUTION = 1e-4  # share of the variance, below which an error is only that of interpolation


class Delay(NamedTuple):
    seconds: float  # by which the images lag the trace
    uncertainty: float  # either way, 95 times in 100
    correlation: float  # with the delay taken out; negative if the trace falls on inhalation


class NoDelay(InputError):
    """The two signals give no delay. The text says why."""


def amplitude_delay(
    times: np.ndarray, amplitude: np.ndarray, trace: Signal, within: float | None = None
) -> Delay:
    """Shifts by whole breaths are compared too, unless the delay is known to be `within` seconds.

    Two regular breathers agree at some shift by chance. Only where one shift stands out from all
    others are these the same breaths, on the same clock. `times` are in order.
    """
    known = shifts.covered(times, trace, 0.0)
    times, amplitude = times[known], amplitude[known]
    if len(times) < LEAST_FRAMES or np.ptp(times) < LEAST_SECONDS:
        raise NoDelay(f"they overlap for under {LEAST_SECONDS:g} s or {LEAST_FRAMES} frames")
    pair = _Pair(times, amplitude, trace)
    found = {}
    for peak in pair.peaks(within or REACH):
        fit = pair.fit(peak)
        shift = fit.best_near(peak)
        found[shift] = fit.misfit(shift)
    if (agreement := np.sqrt(max(1 - min(found.values(), default=1), 0))) < AGREES:
        raise NoDelay(f"they do not agree: r is at most {agreement:.2f} at any delay")
    best, *others = sorted(found, key=found.__getitem__)
    if rivals := [other for other in others if not pair.beats(best, other)]:
        nearest = ", ".join(f"{s:+.2f}" for s in sorted(sorted([best, *rivals], key=abs)[:3]))
        raise NoDelay(
            f"it is ambiguous: the motion repeats, and {nearest} s fit about as well. Vary the "
            "breaths, or if the clocks are surely one, use `streamgate latency --within 1`"
        )
    if abs(best) > LONGEST_DELAY:
        raise NoDelay(f"they agree best {best:+.2f} s apart, so they are not on one clock")
    both = np.isfinite(shifted := trace(times - best))
    uncertainty = pair.fit(best).uncertainty(best)
    return Delay(best, uncertainty, correlation(amplitude[both], shifted[both]))


class _Pair(NamedTuple):
    times: np.ndarray
    amplitude: np.ndarray
    trace: Signal

    def peaks(self, reach: float) -> list[float]:
        """The shifts at which the two agree better than just beside them, in either sign."""
        step = len(self.times) // SCANNED_FRAMES + 1
        times, amplitude = self.times[::step], self.amplitude[::step]
        tried = np.arange(-(count := round(reach / SHIFT_STEP) + 1), count + 1) * SHIFT_STEP
        found = np.full(len(tried), np.nan)
        for i, shift in enumerate(tried):
            if (both := np.isfinite(values := self.trace(times - shift))).mean() > SHARED:
                found[i] = abs(correlation(amplitude[both], values[both]))
        tops = 1 + np.flatnonzero((found[1:-1] > found[:-2]) & (found[1:-1] >= found[2:]))
        return tried[tops[np.argsort(-found[tops])[:RIVALS]]].tolist()

    def fit(self, *near: float) -> Fit:
        """By a cubic of the trace, as neither a belt nor an image need be proportional to it."""
        used = shifts.covered(self.times, self.trace, *near)
        if used.sum() < shifts.LEAST_STRETCHES:
            raise NoDelay("the trace has too many gaps")
        times = self.times[used]
        (wanted,) = shifts.without_baseline(times, self.amplitude[None, used])

        def errors(shift: float) -> np.ndarray:
            values = self.trace(times - shift)
            z = (values - values.mean()) / (values.std() or 1)
            powers = shifts.without_baseline(times, np.array([z, z * z, z * z * z]))
            weights = np.linalg.lstsq(powers @ powers.T, powers @ wanted)[0]
            return (wanted - weights @ powers) / (wanted.std() or 1)

        return Fit(times, errors)

    def beats(self, best: float, other: float) -> bool:
        """Whether `other` fits clearly worse, and in most stretches of time."""
        fit = self.fit(best, other)
        ours, theirs = (
            shifts.stretch_sums(fit.times, fit.errors(shift) ** 2 + RESOLUTION)
            for shift in (best, other)
        )
        gains = np.log(theirs / ours)
        return bool(gains.mean() > max(np.log(CLEARLY), shifts.chance_of_mean(gains, SURE)))
