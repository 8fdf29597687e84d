"""Follow the breathing of one view, or of several together, and check that it is ordinary."""

from collections import deque

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from streamgate.data import Fault
from streamgate.gating.checks.cough import CoughCheck
from streamgate.gating.checks.drift import DriftCheck
from streamgate.respiration.tracking import follow, start_track

RESTING = 0.1  # breaths above end-exhale, up to which the patient is at rest
EXHALES = 5  # whose median is the level of end-exhale, so that a sigh or two do not move it


class Sample(Struct, frozen=True, gc=False):
    time: float  # seconds
    amplitude: float
    horizon: float  # seconds from `time` to the gate's effect
    trusted: bool  # it may shape the forecast
    shows_motion: bool  # the amplitude follows the tissue, even if the image is at fault
    image_fault: Fault | None


class Breath(Struct, frozen=True, gc=False):
    """The breathing at one sample. The first five fields are as in `Result`."""

    amplitude: float
    predicted: float
    phase: float
    rate: float
    direction: int
    speed: float  # typical breaths per second
    horizon: float  # seconds by which `predicted` lies ahead
    interval: float  # seconds between the samples of this trace
    steady: bool  # the forecast has enough of the past to go on
    in_step: bool  # the phase counts from an end-inhale that was seen
    jolt: bool  # the amplitude has just missed its forecast by far
    shows_motion: bool  # as in the sample
    fault: Fault | None  # a cough, or drift
    exhale: float  # the amplitude of the latest end-exhales

    def cause_of(self, image_fault: Fault | None) -> Fault | None:
        """An image that only shows extreme motion is at fault for the cough or drift behind it."""
        return image_fault and ((self.shows_motion and self.fault) or image_fault)


class Tracker:
    def __init__(self, times: np.ndarray, amplitudes: np.ndarray, exhale: float) -> None:
        """Start from a training trace, and the amplitude at which it rests."""
        self._track = start_track(times, amplitudes)
        self.cough = CoughCheck()
        self.interval = float(self._track["interval"][0])
        self._breaths = int(self._track["cycle"]["breaths"][0])
        self._start_from(amplitudes, exhale)
        self._exhales_seen = 0  # since the last break

    @property
    def knows_exhale(self) -> bool:
        """Whether `exhale` comes from the breaths that are going on, and not from earlier ones."""
        return self._exhales_seen > EXHALES // 2

    def rescale(self, amplitudes: np.ndarray, exhale: float) -> None:
        """A new reference, trained on `amplitudes`, takes over: the next step is no motion."""
        self._track["rescaled"] = True
        self._start_from(amplitudes, exhale)
        self._exhales_seen = EXHALES

    def _start_from(self, amplitudes: np.ndarray, exhale: float) -> None:
        self._drift = DriftCheck(amplitudes, exhale)
        self.rests_at(exhale)

    def rests_at(self, exhale: float) -> None:
        """Take that amplitude for end-exhale, until breaths show another."""
        self.exhale, self._troughs = exhale, deque([exhale] * EXHALES, EXHALES)

    def move_zero(self, zero: float) -> None:
        """The amplitude `zero` is 0 from now on."""
        self._track["rescaled"] = True
        self._track["cycle"]["trough"] -= zero
        self._troughs = deque((trough - zero for trough in self._troughs), EXHALES)
        self.exhale, self._drift = self.exhale - zero, DriftCheck(np.zeros(1), 0.0)

    def follow(self, sample: Sample, exhale_window: tuple[float, float] | None) -> Breath:
        time, amplitude, horizon, trusted, shows_motion, image_fault = astuple(sample)
        (
            predicted,
            phase,
            period,
            direction,
            speed,
            jolt,
            steady,
            in_step,
            breaths,
            self.interval,
            trough,
        ) = follow(self._track, time, amplitude, horizon, trusted)
        if breaths != self._breaths:
            self._breaths, self._exhales_seen = breaths, self._exhales_seen + 1
            self._troughs.append(trough)
            self.exhale = sorted(self._troughs)[EXHALES // 2]
        elif not steady and trusted:
            self._exhales_seen = 0
        if exhale_window is None:
            self._drift.fault = None
        elif trusted:
            self._drift.update(
                time, amplitude, image_fault, period, breaths, self.exhale, exhale_window
            )
        jolt, cough = self.cough.check(time, jolt, trusted, image_fault)
        return Breath(
            amplitude,
            predicted,
            phase,
            60 / period,
            direction,
            speed,
            horizon,
            self.interval,
            steady,
            in_step,
            jolt,
            shows_motion,
            cough or self._drift.fault,
            self.exhale,
        )
