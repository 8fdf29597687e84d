"""Gate live frames against a reference."""

import math
from numbers import Real
from typing import Any

from streamgate.data import Result
from streamgate.errors import InputError
from streamgate.gating import image_check, locator, tracking
from streamgate.gating.diagnosis import STRAINED, TOO_DEEP
from streamgate.gating.forecast import HORIZONS
from streamgate.gating.opening import opening
from streamgate.gating.pool import SLOW, Pool
from streamgate.gating.reference import Reference
from streamgate.gating.rules import AmplitudeWindow, Rule
from streamgate.gating.vote import Vote
from streamgate.gating.watch import Watch
from streamgate.status import Fault, Status

MAX_LATENCY = 1.0  # seconds
MAX_AGE = 0.25  # seconds, by default
VALID_INTERVALS = 2.5
NO_FORECAST = 0.05  # seconds; over a shorter horizon the first frame can open the gate

_OK = Status.OK  # looking up a member of an enum is slow
_BAD_TIME = Status.MALFORMED, "time and age must be finite numbers of seconds"


def prepare() -> None:
    """Compile, or load from the cache, every kernel that a frame of any type will need."""
    locator.prepare()
    image_check.prepare()
    tracking.prepare()


def _check_seconds(name: str, value: Any, most: float) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= most):
        raise InputError(f"{name} is in seconds, from 0 to {most:g}, not {value!r:.60}")


class Gate:
    """Places each frame in the reference, and decides whether the one gate is open.

    `latency` is the seconds from a frame's acquisition to the gate's effect. A frame whose own
    extra delay is over `max_age` seconds is late. Use a gate from one thread at a time.
    """

    def __init__(
        self,
        reference: Reference,
        latency: float = 0.0,
        *,
        rule: Rule = AmplitudeWindow(),  # noqa: B008 (it is frozen)
        max_age: float = MAX_AGE,
    ) -> None:
        _check_seconds("latency", latency, MAX_LATENCY)
        _check_seconds("max_age", max_age, math.inf)
        prepare()
        self.latency = float(latency)
        self.max_age = min(float(max_age), float(HORIZONS[-1]) - self.latency)
        self.held = False
        self._rule, self._vote = rule, Vote()
        self._watches: dict[str, Watch] = {}
        self._pool: Pool | None = None
        self.swap(reference)

    @property
    def reference(self) -> Reference:
        return self._reference

    def swap(self, reference: Reference) -> None:
        """Gate against another reference from the next frame on. Views keep their tracking."""
        old, self._watches = self._watches, {}
        for name, view in reference.views.items():
            if self._pool and name in old and old[name].view is not view:
                self._pool.rescale(view.amplitude)
            self._watches[name] = old.get(name) or Watch(reference, name)
            self._watches[name].swap(reference)
            self._vote.heard.setdefault(name, float(view.clip.times[-1]))
        self._reference, self._id = reference, reference.id
        self._apply(self._rule)

    @property
    def rule(self) -> Rule:
        return self._rule

    @rule.setter
    def rule(self, rule: Rule) -> None:
        self._apply(rule)
        self._vote.open = False

    @property
    def window(self) -> tuple[float, float] | None:
        """The amplitudes between which the gate may open, where the rule has such edges."""
        return self._opening.window

    def _apply(self, rule: Rule) -> None:
        self._opening, self._rule = opening(rule, self._reference), rule
        for watch in self._watches.values():
            watch.image.gates_inhaled = self._opening.gates_inhaled

    def hold(self) -> None:
        """Keep the gate closed until `resume`. Frames are still placed and tracked."""
        self.held, self._vote.open = True, False

    def resume(self) -> None:
        self.held = False

    def is_open(self, now: float) -> bool:
        return self._vote.open and self._vote.valid_for(now) > 0

    def valid_for(self, now: float) -> float:
        """Seconds from `now` after which, with no newer frame, the gate counts as closed."""
        return self._vote.valid_for(now)

    def fault(self, view: str, status: Status, detail: str, now: float) -> Result:
        """Count a fault that was found outside, such as a malformed message, as a bad frame.

        One of no known view closes the gate until the next trusted frame.
        """
        self._vote.open = False
        result = Result(view, now, 0.0, status, False, 0.0, self._id, detail=detail)
        if view in self._watches:
            self._refuse(self._watches[view], result, (status, detail), now)
        return result

    def process(
        self, view: str, pixels: Any, time: float, age: float = 0.0, *, now: float | None = None
    ) -> Result:
        """Judge one frame. A bad one gives a status and a closed gate, never an exception.

        `now` is one clock over all views, for `is_open` and `valid_for`. It defaults to `time`.
        """
        result = Result(view, time, age, _OK, False, 0.0, self._id)
        try:
            watch = self._watches[view]
        except (KeyError, TypeError):
            result.status, result.detail = Status.UNKNOWN_VIEW, "the reference has no such view"
            return result
        try:
            time, age = float(time), float(age)
            at = time if now is None else float(now)
        except (TypeError, ValueError, OverflowError):
            at = math.nan
        if not (math.isfinite(at) and math.isfinite(time + age)):
            watch.place(result, pixels, watch.clock.time)
            now = at if math.isfinite(at) else self._vote.now
            return self._refuse(watch, result, _BAD_TIME, now)

        backwards = watch.clock.check(time)
        if backwards and now is None:
            at = self._vote.now
        image_fault = watch.place(result, pixels, time)
        if image_fault and result.amplitude is None:
            return self._refuse(watch, result, image_fault, at)

        # A repeated image is older than its time says.
        tracker, interval, stale = watch.tracker, watch.clock.interval, watch.image.stale
        horizon = self.latency + stale + (age if age > 0 else 0.0)
        # A deep breath or a cough fails the image check, but its amplitude is still motion.
        strained = image_fault and tracker.coughing and image_fault[0] in STRAINED
        moving = not image_fault or image_fault is TOO_DEEP or strained
        trusted = bool(moving and not stale and not backwards)
        sample = horizon, trusted, image_fault, self._opening.edges
        tracker.follow(result, time - stale, *sample)
        if (self._pool or (interval > SLOW and len(self._watches) > 1)) and not watch.blind:
            pool = self._pool = self._pool or Pool(self._reference, view)
            if pool.takes_over(interval, result, at - age - stale, *sample):
                tracker, interval = pool, pool.interval
        if tracker.jolted:
            watch.image.be_wary()

        fault = backwards or (tracker.fault if image_fault and moving else None) or image_fault
        if not fault and age > self.max_age:
            late = f"the frame is {age:.3f} s late; the limit is {self.max_age:g} s"
            fault = Status.LATE, f"{late}. Is there a backlog, or do its times run slow?"
        if fault := fault or watch.blind or self._opening.blind or tracker.fault:
            return self._refuse(watch, result, fault, at)

        inside = self._opening.allows(result, tracker, horizon, at)
        if self.held:
            inside, result.status, result.detail = False, Status.HELD, "held until resumed"
        inside = inside and (tracker.steady or horizon < NO_FORECAST)
        result.valid_for = VALID_INTERVALS * interval
        result.open = self._vote.cast(view, inside, at, result.valid_for)
        return result

    def _refuse(self, watch: Watch, result: Result, fault: Fault, now: float) -> Result:
        result.status, result.detail = fault
        result.valid_for = VALID_INTERVALS * watch.clock.interval
        if fault is not watch.blind:
            self._vote.veto(watch.name, now, result.valid_for)
        return result
