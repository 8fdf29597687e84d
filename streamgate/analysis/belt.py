"""Compare the breathing found in the images with a belt or navigator."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.files.damage import blaming
from streamgate.files.series import log
from streamgate.files.tables.table import Table
from streamgate.files.tables.values import is_value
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

    @classmethod
    def read(cls, path: Path, column: str | None = None) -> "Belt":
        """From a CSV file of times and a signal. `column` names one signal among several."""
        with blaming(path):
            table = Table.read(path)
            if len(table.headings) < 2:
                raise InputError("it needs a column of times and a column of values")
            timed = table.time_column(unnamed_width=2)
            others = [
                i
                for i in range(len(table.headings))
                if i != timed
                and not table.counts(i)
                and any(map(is_value, table.column(i).values()))
            ]
            if len(signals := [i for i in others if column in (None, table.headings[i])]) != 1:
                raise InputError(
                    f"its columns of values are {[table.headings[i] for i in others]}; "
                    "choose one with --belt-column"
                )
            times, values = table.seconds(timed), table.numbers(signals[0])
            known = np.isfinite(times + values)
            times, place = np.unique(times[known], return_inverse=True)
            if len(times) < LEAST_FRAMES or not np.ptp(values[known]):
                raise InputError("its signal is too short or never changes")
            if (interval := frame_interval(times)) >= LONGEST_GAP:
                raise InputError(
                    f"its rows are {interval:g} s apart, too slow for breathing; if the times "
                    "are in milliseconds, head their column 'time_ms'"
                )
        if not known.all():
            log.warning("%s: skipped %d rows without a time or value", path, (~known).sum())
        return cls(times, np.bincount(place, values[known]) / np.bincount(place))

    def aligned(self, clips: Collection[Clip], start: float | None = None) -> "Belt":
        """On the clock of these clips.

        `start` is how long after the first frame the belt's first row was taken.
        """
        first, last = min(c.times[0] for c in clips), max(c.times[-1] for c in clips)
        if start is not None:
            belt = replace(self, times=self.times - self.times[0] + first + start)
        elif self.times[-1] < first and abs(self.times[0]) < 1:
            log.warning("the belt's times start at 0, so they count from the scan's first frame")
            belt = replace(self, times=self.times + first)
        else:
            belt = self
        if not (belt.times[0] < last and belt.times[-1] > first):
            raise InputError(
                f"the belt runs from {belt.times[0]:.1f} to {belt.times[-1]:.1f} s and the scan "
                f"from {first:.1f} to {last:.1f} s; line them up with --belt-start"
            )
        return belt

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
