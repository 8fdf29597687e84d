"""Does the image show the anatomy where the amplitude says that it is?"""

from functools import cache

import numpy as np

from streamgate.data import Fault, Status
from streamgate.gating.checks.diagnosis import diagnose
from streamgate.imaging import appearance
from streamgate.imaging.appearance import EXHALED, RESTING, compare, linger
from streamgate.reference.locator import Locator
from streamgate.reference.view import View

LIMIT = 1.9  # on the mismatch, as a multiple of its upper bound in left-out training frames
TIGHT_MARGIN = 0.4  # a tighter limit lies above that bound by this share of its lead on the median
STEP, STEP_SECONDS = 1.8, 8.0  # a leap by this factor over the recent peak meets the tighter limit
TIGHT_SECONDS = 2.0  # for which the tighter limit holds after a fault or a jolt
TOO_HIGH = 1.15  # place above which even a foreign image could pass, so a fault cannot end there
INHALED_LENIENCE = 0.3  # share of the tolerance for deep breaths that is left if they are gated
MOST_DOUBT = 0.4  # seconds; a small shift can dip under the limit for a few frames
AGEING_SECONDS, MOST_AGEING = 4.0, 2.0  # both limits follow slow change, up to this factor
ENOUGH_TRAINING = 15.0  # seconds; a shorter window has not shown how much breaths differ


@cache
def prepare() -> None:
    rows = np.ones((appearance.ROWS, 1), np.float32)
    compare(rows, rows[0].copy(), rows[0], 0.0, 1.0)


class AppearanceCheck:
    def __init__(self, view: View, locator: Locator) -> None:
        self._view, self._image, self._model = view, locator.image, view.calibration.appearance
        self._errors = np.zeros_like(self._image)  # each cell's mismatch
        self._low, high = view.calibration.span.tolist()
        self._range = high - self._low
        median, most, exhaled, self._mid_breath = view.calibration.mismatch.tolist()
        unseen = min(max(ENOUGH_TRAINING / float(np.ptp(view.clip.times)), 1), 4) ** 0.5
        self._limit = LIMIT * most * unseen
        self._tight_limits = [
            (b + TIGHT_MARGIN * max(b - median, 0.1)) * unseen for b in (exhaled, most)
        ]
        self._leap = max(STEP, most / median)
        self._ageing = 1.0  # factor on the limits
        self._peak = most  # the highest recent mismatch that passed
        self._reached = 1.0  # the highest recent place
        self._tightened = 0.0  # seconds left
        self._doubt = 0.0  # seconds for which good frames must follow before the fault ends
        self._fault: Fault | None = None
        self.gates_inhaled = False  # the rule can open the gate at the top of a breath

    def tighten(self) -> None:
        """A shift along the breathing motion shows as a jolt, and then only as a small mismatch."""
        self._tightened = TIGHT_SECONDS

    def check(self, pixels: np.ndarray, amplitude: float, step: float) -> Fault | None:
        """Judge the frame that the locator last saw, `step` seconds after the one before."""
        place = (amplitude - self._low) / self._range
        too_high = place > TOO_HIGH
        if place > 1 and self.gates_inhaled:
            place = 1 + INHALED_LENIENCE * (place - 1)
        self._reached = linger(self._reached, place, step)
        mismatch = compare(self._model, self._errors, self._image, place, self._reached)

        sudden = mismatch > self._leap * self._peak
        limit = (
            self._tight_limits[place > EXHALED] if sudden or self._tightened > 0 else self._limit
        )
        if not mismatch <= limit * self._ageing:
            self._tightened, self._doubt = TIGHT_SECONDS, min(self._doubt + step, MOST_DOUBT)
            crept_out = not sudden and not 0 <= place <= 1
            first = Status.OUT_OF_RANGE if crept_out else None
            before = self._fault.status if self._fault else first
            self._fault = diagnose(self._view, pixels, self._image, self._errors, place, before)
        elif not (self._fault and self._lasts(self._fault, too_high, step)):
            self._pass(mismatch, place, 0.0 if too_high else step, step)
        return self._fault

    def _lasts(self, fault: Fault, too_high: bool, step: float) -> bool:
        """Whether a fault goes on through a frame that matches."""
        self._doubt -= step
        shifted = fault.status in (Status.MOVED, Status.UNFAMILIAR)
        return shifted and (too_high or self._doubt > 0.01)

    def _pass(self, mismatch: float, place: float, proven: float, step: float) -> None:
        """Let the limits follow a frame that matches. It proves `proven` seconds to be healthy."""
        self._doubt, self._fault = 0.0, None
        faded = self._peak * STEP_SECONDS / (STEP_SECONDS + step)
        self._peak = mismatch if mismatch > faded else faded
        if self._tightened > 0:
            self._tightened -= proven
        elif RESTING < place < 1:  # not at end-exhale, where a growing mismatch is drift
            weight = step / (step + AGEING_SECONDS)
            ageing = self._ageing + weight * (mismatch / self._mid_breath - self._ageing)
            self._ageing = 1.0 if ageing < 1 else min(ageing, MOST_AGEING)
