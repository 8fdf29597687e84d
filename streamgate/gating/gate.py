"""Gate live frames against a reference."""

import math

import numpy as np

from streamgate.data import Result
from streamgate.gating.locator import Locator
from streamgate.gating.matches import Matches
from streamgate.gating.reference import Reference
from streamgate.status import Status


class Gate:
    def __init__(self, reference: Reference, latency: float = 0.0) -> None:
        self.reference = reference
        self._locators = {name: Locator(view) for name, view in reference.views.items()}

    def process(self, view: str, pixels: np.ndarray, time: float, age: float = 0.0) -> Result:
        reference = self.reference
        valid_for = 2.5 * float(reference.views[view].calibration["interval"])
        if pixels.shape != reference.views[view].clip.frames.shape[1:]:
            return Result(view, time, age, Status.SHAPE_CHANGED, False, valid_for, reference.id)
        x, y, _, _ = self._locators[view].locate(pixels, float(time))
        if math.isnan(x):
            return Result(view, time, age, Status.NOT_FINITE, False, valid_for, reference.id)
        matches = Matches(reference.catalogues, view, x, y)
        is_open = -0.2 <= x <= 0.3
        return Result(
            view,
            time,
            age,
            Status.OK,
            is_open,
            valid_for,
            reference.id,
            x,
            (x, y),
            matches,
            None,
            x,
        )
