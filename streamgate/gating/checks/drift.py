"""Has end-exhale left its window for good? Only a recentre moves the zero."""

import math

import numpy as np

from streamgate.data import Fault, Status

SUNK_PERIODS = 1.7  # for which exhales must keep going below the window: three in a row
CLEAR_PERIODS = 1.6  # without such an exhale, after which the run of them has ended
DEEP_EXHALE = 20  # the lowest one in so many training frames are its deep exhales
LEAST_SINKING = 0.15  # breaths below those, which may be near the window's edge
RISEN_BREATHS = 5  # in a row that stay above the window
REMEDY = "reposition the patient, or recentre"


class DriftCheck:
    def __init__(self, training: np.ndarray, exhale: float) -> None:
        """`exhale` is that of the training trace, which after a retrain may have drifted."""
        self._floor = (
            float(np.sort(training)[len(training) // DEEP_EXHALE]) - exhale - LEAST_SINKING
        )
        self._ever_inside = False
        self.fault: Fault | None = None
        self._first = self._last = math.nan  # times at which a run of deep exhales began and ended
        self._breaths_when_low = math.inf

    def update(
        self,
        time: float,
        amplitude: float,
        image_fault: Fault | None,
        period: float,
        breaths: int,
        exhale: float,
        edges: tuple[float, float],
    ) -> None:
        """End-exhale belongs within `edges`. `period` is in seconds, and `breaths` counts them."""
        # The amplitude of a frame beyond the reference falls short of its true depth.
        too_deep = image_fault is not None and image_fault.status == Status.OUT_OF_RANGE
        low, high = edges
        in_run = 0 <= time - self._last < CLEAR_PERIODS * period
        if (amplitude < low and amplitude < self._floor) or (too_deep and amplitude < high):
            self._first, self._last, in_run = self._first if in_run else time, time, True
        if amplitude <= high or breaths < self._breaths_when_low:
            self._breaths_when_low = breaths

        self.fault = None
        self._ever_inside = self._ever_inside or low <= exhale <= high
        sunk = in_run and self._last - self._first > SUNK_PERIODS * period
        if sunk or (exhale < low and not self._ever_inside):
            self.fault = Fault(Status.DRIFT, f"end-exhale has drifted below {low:g}: {REMEDY}")
        elif breaths - self._breaths_when_low >= RISEN_BREATHS or not self._ever_inside:
            self.fault = Fault(Status.DRIFT, f"end-exhale has drifted above {high:g}: {REMEDY}")
