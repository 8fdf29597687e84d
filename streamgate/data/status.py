"""Why a frame is, or is not, trusted. docs/statuses.md says what to do about each."""

from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OK = "ok"
    # The view has no usable reference.
    TRAINING = "training"
    TOO_FEW_FRAMES = "too_few_frames"
    NO_BREATHING = "no_breathing"
    FIT_FAILED = "fit_failed"
    POLARITY_UNKNOWN = "polarity_unknown"
    NEEDS_RECENTRE = "needs_recentre"
    NO_HOLD = "no_hold"
    NO_TARGET = "no_target"
    UNKNOWN_VIEW = "unknown_view"
    # The message or its pixels cannot be used.
    MALFORMED = "malformed"
    OVER_LIMIT = "over_limit"
    SHAPE_CHANGED = "shape_changed"
    NOT_FINITE = "not_finite"
    # The image is not what the reference learned.
    BLANK = "blank"
    NOISE = "noise"
    UNFAMILIAR = "unfamiliar"
    MOVED = "moved"
    FROZEN = "frozen"
    # The breathing is not what the reference learned.
    OUT_OF_RANGE = "out_of_range"
    DRIFT = "drift"
    COUGH = "cough"
    # A target is not known to be where it should.
    TARGET_LOST = "target_lost"
    TARGET_UNCERTAIN = "target_uncertain"
    # Timing and control.
    TIME_REVERSED = "time_reversed"
    LATE = "late"
    STOPPED = "stopped"
    HELD = "held"
    OUTPUT_FAILED = "output_failed"


class Fault(NamedTuple):
    """Why a frame is not trusted."""

    status: Status
    detail: str  # the cause and the remedy, in words


# With these, a frame's coordinate is not the patient's state.
ASTRAY = frozenset({Status.BLANK, Status.NOISE, Status.UNFAMILIAR, Status.MOVED, Status.FROZEN})
ASTRAY |= {Status.NEEDS_RECENTRE}
