"""Raise the alarm when end-exhale has left its window for good. Nothing is ever re-centred."""

import math

import numpy as np

from streamgate.status import Fault, Status

SUNK_PERIODS = 1.7  # for which exhales must keep going below the window: three in a row
CLEAR_PERIODS = 1.6  # without such an exhale, after which the run of them has ended
LEAST_SINKING = 0.15  # below the deep exhales of training, which may be near the window's edge
RISEN_BREATHS = 5  # in a row that stay above the window


class Drift:
    def __init__(self, training: np.ndarray) -> None:
        self._floor = float(np.sort(training)[len(training) // 20]) - LEAST_SINKING
        self.alarm: Fault | None = None
        self._first = self._last = math.nan  # times at which a run of deep exhales began and ended
        self._breaths_when_low = math.inf

    def check(
        self,
        time: float,
        amplitude: float,
        too_deep: bool,
        period: float,
        breaths: int,
        edges: tuple[float, float],
    ) -> None:
        """End-exhale belongs within `edges`.

        `too_deep` is for a frame beyond the reference, whose amplitude falls short.
        """
        low, high = edges
        in_run = 0 <= time - self._last < CLEAR_PERIODS * period
        if (amplitude < low and amplitude < self._floor) or (too_deep and amplitude < high):
            self._first, self._last, in_run = self._first if in_run else time, time, True
        if amplitude <= high or breaths < self._breaths_when_low:
            self._breaths_when_low = breaths

        self.alarm = None
        if in_run and self._last - self._first > SUNK_PERIODS * period:
            self.alarm = Status.DRIFT, f"end-exhale has drifted below {low:g}: retrain"
        elif breaths - self._breaths_when_low >= RISEN_BREATHS:
            self.alarm = Status.DRIFT, f"end-exhale has drifted above {high:g}: retrain"
