"""Gate live frames against a reference."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

from streamgate.data import Fault, Found, InputError, Result, Status
from streamgate.data.expiry import VALID_INTERVALS
from streamgate.gating.checks import appearance, frozen
from streamgate.gating.checks.lateness import MAX_AGE, check_lateness
from streamgate.gating.checks.time_order import Timing
from streamgate.gating.growth import Growth
from streamgate.gating.recentring import Recentring, recentred
from streamgate.gating.rule_state import RuleState, rule_state
from streamgate.gating.rules import AmplitudeWindow, Rule, TargetWindow
from streamgate.gating.shared_forecast import SharedForecast
from streamgate.gating.targets.rule import TargetRule
from streamgate.gating.targets.tracker import Targets
from streamgate.gating.tracker import Breath
from streamgate.gating.view_state import Placement, ViewState, is_retrained, is_turned
from streamgate.gating.vote import Vote
from streamgate.reference import locator, matches
from streamgate.reference.growth import with_growth_of
from streamgate.reference.model import Reference, check_reference
from streamgate.reference.view import View
from streamgate.respiration import tracking
from streamgate.respiration.forecast import HORIZONS

MAX_LATENCY = 1.0  # seconds; beyond a quarter of a breath, a forecast is little better than a guess

_OK, _DRIFT = Status.OK, Status.DRIFT  # looking up a member of an enum is slow
_HELD = Fault(Status.HELD, "held until resumed")
_UNKNOWN_VIEW = Fault(Status.UNKNOWN_VIEW, "the reference has no such view")


def prepare() -> None:
    """Compile, or load from the cache, every kernel that a frame of any type will need."""
    for module in locator, matches, appearance, frozen, tracking:
        module.prepare()


def _check_seconds(name: str, value: Any, most: float) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= most):
        raise InputError(f"{name} is in seconds, from 0 to {most:g}, not {value!r:.60}")


def _first_exhale(reference: Reference) -> float:
    """Before any frame: where the patient rested in the view that was learned or grew last."""
    views = [view for view in reference.views.values() if not view.untied]
    newest = max(views, key=lambda view: (len(view.growth), view.clip.times[-1]), default=None)
    return newest.exhales[-1] if newest else 0.0


class Gate:
    """Places each frame in the reference, and decides whether the one gate is open.

    `latency` is the seconds from a frame's acquisition to the gate's effect. A frame whose own
    extra delay is over `max_age` seconds is late. With `grow`, trusted frames extend the reference
    as end-exhale drifts. Use a gate from one thread at a time.
    """

    def __init__(
        self,
        reference: Reference,
        latency: float = 0.0,
        *,
        rule: Rule = AmplitudeWindow(),  # noqa: B008 (it is frozen)
        max_age: float = MAX_AGE,
        grow: bool = True,
    ) -> None:
        check_reference(reference)
        _check_seconds("latency", latency, MAX_LATENCY)
        _check_seconds("max_age", max_age, math.inf)
        prepare()
        self.latency = float(latency)
        self.max_age = min(float(max_age), float(HORIZONS[-1]) - self.latency)
        self.held, self._why_held = False, _HELD
        self._rule, self._vote, self._shared = rule, Vote(), SharedForecast()
        self._views: dict[str, ViewState] = {}
        self._targets, self._growth = Targets(), Growth() if grow else None
        self.exhale = _first_exhale(reference)  # the amplitude at which the patient now rests
        self._reference = reference
        self.swap(reference)

    def process(
        self, view: str, pixels: Any, time: float, age: float = 0.0, *, now: float | None = None
    ) -> Result:
        """Judge one frame. A bad one gives a status and a closed gate, never an exception.

        `now` is one clock over all views, for `is_open` and `valid_for`. It defaults to `time`.
        """
        state = self._views.get(view) if isinstance(view, str) else None
        if state is None:
            return self._refuse(view, time, age, _UNKNOWN_VIEW, self._vote.decision.since)
        timing = state.time_order.check(time, age, now, self._vote.decision.since)
        placement = state.place(pixels, timing)
        if isinstance(placement, Fault):
            return self._refuse(view, time, age, placement, timing.now)
        breath = self._follow(state, timing, placement)
        fault = self._first_fault(state, timing, placement, breath)
        # Drift shuts the gate, but such a frame still shows where the tissue is.
        sound = fault is None or (fault.status is _DRIFT and placement.fault is None)
        targets: dict[str, Found] = {}
        if self._targets.trackers:
            targets, lost = self._targets.follow(view, placement, breath, timing.step * sound)
            fault, sound = fault or lost or self._rule_state.judge(targets), sound and not lost
        if sound:
            self.exhale = breath.exhale
            if self._growth and (grown := self._growth.follow(state, timing, placement, breath)):
                self._take_growth(*grown)
        inside = fault is None and self._rule_state.allows(breath, timing.now)
        valid_for = self._rule_state.lasts(breath) if inside else VALID_INTERVALS * breath.interval
        inside = inside and valid_for > 0 and not self.held
        is_open = self._vote.cast(view, fault, inside, timing.now, valid_for)

        status, detail = fault or (self._why_held if self.held else (_OK, self._rule_state.remark))
        millimetres = state.view.millimetres
        return Result(
            view,
            time,
            age,
            status,
            is_open,
            valid_for,
            self._id,
            breath.amplitude,
            placement.coordinate,
            state.matcher.find(*placement.coordinate, placement.fault is None),
            breath.phase,
            breath.predicted,
            breath.rate,
            breath.direction,
            placement.displacement,
            detail,
            None,
            millimetres and breath.exhale * millimetres,
            targets,
        )

    def _follow(self, state: ViewState, timing: Timing, placement: Placement) -> Breath:
        """Track the breath in the frame's own view, or in all views where its own is too slow."""
        sample = state.sample(timing, placement, self.latency)
        breath = state.tracker.follow(sample, self._rule_state.exhale_window)
        if state.view_fault is None:
            breath = self._shared.follow(state, sample, timing, self._rule_state) or breath
        if breath.jolt:
            state.appearance.doubt()
        return breath

    def _first_fault(
        self, state: ViewState, timing: Timing, placement: Placement, breath: Breath
    ) -> Fault | None:
        """The checks, in their order. The gate can open only if every one gives None."""
        return (
            timing.fault
            or breath.cause_of(placement.fault)
            or check_lateness(timing.age, self.max_age)
            or state.view_fault
            or self._rule_state.fault
            or breath.fault
        )

    def _take_growth(self, name: str, grown: View) -> None:
        if name not in self._views:  # a swap has dropped it meanwhile
            return
        self._reference = self._reference.grown(name, grown)
        self._views[name].swap(self._reference)
        self._views[name].appearance.set_rule(self._rule_state.gates_inhaled)

    def _refuse(self, view: Any, time: float, age: float, fault: Fault, now: float) -> Result:
        """The result of a frame that cannot be placed. That of a known view is a veto."""
        valid_for = 0.0
        if isinstance(view, str) and view in self._views:
            valid_for = VALID_INTERVALS * self._views[view].time_order.interval
            self._vote.cast(view, fault, False, now, valid_for)
        self._vote.close()
        result = Result(view, time, age, fault.status, False, valid_for, self._id)
        result.detail, result.targets = fault.detail, self._targets.last_known()
        return result

    def fault(self, view: str, status: Status, detail: str, now: float) -> Result:
        """Count a fault that was found outside, such as a malformed message, as a bad frame.

        One of no known view closes the gate until the next trusted frame.
        """
        return self._refuse(view, now, 0.0, Fault(status, detail), now)

    def is_open(self, now: float) -> bool:
        return self._vote.decision.is_open(now)

    def valid_for(self, now: float) -> float:
        """Seconds from `now` after which, with no newer frame, the gate counts as closed."""
        return self._vote.decision.seconds_left(now)

    def hold(self, why: Fault = _HELD) -> None:
        """Keep the gate closed until `resume`. Frames are still placed and tracked."""
        self.held, self._why_held = True, why
        self._vote.close()

    def resume(self) -> None:
        self.held = False

    @property
    def reference(self) -> Reference:
        """As it has grown."""
        return self._reference

    def swap(self, reference: Reference) -> None:
        """Gate against another reference from the next frame on. Views keep their tracking."""
        views = {
            name: with_growth_of(self._reference.views.get(name), view)
            for name, view in reference.views.items()
        }
        if any(view is not reference.views[name] for name, view in views.items()):
            reference = replace(reference, views=views)
        old, self._views = self._views, {}
        for name, view in reference.views.items():
            self._views[name] = old.get(name) or ViewState(reference, name)
            self._views[name].swap(reference)
            self._vote.heard.setdefault(name, float(view.clip.times[-1]))
        self._shared.swap(reference)
        changes = [(self._reference.views[name], views[name]) for name in views if name in old]
        if any(is_turned(*change) for change in changes):
            self._vote.close()
        # A new training window is the latest word on where the patient rests.
        rests = [new.exhale for was, new in changes if is_retrained(was, new) and not new.untied]
        self.exhale = sum(rests) / len(rests) if rests else self.exhale
        self._targets.swap(reference, self.exhale, anew=bool(rests))
        self._reference, self._id = reference, reference.id
        self._apply(self._rule)

    def confirm(self, view: str) -> None:
        """Take the view's guess of which end is inhale as right. See `Reference.confirm`."""
        self.swap(self._reference.confirm(view))

    def flip(self, view: str) -> None:
        """Exchange the view's inhale and exhale, and take that as right."""
        self.swap(self._reference.flip(view))

    @property
    def knows_exhale(self) -> bool:
        """Whether `exhale` is that of the last few breaths. Until then it is that of training."""
        trackers = (state.tracker for state in self._views.values())
        return self._shared.knows_exhale or any(tracker.knows_exhale for tracker in trackers)

    def recentre(self) -> Recentring:
        """Take the present end-exhale as the zero and the planned place. Says how far they move."""
        reference, moved = recentred(
            self._reference, self.exhale, self._views, self._targets.trackers
        )
        self.exhale = 0.0
        self.swap(reference)
        self._vote.close()
        return moved

    @property
    def rule(self) -> Rule:
        return self._rule

    @rule.setter
    def rule(self, rule: Rule) -> None:
        self._apply(rule)
        self._vote.close()

    @property
    def rule_fault(self) -> Fault | None:
        """Why the rule cannot open the gate with this reference, such as a missing target."""
        return self._rule_state.fault

    @property
    def window(self) -> tuple[float, float] | None:
        """The amplitudes between which the gate may open, where the rule has such edges."""
        return self._rule_state.window

    def _apply(self, rule: Rule) -> None:
        self._rule_state: RuleState = (
            TargetRule(rule, self._targets.trackers)
            if isinstance(rule, TargetWindow)
            else rule_state(rule, self._reference)
        )
        self._rule = rule
        for state in self._views.values():
            state.appearance.set_rule(self._rule_state.gates_inhaled)
