"""Collect one view's training frames."""

import numpy as np

from streamgate.data import Fault, Frame, Status, limits
from streamgate.respiration.sampling import next_interval

LONGEST_STEP = 15.0  # seconds; a longer gap between frames is a pause, and is not counted
FRESH_START = 5  # frames in a row that show a new shape or time origin to be more than a slip
STOPPED_AFTER, STOPPED_INTERVALS = (
    2.0,
    5,
)  # seconds and intervals without a frame; longer than a stall
SHORTEST = 10.0  # seconds, or half the window, from which a view that stopped is still learned


class TrainingWindow:
    """`seconds` of frame time. Frames that come after it is full are kept for a second attempt."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.failure: Fault | None = None  # of the last attempt
        self.arrival = -np.inf  # of the newest frame
        self.tried = 0  # frames in the last attempt
        self._misfits: list[Frame] = []
        self.restart([])

    def restart(self, frames: list[Frame]) -> None:
        self.frames: list[Frame] = []
        self.full = 0  # the number of frames that filled it
        self._span, self.interval, self.tried = 0.0, 0.0, 0
        for frame in frames:
            self._append(frame)

    @property
    def covered(self) -> float:
        """Seconds, of which the last frame adds its share."""
        return self._span + self.interval

    @property
    def progress(self) -> float:
        return min(self.covered / self.seconds, len(self.frames) / limits.MIN_TRAINING_FRAMES, 1.0)

    @property
    def nbytes(self) -> int:
        return len(self.frames) * self.frames[0].pixels.nbytes if self.frames else 0

    def has_stopped(self, now: float) -> bool:
        return now - self.arrival > max(STOPPED_AFTER, STOPPED_INTERVALS * self.interval)

    def is_enough(self) -> bool:
        """Whether it is worth learning from, should no more frames come."""
        long_enough = self.covered >= min(SHORTEST, self.seconds / 2)
        return long_enough and len(self.frames) >= limits.MIN_TRAINING_FRAMES

    def add(self, frame: Frame, now: float) -> Fault | None:
        """Take the frame, or say why not."""
        self.arrival = now
        if flaw := _flaw(frame.pixels):
            return flaw
        if self.frames and (misfit := _misfit(self.frames[-1], frame)):
            follows = self._misfits and not _misfit(self._misfits[-1], frame)
            self._misfits = [*self._misfits, frame] if follows else [frame]
            if len(self._misfits) < FRESH_START or self.full:
                del self._misfits[FRESH_START:]
                return misfit
            self.restart(self._misfits)
        else:
            self._append(frame)
        self._misfits = []
        return None

    def _append(self, frame: Frame) -> None:
        if self.frames and (step := frame.time - self.frames[-1].time) <= LONGEST_STEP:
            self._span, self.interval = self._span + step, next_interval(self.interval, step)
        self.frames.append(frame)
        covered = self.covered + self.interval / 2 >= self.seconds  # to the nearest frame
        if not self.full and covered and len(self.frames) >= limits.MIN_TRAINING_FRAMES:
            self.full = len(self.frames)

    def state(self, stopped: bool = False) -> Fault:
        """Why the view has no reference yet."""
        count, least = len(self.frames), limits.MIN_TRAINING_FRAMES
        seconds = f"{min(self.covered, self.seconds):.0f} of {self.seconds:g} s"
        if self.failure:
            return Fault(self.failure.status, f"{self.failure.detail}; training again, {seconds}")
        if count > FRESH_START and not self.interval:
            return Fault(
                Status.TOO_FEW_FRAMES,
                f"frames are over {LONGEST_STEP:g} apart: is time in seconds?",
            )
        if stopped and not self.is_enough():
            return Fault(
                Status.TOO_FEW_FRAMES, f"it stopped after {count} frames, {seconds} of training"
            )
        if self.covered >= self.seconds and count < least:
            return Fault(
                Status.TOO_FEW_FRAMES, f"{count} frames of the {least} needed; training goes on"
            )
        return Fault(Status.TRAINING, "fitting" if self.full or stopped else seconds)


def _flaw(pixels: np.ndarray) -> Fault | None:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        return Fault(Status.NOT_FINITE, "the frame holds NaN or infinity")
    # Two pixels nearly always differ, which saves a pass over the frame.
    middle = pixels.size // 2 + pixels.shape[-1] // 2
    if pixels.item(0) == pixels.item(middle % pixels.size) and pixels.min() == pixels.max():
        return Fault(Status.BLANK, "every pixel has the same value")
    return None


def _misfit(last: Frame, frame: Frame) -> Fault | None:
    old, new = last.pixels, frame.pixels
    if old.shape != new.shape or old.dtype != new.dtype:
        detail = f"the frame is {new.shape} {new.dtype}, after {old.shape} {old.dtype} until now"
        return Fault(Status.SHAPE_CHANGED, detail)
    if frame.time <= last.time:
        return Fault(
            Status.TIME_REVERSED,
            f"its time of {frame.time:.3f} s is not after {last.time:.3f} s",
        )
    return None
