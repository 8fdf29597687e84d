"""Follow the breathing of one view, or of several together, and check that it is ordinary."""

import math
from typing import Any

import numpy as np

from streamgate.gating.drift import Drift
from streamgate.gating.tracking import follow, start_track
from streamgate.status import Fault, Status

COUGH_SECONDS = 1.0  # for which the gate stays shut after the last jolt
_COUGH = Status.COUGH, "a cough or another sudden motion"


class Tracker:
    def __init__(self, times: np.ndarray, amplitudes: np.ndarray) -> None:
        self._track = start_track(times, amplitudes)
        self._jolt_time = math.nan
        self._drift = Drift()
        # Of the latest sample:
        self.fault: Fault | None = None
        self.jolted = self.coughing = False
        self.steady = False  # the forecast has enough of the past to go on
        self.in_step = False  # the phase counts from an end-inhale that was seen

    @property
    def interval(self) -> float:
        return float(self._track["interval"][0])

    def rescale(self) -> None:
        """The next amplitude comes from a new reference: a step in it is no motion."""
        self._track["rescaled"] = True
        self._drift = Drift()

    def follow(
        self,
        result: Any,
        time: float,
        horizon: float,
        trusted: bool,
        too_deep: bool,
        edges: tuple[float, float],
    ) -> None:
        """Fill in a Result's forecast, phase, rate and direction, from its amplitude."""
        (
            result.predicted,
            result.phase,
            period,
            result.direction,
            self.jolted,
            self.steady,
            self.in_step,
            breaths,
        ) = follow(self._track, time, result.amplitude, horizon, trusted)
        result.rate = 60 / period
        if trusted:
            self._drift.check(time, result.amplitude, too_deep, period, breaths, edges)
        if self.jolted:
            self._jolt_time = time
        self.coughing = 0 <= time - self._jolt_time < COUGH_SECONDS
        self.fault = _COUGH if self.coughing else self._drift.alarm
