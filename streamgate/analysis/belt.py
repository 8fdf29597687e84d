"""Compare the breathing found in the images with a belt or navigator."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.files.belts.read import read_samples
from streamgate.files.belts.samples import Zero
from streamgate.files.damage import blaming
from streamgate.files.series import DAY, log
from streamgate.respiration.sampling import frame_interval

LONGEST_DELAY = 1.0  # seconds; beyond it, a delay looks like an inverted signal
DELAY_STEP = 0.005
LONGEST_GAP = 1.0  # seconds without a belt sample that are still bridged
LEAST_FRAMES = 10


class Agreement(NamedTuple):
    correlation: float  # with the times as they stand
    delay: float  # seconds by which the images lag the belt
    delayed_correlation: float  # with that delay taken out


@dataclass(frozen=True)
class Belt:
    times: np.ndarray
    values: np.ndarray
    zero: Zero = Zero.UNSTATED
    lead_in: float = 0.0  # seconds from the file's first row to its first valid one

    @classmethod
    def read(cls, path: Path, column: str | None = None) -> "Belt":
        """From a CSV, Siemens, Varian or BIDS file. `column` names one signal among several."""
        with blaming(path):
            rows = read_samples(path, column)
            known = np.isfinite(rows.times + rows.values)
            times, values = _averaged(rows.times[known], rows.values[known])
            if len(times) < LEAST_FRAMES or not np.ptp(values):
                raise InputError("its signal is too short or never changes")
            if (interval := frame_interval(times)) >= LONGEST_GAP:
                raise InputError(
                    f"its rows are {interval:g} s apart, too slow for breathing; if the times "
                    "are in milliseconds, head their column 'time_ms'"
                )
        if not known.all():
            log.warning("%s: skipped %d rows without a valid time or value", path, (~known).sum())
        return cls(times, values, rows.zero, times[0] - np.nanmin(rows.times))

    def aligned(self, clips: Collection[Clip], start: float | None = None) -> "Belt":
        """On the clock of these clips.

        `start` is how long after the first frame the belt's first row was taken.
        """
        first, last = min(c.times[0] for c in clips), max(c.times[-1] for c in clips)
        own_start, own_end = self.times[0] - self.lead_in, self.times[-1]
        from_zero = self.zero == Zero.UNSTATED and own_end < first and abs(own_start) < 1
        if start is None and (from_zero or self.zero == Zero.OWN):
            log.warning("the belt is taken to start at the first frame, for want of --belt-start")
            start = 0.0
        if start is not None:
            shifts = [first + start - own_start]
        else:
            by_zero = {Zero.FIRST_FRAME: [first], Zero.MIDNIGHT: [0, DAY, -DAY]}
            shifts = by_zero.get(self.zero, [0])
        for shift in shifts:
            if self.times[0] + shift < last and own_end + shift > first:
                return replace(self, times=self.times + shift, zero=Zero.UNSTATED)
        raise InputError(
            f"the belt runs from {own_start + shifts[0]:.1f} to {own_end + shifts[0]:.1f} s and "
            f"the scan from {first:.1f} to {last:.1f} s; line them up with --belt-start"
        )

    def at(self, times: np.ndarray) -> np.ndarray:
        """The signal at these times, NaN where the belt was not recording."""
        values = np.interp(times, self.times, self.values, left=np.nan, right=np.nan)
        after = np.searchsorted(self.times, times).clip(1, len(self.times) - 1)
        return np.where(self.times[after] - self.times[after - 1] > LONGEST_GAP, np.nan, values)

    def compare(self, times: np.ndarray, amplitude: np.ndarray) -> Agreement | None:
        """None where the two hardly overlap. A belt that falls on inhalation gives r below 0."""
        known = np.isfinite(amplitude + self.at(times))
        times, amplitude = times[known], amplitude[known]
        if len(times) < LEAST_FRAMES or not np.ptp(amplitude) * np.ptp(self.at(times)):
            return None
        amplitude = (amplitude - amplitude.mean()) / amplitude.std()

        def correlation(delay: float) -> float:
            signal = np.interp(times - delay, self.times, self.values)
            return float(amplitude @ signal / (len(signal) * signal.std() or np.inf))

        def best(around: float, reach: float, step: float) -> float:
            delays = np.arange(around - reach, around + reach + step / 2, step)
            return max(delays.tolist(), key=lambda delay: abs(correlation(delay)))

        coarse = 10 * DELAY_STEP
        delay = round(best(best(0, LONGEST_DELAY - coarse, coarse), coarse, DELAY_STEP), 3) + 0.0
        return Agreement(correlation(0), delay, correlation(delay))


def _averaged(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In order of time, with the mean of rows that share one."""
    if (times[1:] > times[:-1]).all():
        return times, values
    times, place = np.unique(times, return_inverse=True)
    return times, np.bincount(place, values) / np.bincount(place)
