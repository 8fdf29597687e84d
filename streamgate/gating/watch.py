"""Everything that is done to a frame of one view before the rule and the vote."""

import math
from typing import Any

import numpy as np

from streamgate.data import Result
from streamgate.gating.diagnosis import TOO_DEEP
from streamgate.gating.image_check import ImageCheck
from streamgate.gating.locator import Locator
from streamgate.gating.matches import Matches
from streamgate.gating.reference import UNKNOWN, Reference
from streamgate.gating.time_check import TimeCheck
from streamgate.gating.tracker import Tracker
from streamgate.manifold.timing import frame_interval
from streamgate.status import Fault, Status

# How far beyond the training window's amplitudes the projection is believed.
REACH_BELOW, REACH_ABOVE = 0.5, 1.5
_FOREIGN = Status.BLANK, Status.NOISE, Status.UNFAMILIAR


class Watch:
    def __init__(self, reference: Reference, name: str) -> None:
        self.name, self.view = name, reference.views[name]
        self.clock = TimeCheck(frame_interval(self.view.clip.times))
        self.tracker = Tracker(*self.view.calibration["trace"])
        self._load()
        self.swap(reference)

    def swap(self, reference: Reference) -> None:
        self._catalogues, view = reference.catalogues, reference.views[self.name]
        if view is not self.view:
            self.view, earlier = view, self.image
            self._load()
            self.image.carry_on_from(earlier)
            self.tracker.rescale(view.amplitude)

    def _load(self) -> None:
        view = self.view
        self._shape = tuple(view.clip.frames.shape[1:])
        self._locator = Locator(view)
        self.image = ImageCheck(view, self._locator)
        self._lowest = float(view.amplitude.min()) - REACH_BELOW
        self._highest = float(view.amplitude.max()) + REACH_ABOVE
        self.blind: Fault | None = None  # why the view has no vote
        if view.polarity == UNKNOWN:
            self.blind = (
                Status.POLARITY_UNKNOWN,
                "inhaling cannot be told from exhaling: set `inhale`, the direction in which "
                "tissue moves on inhalation, and train again",
            )

    def place(self, result: Result, pixels: Any, time: float) -> Fault | None:
        """Fill in the amplitude, coordinate and matches, unless the pixels cannot be projected."""
        if type(pixels) is not np.ndarray:
            try:
                pixels = np.asarray(pixels)
            except (TypeError, ValueError):
                return Status.MALFORMED, "the pixels are not an array"
        if pixels.dtype.kind not in "uifb":
            return Status.MALFORMED, f"pixels must be real numbers, not {pixels.dtype}"
        if pixels.shape != self._shape:
            return (
                Status.SHAPE_CHANGED,
                f"the frame is {pixels.shape}, but training had {self._shape}",
            )
        x, y = self._locator.locate(pixels, time)
        if not math.isfinite(x):
            return Status.NOT_FINITE, "the pixels hold NaN or infinity"
        result.amplitude = result.predicted = x
        result.coordinate = x, y
        result.matches = Matches(self._catalogues, self.name, x, y)
        if self.view.millimetres is not None:
            result.displacement = x * self.view.millimetres
        fault = self.image.check(pixels, x, self.clock.step)
        if fault is None and not self._lowest <= x <= self._highest:
            return TOO_DEEP
        if fault and fault[0] in _FOREIGN:
            self._locator.forget()
        return fault
