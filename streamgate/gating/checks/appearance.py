"""Does the image show the anatomy where the amplitude says that it is?"""

from functools import cache
from typing import Any

import numpy as np

from streamgate.data import Fault, Status
from streamgate.gating.checks.diagnosis import MOVED, diagnose
from streamgate.imaging.appearance import RESTING, ROWS, compare, linger
from streamgate.manifold.jit import kernel
from streamgate.reference.view import View

LIMIT = 1.9  # on mismatch and shift, as a multiple of their bounds in left-out training frames
ENOUGH_TRAINING = 15.0  # seconds; a shorter window has not shown how much breaths differ
MOST_WIDENING = 2.0  # factor on the limits for such a window
# The mismatch's limit follows slow change, up to this factor.
AGEING_SECONDS, MOST_AGEING = 4.0, 2.0
INHALED_LENIENCE = 0.3  # share of the tolerance for deep breaths that is left if they are gated
DEEP_SHIFT = 10.0  # limits that each breath of extra depth adds to the shift, as more tissue moves
SUNK = -0.15  # place from which a breath that stops matching has left the reference downwards
TOO_HIGH = 1.15  # place above which even a foreign image could pass, so a fault cannot end there
# After a move or a jolt, frames must match for MOST_DOUBT seconds as well as they did before it. A
# small shift along the breathing shows only as a jolt and then a slightly higher mismatch.
MOST_DOUBT = 0.4
AS_BEFORE, RECENT_SECONDS = 1.5, 2.0  # factor on the mean mismatch over about so long
PASSED, FAILED, DOUBTED = range(3)

STATE = np.dtype(
    [
        ("low", "f8"),  # this and the next are the amplitudes of the outer knots
        ("high", "f8"),
        ("mismatch_limit", "f8"),
        ("mid_breath", "f8"),  # the usual mismatch there
        ("shift_limit", "f8"),  # pixels
        ("gates_inhaled", "?"),  # the rule can open the gate at the top of a breath
        ("ageing", "f8"),  # factor on the mismatch's limit
        ("reached", "f8"),  # the highest recent place
        ("recent", "f8"),  # running mean of the mismatch that passed
        ("doubt", "f8"),  # seconds for which good frames must follow before a move is over
    ],
    align=True,
)


@kernel
def _check(
    state: np.ndarray,
    model: np.ndarray,
    errors: np.ndarray,
    image: np.ndarray,
    amplitude: float,
    step: float,
    doubting: bool,
) -> tuple[int, float]:
    """(PASSED, FAILED or DOUBTED; the frame's place between the knots)."""
    s: Any = state[0]
    place = (amplitude - s.low) / (s.high - s.low)
    judged_at = 1 + INHALED_LENIENCE * (place - 1) if place > 1 and s.gates_inhaled else place
    s.reached = linger(s.reached, judged_at, step)
    mismatch, shift = compare(model, errors, image, judged_at, s.reached)
    shift_limit = s.shift_limit * (1 + DEEP_SHIFT * (s.reached - 1))
    if not (mismatch <= s.mismatch_limit * s.ageing and shift <= shift_limit):
        s.doubt = min(s.doubt + step, MOST_DOUBT)
        return FAILED, place
    if doubting:
        as_before = mismatch <= max(AS_BEFORE * s.recent, s.mismatch_limit / LIMIT)
        s.doubt = s.doubt - step if as_before and place <= TOO_HIGH else max(s.doubt, step)
        if s.doubt > step / 10:
            return DOUBTED, place
    s.doubt = 0
    s.recent += step / (step + RECENT_SECONDS) * (mismatch - s.recent)
    if RESTING < place < 1:  # not at end-exhale, where a growing mismatch is drift
        s.ageing += step / (step + AGEING_SECONDS) * (mismatch / s.mid_breath - s.ageing)
        s.ageing = min(max(s.ageing, 1.0), MOST_AGEING)
    return PASSED, place


@cache
def prepare() -> None:
    rows = np.ones((ROWS, 1), np.float32)
    _check(np.zeros(1, STATE), rows, rows[0].copy(), rows[0], 0.0, 1.0, False)


class AppearanceCheck:
    def __init__(self, view: View, image: np.ndarray) -> None:
        """`image` will hold each frame's normalised cells."""
        model, span, (mismatch, mid_breath, shift), *_ = view.calibration
        seconds = float(np.ptp(view.clip.times[slice(*view.steady)]))
        limit = LIMIT * min(max(ENOUGH_TRAINING / seconds, 1) ** 0.5, MOST_WIDENING)
        settings = *span, limit * mismatch, mid_breath, limit * shift
        self._state = np.array([(*settings, False, 1, 1, mid_breath, 0)], STATE)
        self._view, self._image, self._errors = view, image, np.zeros_like(image)
        self._arguments = self._state, model, self._errors, image
        self._fault: Fault | None = None
        self._doubting, self._matched_at = False, 0.0

    def set_rule(self, gates_inhaled: bool) -> None:
        self._state["gates_inhaled"] = gates_inhaled

    def doubt(self) -> None:
        """The breath has jolted, which may have been a shift along it."""
        self._doubting, self._state["doubt"] = True, MOST_DOUBT

    def check(self, pixels: np.ndarray, amplitude: float, step: float) -> Fault | None:
        """Judge the frame that the locator last saw, `step` seconds after the one before."""
        outcome, place = _check(*self._arguments, amplitude, step, self._doubting)
        if outcome != FAILED:
            self._matched_at = place
        if outcome == PASSED:
            self._fault, self._doubting = None, False
        elif outcome == FAILED:
            before = self._fault and self._fault.status
            if self._matched_at < SUNK and place < SUNK:
                before = Status.OUT_OF_RANGE
            self._fault = diagnose(self._view, pixels, self._image, self._errors, place, before)
            self._doubting |= self._fault.status in (Status.MOVED, Status.UNFAMILIAR)
        else:
            return self._fault or MOVED
        return self._fault
