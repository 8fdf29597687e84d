"""Gate live frames against a reference."""

import math
from numbers import Real
from typing import Any

from streamgate.data import Result
from streamgate.errors import InputError
from streamgate.gating import image_check, locator, pool, tracking
from streamgate.gating.forecast import HORIZONS
from streamgate.gating.opening import opening
from streamgate.gating.reference import Reference
from streamgate.gating.rules import AmplitudeWindow, Rule
from streamgate.gating.tracker import Tracker
from streamgate.gating.vote import Vote
from streamgate.gating.watch import Watch
from streamgate.status import Fault, Status

MAX_LATENCY = 1.0  # seconds
MAX_AGE = 0.25  # seconds, by default
VALID_INTERVALS = 2.5
NO_FORECAST = 0.05  # seconds; over a shorter horizon the first frame can open the gate

_FARTHEST = float(HORIZONS[-1])
_OK, _OUT_OF_RANGE, _MOVED = Status.OK, Status.OUT_OF_RANGE, Status.MOVED


def prepare() -> None:
    """Compile, or load from the cache, every kernel that a frame of any type will need."""
    locator.prepare()
    image_check.prepare()
    tracking.prepare()


class Gate:
    """Places each frame in the reference, and decides whether the one gate is open.

    `latency` is the seconds from a frame's acquisition to the gate's effect. A frame whose own
    extra delay is over `max_age` seconds is late. Use a gate from one thread at a time.
    """

    prepare = staticmethod(prepare)

    def __init__(
        self,
        reference: Reference,
        latency: float = 0.0,
        *,
        rule: Rule = AmplitudeWindow(),  # noqa: B008 (it is frozen)
        max_age: float = MAX_AGE,
    ) -> None:
        if not (isinstance(latency, Real) and 0 <= float(latency) <= MAX_LATENCY):
            raise InputError(f"latency is 0 to {MAX_LATENCY:g} seconds, not {latency!r:.60}")
        if not (isinstance(max_age, Real) and float(max_age) > 0):
            raise InputError(f"max_age is a positive number of seconds, not {max_age!r:.60}")
        prepare()
        self.latency = float(latency)
        self.max_age = min(float(max_age), _FARTHEST - self.latency)
        self.held = False
        self._rule, self._vote = rule, Vote()
        self._watches: dict[str, Watch] = {}
        self._pool: Tracker | None = None
        self.swap(reference)

    @property
    def reference(self) -> Reference:
        return self._reference

    def swap(self, reference: Reference) -> None:
        """Gate against another reference from the next frame on. Views keep their tracking."""
        self._opening = opening(self._rule, reference)
        old, self._watches = self._watches, {}
        for name, view in reference.views.items():
            if self._pool and name in old and old[name].view is not view:
                self._pool.rescale()
            self._watches[name] = old.get(name) or Watch(reference, name)
            self._watches[name].swap(reference)
        self._reference, self._id = reference, reference.id

    @property
    def rule(self) -> Rule:
        return self._rule

    @rule.setter
    def rule(self, rule: Rule) -> None:
        self._opening, self._rule = opening(rule, self._reference), rule
        self._vote.open = False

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

        `now` is one clock over all views, and decides which are fresh. It defaults to `time`.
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
            fault = Status.MALFORMED, "time and age must be finite numbers of seconds"
            return self._refuse(watch, result, fault, at if math.isfinite(at) else self._vote.now)

        reversed_ = watch.clock.check(time)
        if reversed_ and now is None:
            at = self._vote.now
        seen = watch.place(result, pixels, time)
        if result.amplitude is None:
            return self._refuse(watch, result, seen, at)

        # A deep breath or a cough strains the image check, but its amplitude is still motion.
        tracker, stale = watch.tracker, watch.image.stale
        moving = not seen or seen[0] is _OUT_OF_RANGE or (tracker.coughing and seen[0] is _MOVED)
        trusted = moving and not (stale or reversed_)
        horizon = self.latency + stale + (age if age > 0 else 0.0)
        sample = result, result.amplitude, time - stale, horizon, trusted, self._opening.edges
        breath = tracker.follow(*sample)
        interval = watch.clock.interval
        if self._pool or (interval > pool.SLOW and len(self._watches) > 1):
            tracker, breath, interval = self._pooled(watch, sample, at - age - stale, breath)
        if tracker.jolted:
            watch.image.be_wary()

        fault = reversed_ or (seen if not (moving and tracker.coughing) else breath)
        if not fault and age > self.max_age:
            fault = Status.LATE, f"the frame is {age:.3f} s late; the limit is {self.max_age:g} s"
        blind = watch.blind or self._opening.blind
        if fault or breath or blind:
            return self._refuse(watch, result, fault or blind or breath, at)

        inside = self._opening.allows(result, tracker, horizon, at)
        if self.held:
            inside, result.status, result.detail = False, Status.HELD, "held until resumed"
        inside = inside and (tracker.steady or horizon < NO_FORECAST)
        result.valid_for = VALID_INTERVALS * interval
        result.open = self._vote.cast(view, inside, at, result.valid_for)
        return result

    def _pooled(
        self, watch: Watch, sample: Any, time: float, breath: Fault | None
    ) -> tuple[Tracker, Fault | None, float]:
        """Add a sample to the trace of all views, and go by that where the view is too slow."""
        own, interval = watch.tracker, watch.clock.interval
        if watch.blind:
            return own, breath, interval
        self._pool = self._pool or pool.start_pool(self._reference, watch.name)
        result, amplitude, _, *rest = sample
        if interval > pool.SLOW and self._pool.interval < pool.GAIN * interval:
            return (
                self._pool,
                self._pool.follow(result, amplitude, time, *rest),
                self._pool.interval,
            )
        self._pool.follow(Result("", 0, 0, _OK, False, 0), amplitude, time, *rest)
        return own, breath, interval

    def _refuse(self, watch: Watch, result: Result, fault: Any, now: float) -> Result:
        result.status, result.detail = fault
        result.valid_for = VALID_INTERVALS * watch.clock.interval
        if fault is not watch.blind:
            self._vote.veto(watch.name, now, result.valid_for)
        return result
