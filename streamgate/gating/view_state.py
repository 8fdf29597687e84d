"""What the gate keeps of one view from frame to frame, and the checks on that view's images."""

import math
from typing import Any

import numpy as np
from msgspec import Struct

from streamgate.data import Fault, Status
from streamgate.gating.checks.appearance import AppearanceCheck
from streamgate.gating.checks.frozen import FrozenCheck
from streamgate.gating.checks.pixels import NOT_FINITE, as_frame
from streamgate.gating.checks.polarity import check_polarity
from streamgate.gating.checks.reach import ReachCheck
from streamgate.gating.checks.time_order import TimeOrderCheck, Timing
from streamgate.gating.checks.zero import check_zero
from streamgate.gating.collector import Collector
from streamgate.gating.tracker import Sample, Tracker
from streamgate.imaging.cells import as_volume
from streamgate.reference.locator import Locator
from streamgate.reference.matches import Matcher
from streamgate.reference.model import Reference
from streamgate.reference.view import View
from streamgate.respiration.sampling import frame_interval

_SHOWS_NO_BREATH = Status.BLANK, Status.NOISE, Status.UNFAMILIAR


class Placement(Struct, frozen=True, gc=False):
    """Where a frame lies in the embedding, and whether its image bears that out."""

    coordinate: tuple[float, float]  # the amplitude first
    displacement: float | None  # mm
    stale: float  # seconds for which the picture has been the same
    fault: Fault | None
    volume: np.ndarray  # its pixels, with three axes
    image: np.ndarray  # its normalised cells, until the view's next frame


def is_turned(old: View, new: View) -> bool:
    """Whether inhale and exhale have been exchanged, so that the tracking no longer holds."""
    return old.direction.shape != new.direction.shape or old.direction @ new.direction < 0


def moved_zero(old: View, new: View) -> float | None:
    """The old amplitude that is 0 in the new view, where only a recentre tells them apart."""
    if not np.array_equal(old.clip.times, new.clip.times):
        return None
    apart = old.amplitude - new.amplitude
    return float(apart[0]) if np.allclose(apart, apart[0]) else None


def is_retrained(old: View, new: View) -> bool:
    """Whether its amplitudes have been learned anew, or flipped."""
    return old.identity != new.identity and moved_zero(old, new) is None


def _tracker(view: View) -> Tracker:
    times, amplitudes = view.calibration.trace
    tracker = Tracker(times, amplitudes, view.exhale)
    tracker.rests_at(view.exhales[-1])
    return tracker


class ViewState:
    view: View
    _frozen: FrozenCheck

    def __init__(self, reference: Reference, name: str) -> None:
        self.name, view = name, reference.views[name]
        self.time_order = TimeOrderCheck(frame_interval(view.clip.times))
        self.tracker = _tracker(view)
        self._load(view, None)
        self.swap(reference)

    def swap(self, reference: Reference) -> None:
        """Take the view from another reference. Tracking goes on."""
        self.matcher = Matcher(reference.catalogue, self.name)
        view = reference.views[self.name]
        if view.identity != self.view.identity:
            if (zero := moved_zero(self.view, view)) is not None:
                self.tracker.move_zero(zero)
            else:
                if is_turned(self.view, view):
                    self.tracker = _tracker(view)
                self.tracker.rescale(view.calibration.trace[1], view.exhale)
            self._load(view, self._frozen)
        elif view.growth and view.embedded is not self.view.embedded:
            self._load(view, self._frozen)
        self.view, self.view_fault = view, check_polarity(self.name, view) or check_zero(view)

    def _load(self, view: View, frozen: FrozenCheck | None) -> None:
        self.view, self._shape = view, tuple(view.clip.frames.shape[1:])
        self._locator = Locator(view.embedded)
        self.appearance = AppearanceCheck(view, self._locator.image)
        self._frozen = FrozenCheck(view, self._locator.cells, frozen)
        self._reach, self.collector = ReachCheck(view), Collector(view, self._locator.cells)

    def place(self, pixels: Any, timing: Timing) -> Placement | Fault:
        """Project the frame and check its image. Pixels that cannot be projected are a Fault."""
        frame = as_frame(pixels, self._shape)
        if isinstance(frame, Fault):
            return frame
        coordinate = self._locator.locate_volume(volume := as_volume(frame), timing.time)
        amplitude, millimetres = coordinate[0], self.view.millimetres
        if not math.isfinite(amplitude):
            return NOT_FINITE
        if timing.restarted:
            self._frozen.restart()
        stale, frozen = self._frozen.check(amplitude, timing.step)
        mismatch = self.appearance.check(frame, amplitude, timing.step)
        if mismatch and mismatch.status in _SHOWS_NO_BREATH:
            self._locator.forget()
        fault = mismatch or frozen or self._reach.check(amplitude)
        displacement = millimetres and amplitude * millimetres
        return Placement(coordinate, displacement, stale, fault, volume, self._locator.image)

    def sample(self, timing: Timing, placement: Placement, latency: float) -> Sample:
        """The frame as a sample of the breath. A repeated picture is older than its time says."""
        amplitude, stale, fault = placement.coordinate[0], placement.stale, placement.fault
        shows_motion = fault is None or self.tracker.cough.shows_motion(fault)
        trusted = shows_motion and not stale and timing.fault is None
        horizon = latency + stale + (timing.age if timing.age > 0 else 0.0)
        return Sample(timing.time - stale, amplitude, horizon, trusted, shows_motion, fault)
