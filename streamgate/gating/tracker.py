"""Follow the breathing of one view, or of several together, and check that it is ordinary."""

import math

import numpy as np

from streamgate.data import Result
from streamgate.gating.tracking import follow, start_track
from streamgate.status import Fault, Status

COUGH_SECONDS = 1.0  # for which the gate stays shut after the last jolt
SUNK_SECONDS = 5.0  # below the window without a breath, after which that counts as drift


class Tracker:
    def __init__(self, times: np.ndarray, amplitudes: np.ndarray) -> None:
        self._track = start_track(times, amplitudes)
        self._jolt_time = self._sunk_time = math.nan
        # Of the latest sample:
        self.jolted = self.coughing = False
        self.steady = False  # the forecast has enough of the past to go on
        self.in_step = False  # the phase counts from an end-inhale that was seen

    @property
    def interval(self) -> float:
        return float(self._track["interval"][0])

    def rescale(self) -> None:
        """The next amplitude comes from a new reference: a step in it is no motion."""
        self._track["rescaled"] = True

    def follow(
        self,
        result: Result,
        amplitude: float,
        time: float,
        horizon: float,
        trusted: bool,
        edges: tuple[float, float],
    ) -> Fault | None:
        """Fill in the forecast, phase, rate and direction. End-exhale belongs within `edges`."""
        (
            result.predicted,
            result.phase,
            period,
            result.direction,
            self.jolted,
            self.steady,
            self.in_step,
            below,
            above,
        ) = follow(self._track, time, amplitude, horizon, trusted)
        result.rate = 60 / period
        if self.jolted:
            self._jolt_time = time
        self.coughing = 0 <= time - self._jolt_time < COUGH_SECONDS
        if self.coughing:
            return Status.COUGH, "a cough or another sudden motion"

        low, high = edges
        if amplitude >= low:
            self._sunk_time = math.nan
        elif trusted and not self._sunk_time <= time:
            self._sunk_time = time
        elif time - self._sunk_time > SUNK_SECONDS:
            below = amplitude
        if below < low:
            return Status.DRIFT, f"end-exhale has sunk to {below:.2f}, below {low:g}: retrain"
        if above > high:
            return Status.DRIFT, f"end-exhale has risen to {above:.2f}, above {high:g}: retrain"
        return None
