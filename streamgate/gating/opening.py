"""Apply a rule to trusted frames."""

import math
from typing import Any

import numpy as np

from streamgate.data import Result
from streamgate.errors import InputError
from streamgate.gating.holds import Stillness, find_hold
from streamgate.gating.reference import UNKNOWN, Reference
from streamgate.gating.rules import AmplitudeWindow, BreathHold, DutyCycle, PhaseWindow, Rule
from streamgate.gating.tracker import Tracker
from streamgate.status import Fault, Status

PAUSE = 0.25  # least seconds from leaving the window to opening again
EXHALE = AmplitudeWindow()  # where end-exhale belongs, whatever the rule
INHALED = 0.7  # amplitude
DUTY_GAIN = 0.02  # amplitude per second by which the edge moves while the duty cycle is off
DUTY_REACH = 0.25  # farthest that it moves from where training put it


class Opening:
    """A window with hysteresis. Each subclass says how far inside its window a frame is."""

    edges = EXHALE.low, EXHALE.high  # end-exhale outside these is drift
    window: Any = None  # (low, high) in amplitude, where the rule has such edges
    gates_inhaled = False  # it can be open at the top of a breath
    blind: Fault | None = None  # why the rule cannot be applied at all

    def __init__(self, hysteresis: float) -> None:
        self._hysteresis = hysteresis
        self._inside, self._left = False, math.nan

    def allows(self, result: Result, tracker: Tracker, horizon: float, now: float) -> bool:
        margin = self._margin(result, tracker, horizon, now)
        if not self._inside:
            self._inside = margin >= self._hysteresis and not abs(now - self._left) < PAUSE
        elif not margin >= 0:
            self._inside, self._left = False, now
        return self._inside

    def _margin(self, result: Any, tracker: Tracker, horizon: float, now: float) -> float:
        raise NotImplementedError


class _Amplitude(Opening):
    def __init__(self, low: float, high: float, hysteresis: float) -> None:
        super().__init__(hysteresis)
        self.window = low, high
        self.gates_inhaled = high > INHALED
        if low < 0:
            self.edges = min(low, EXHALE.low), max(high, EXHALE.high)

    def _margin(self, result: Any, tracker: Tracker, horizon: float, now: float) -> float:
        low, high = self.window
        above, below = result.predicted - low, high - result.predicted
        return above if above < below else below


class _Duty(_Amplitude):
    def __init__(self, rule: DutyCycle, traces: list[np.ndarray]) -> None:
        self._start = float(np.mean([np.quantile(trace[1], rule.share) for trace in traces]))
        super().__init__(rule.low, self._start + rule.hysteresis / 2, rule.hysteresis)
        self._share, self._now = rule.share, math.nan

    def _margin(self, result: Any, tracker: Tracker, horizon: float, now: float) -> float:
        step, self._now = now - self._now, now
        if 0 < step < 1:
            low, high = self.window
            high += DUTY_GAIN * step * (self._share - self._inside)
            self.window = low, min(max(high, self._start - DUTY_REACH), self._start + DUTY_REACH)
        return super()._margin(result, tracker, horizon, now)


class _Phase(Opening):
    def __init__(self, rule: PhaseWindow) -> None:
        super().__init__(rule.hysteresis)
        self._start, self._width = rule.start, rule.width
        self.gates_inhaled = rule.start < 0.2 or rule.start + rule.width > 0.8

    def _margin(self, result: Any, tracker: Tracker, horizon: float, now: float) -> float:
        if not tracker.in_step or result.predicted < EXHALE.low:
            return -1.0
        past_start = (result.phase + horizon * result.rate / 60 - self._start) % 1
        return min(past_start, self._width - past_start)


class _Hold(_Amplitude):
    def __init__(self, rule: BreathHold, traces: list[np.ndarray]) -> None:
        hold = find_hold(traces, rule.tolerance)
        level, rest = hold or (0.0, 0.0)
        super().__init__(level - rule.tolerance, level + rule.tolerance, rule.hysteresis)
        self._wait = max(rule.settle, 1.5 * rest)
        self._stillness = Stillness()
        if hold is None:
            self.blind = Status.NO_HOLD, "the training window has no breath-hold: retrain with one"

    def _margin(self, result: Any, tracker: Tracker, horizon: float, now: float) -> float:
        still = self._stillness.update(now, result.amplitude)
        if still < self._wait:
            return -1.0
        return super()._margin(result, tracker, horizon, now)


def opening(rule: Rule, reference: Reference) -> Opening:
    views = [view for view in reference.views.values() if view.polarity != UNKNOWN]
    traces = [view.calibration["trace"] for view in views or reference.views.values()]
    match rule:
        case AmplitudeWindow():
            return _Amplitude(rule.low, rule.high, rule.hysteresis)
        case DutyCycle():
            return _Duty(rule, traces)
        case PhaseWindow():
            return _Phase(rule)
        case BreathHold():
            return _Hold(rule, traces)
    raise InputError(
        f"rule is an AmplitudeWindow, PhaseWindow, DutyCycle or BreathHold, not {rule!r:.60}"
    )
