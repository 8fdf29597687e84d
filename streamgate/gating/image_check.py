"""Is this frame a new image of what the reference learned?"""

from functools import cache

import numpy as np

from streamgate.errors import InputError
from streamgate.gating.diagnosis import TOO_DEEP, diagnose
from streamgate.gating.locator import Locator
from streamgate.gating.reference import View
from streamgate.manifold import appearance
from streamgate.manifold.appearance import EXHALED, RESTING, SAME, compare, linger
from streamgate.status import Fault, Status

LIMIT = 1.9  # on the mismatch, as a multiple of its upper bound in left-out training frames
WARY_MARGIN = 0.4  # a tighter limit lies above that bound by this share of its lead on the median
STEP, STEP_SECONDS = 1.8, 8.0  # a leap by this factor over the recent peak meets the tighter limit
WARY_SECONDS = 2.0  # for which the tighter limit holds after a fault or a jolt
TOO_HIGH = 1.15  # place above which even a foreign image could pass, so a fault cannot end there
INHALED_LENIENCE = 0.3  # share of the tolerance for deep breaths that is left if they are gated
MOST_DOUBT = 0.4  # seconds; a small shift can dip under the limit for a few frames
AGEING_SECONDS, MOST_AGEING = 4.0, 2.0  # both limits follow slow change, up to this factor
ENOUGH_TRAINING = 15.0  # seconds; a shorter window has not shown how much breaths differ
FROZEN_SECONDS, FROZEN_REPEATS = 0.5, 3


@cache
def prepare() -> None:
    rows = np.ones((appearance.ROWS, 1), np.float32)
    compare(rows, rows[:2].copy(), rows[0], rows[0], 0.0, 1.0)


class ImageCheck:
    def __init__(self, view: View, locator: Locator) -> None:
        self._view, self._cells, self._image = view, locator.cells, locator.image
        self._model = np.ascontiguousarray(view.calibration["appearance"], np.float32)
        if self._model.shape != (appearance.ROWS, len(self._cells)):  # the kernel does not check
            raise InputError("the reference is damaged: its arrays do not fit together")
        self._work = np.full((2, len(self._cells)), np.inf, np.float32)
        self._low, high = view.calibration["span"].tolist()
        self._range = high - self._low
        median, most, exhaled, self._mid_breath = view.calibration["mismatch"].tolist()
        unseen = min(max(ENOUGH_TRAINING / float(np.ptp(view.clip.times)), 1), 4) ** 0.5
        self._limit = LIMIT * most * unseen
        self._wary_limits = [
            (b + WARY_MARGIN * max(b - median, 0.1)) * unseen for b in (exhaled, most)
        ]
        self._leap = max(STEP, most / median)
        self._ageing = 1.0  # factor on the limits
        self._peak = most  # the highest recent mismatch that passed
        self._reached = 1.0  # the highest recent place
        self._wary = 0.0  # seconds left
        self._doubt = 0.0  # seconds for which good frames must follow before the fault ends
        self._fault: Fault | None = None
        self._repeats = 0
        self._amplitudes = np.nan, np.nan  # of the last two frames, newest first
        self.gates_inhaled = False  # the rule can open the gate at the top of a breath
        self.stale = 0.0  # seconds for which the image has not changed

    def be_wary(self) -> None:
        """A shift along the breathing motion shows as a jolt, and then only as a small mismatch."""
        self._wary = WARY_SECONDS

    def carry_on_from(self, earlier: "ImageCheck") -> None:
        """A new reference must not make a frozen image look new."""
        if earlier._work.shape == self._work.shape:
            self._work[0], self._repeats, self.stale = (
                earlier._work[0],
                earlier._repeats,
                earlier.stale,
            )

    def check(self, pixels: np.ndarray, amplitude: float, step: float) -> Fault | None:
        """Judge the frame that the locator last saw, `step` seconds after the one before."""
        place = (amplitude - self._low) / self._range
        too_high = place > TOO_HIGH
        if place > 1 and self.gates_inhaled:
            place = 1 + INHALED_LENIENCE * (place - 1)
        reached = self._reached = linger(self._reached, place, step)
        mismatch, change = compare(
            self._model, self._work, self._cells, self._image, place, reached
        )
        # A stuck double buffer shows two images in turn, which have the same two amplitudes.
        stuck, self._amplitudes = amplitude == self._amplitudes[1], (amplitude, self._amplitudes[0])
        if change > SAME and not stuck:
            self._work[0] = self._cells
            self._repeats, self.stale = 0, 0.0
        else:
            self._repeats += 1
            self.stale += step

        sudden = mismatch > self._leap * self._peak
        limit = self._wary_limits[place > EXHALED] if sudden or self._wary > 0 else self._limit
        if not mismatch <= limit * self._ageing:
            self._wary, self._doubt = WARY_SECONDS, min(self._doubt + step, MOST_DOUBT)
            crept_out = not sudden and not 0 <= place <= 1
            before = self._fault or (TOO_DEEP if crept_out else None)
            self._fault = diagnose(self._view, pixels, self._image, self._work[1], place, before)
            return self._fault
        if self._fault and self._fault[0] in (Status.MOVED, Status.UNFAMILIAR):
            self._doubt -= step
            if too_high or self._doubt > 0.01:
                return self._fault
        self._doubt = 0.0
        self._fault = None
        faded = self._peak * STEP_SECONDS / (STEP_SECONDS + step)
        self._peak = mismatch if mismatch > faded else faded
        if self._wary > 0:
            self._wary -= 0.0 if too_high else step
        elif RESTING < place < 1:  # not at end-exhale, where a growing mismatch is drift
            ageing = self._ageing + step / (step + AGEING_SECONDS) * (
                mismatch / self._mid_breath - self._ageing
            )
            self._ageing = 1.0 if ageing < 1 else min(ageing, MOST_AGEING)
        if self._repeats >= FROZEN_REPEATS and self.stale + step > FROZEN_SECONDS:
            return Status.FROZEN, f"the image has not changed for {self.stale:.1f} s"
        return None
