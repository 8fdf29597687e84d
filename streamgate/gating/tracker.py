"""Follow the breathing of one view, or of several together, and check that it is ordinary."""

import math
from typing import Any

import numpy as np

from streamgate.gating.diagnosis import STRAINED, TOO_DEEP
from streamgate.gating.drift import Drift
from streamgate.gating.tracking import follow, start_track
from streamgate.status import Fault, Status

COUGH_SECONDS = 1.0  # for which the gate stays shut after the last jolt
_COUGH = Status.COUGH, "a cough or another sudden motion"


class Tracker:
    def __init__(self, times: np.ndarray, amplitudes: np.ndarray) -> None:
        self._track = start_track(times, amplitudes)
        self._jolt_time = math.nan
        self._drift = Drift(amplitudes)
        # Of the latest sample:
        self.fault: Fault | None = None
        self.jolted = False
        self.coughing = False  # a cough has shown in trusted images
        self.steady = False  # the forecast has enough of the past to go on
        self.in_step = False  # the phase counts from an end-inhale that was seen

    @property
    def interval(self) -> float:
        return float(self._track["interval"][0])

    def rescale(self, amplitudes: np.ndarray) -> None:
        """A new reference, trained on `amplitudes`, takes over: the next step is no motion."""
        self._track["rescaled"] = True
        self._drift = Drift(amplitudes)

    def follow(
        self,
        result: Any,
        time: float,
        horizon: float,
        trusted: bool,
        image_fault: Fault | None,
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
            too_deep = image_fault is TOO_DEEP
            self._drift.check(time, result.amplitude, too_deep, period, breaths, edges)
        elif self.jolted:  # the first image of a cough may itself be distrusted
            self.jolted = image_fault is not None and image_fault[0] in STRAINED
        if self.jolted:
            self._jolt_time = time
        shaken = 0 <= time - self._jolt_time < COUGH_SECONDS
        self.coughing = shaken and (trusted or self.coughing)
        self.fault = _COUGH if shaken else self._drift.alarm
