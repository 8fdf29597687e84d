"""Compare the breathing found in the images with a belt or navigator."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from streamgate.data import Clip, InputError
from streamgate.files.belts.read import read_samples
from streamgate.files.belts.samples import Zero
from streamgate.files.damage import blaming
from streamgate.files.series import DAY, log
from streamgate.respiration.sampling import LONGEST_GAP, bridged, frame_interval

GRID = 0.005  # seconds between the samples of a smoothed trace
LEAST_FRAMES = 10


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
        if start is None and self.has_own_zero(first):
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

    def has_own_zero(self, first: float) -> bool:
        """Whether its times say nothing about a scan whose first frame is at `first`."""
        from_zero = self.times[-1] < first and abs(self.times[0] - self.lead_in) < 1
        return self.zero == Zero.OWN or (self.zero == Zero.UNSTATED and from_zero)

    def at(self, times: np.ndarray) -> np.ndarray:
        """The signal at these times, NaN where the belt was not recording."""
        return bridged(times, self.times, self.values)

    def smoothed(
        self, first: float, last: float, over: float
    ) -> Callable[[np.ndarray], np.ndarray]:
        """As `at`, between these times, and blurred `over` so many seconds."""
        from streamgate.respiration.filters import smoothed  # --help need not wait for SciPy

        start, stop = max(first, self.times[0]), min(last, self.times[-1])
        grid = start + GRID * np.arange(max((stop - start) // GRID, 0) + 1)
        values = smoothed(self.at(grid), GRID, over)
        return lambda times: np.interp(times, grid, values, left=np.nan, right=np.nan)


def _averaged(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In order of time, with the mean of rows that share one."""
    if (times[1:] > times[:-1]).all():
        return times, values
    times, place = np.unique(times, return_inverse=True)
    return times, np.bincount(place, values) / np.bincount(place)
