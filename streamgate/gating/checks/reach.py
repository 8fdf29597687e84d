"""Is the amplitude near enough to those of training for the projection to be believed?"""

import numpy as np

from streamgate.data import Fault, Status
from streamgate.reference.view import View

# Typical breaths beyond the training window's amplitudes. People inhale far deeper than they
# usually do, but cannot exhale much further.
REACH_BELOW, REACH_ABOVE = 0.5, 1.5
ABOVE = Fault(
    Status.OUT_OF_RANGE, "deeper than the reference can follow, or moved along the breathing"
)
BELOW = Fault(
    Status.OUT_OF_RANGE,
    "further below the trained exhale than the reference can follow: if it lasts, retrain",
)


class ReachCheck:
    def __init__(self, view: View) -> None:
        learned = np.r_[view.amplitude[slice(*view.steady)], view.embedded.carried[:, 0]]
        self._lowest = float(learned.min()) - REACH_BELOW
        self._highest = float(learned.max()) + REACH_ABOVE

    def check(self, amplitude: float) -> Fault | None:
        if self._lowest <= amplitude <= self._highest:
            return None
        return BELOW if amplitude < self._lowest else ABOVE
