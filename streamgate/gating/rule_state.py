"""Apply a rule to trusted frames."""

import math
from collections.abc import Mapping

import numpy as np

from streamgate.data import Fault, Found, InputError, Status
from streamgate.data.expiry import VALID_INTERVALS
from streamgate.gating.rules import AmplitudeWindow, BreathHold, DutyCycle, PhaseWindow, Rule
from streamgate.gating.tracker import Breath
from streamgate.reference.model import Reference
from streamgate.respiration.escape import DEEP, LOWEST, seconds_to
from streamgate.respiration.holds import Stillness, find_hold

PAUSE = 0.25  # least seconds from leaving the window to opening again, so equipment cannot chatter
NO_FORECAST = 0.05  # seconds; over a shorter horizon the first frame can open the gate
EXHALE = AmplitudeWindow()  # where end-exhale belongs, whatever the rule
INHALED, INHALED_PHASE = 0.7, 0.2  # amplitude above which, and phase within which, is the top
DUTY_GAIN = 0.02  # amplitude per second by which the edge moves while the duty cycle is off
DUTY_REACH = 0.25  # farthest that it moves from where training put it, in typical breaths
DUTY_GAP = 1.0  # seconds without a frame, which do not count towards the duty cycle
HOLD_OVER_REST = 1.5  # times the longest rest of free breathing, after which stillness is a hold
# Frame intervals, in seconds. Up to the first, a breath goes too little a way to matter before the
# decision expires anyway. Beyond the second, frames do not show how fast it goes.
QUICK_FRAMES, SHOWS_SPEED = 0.21, 0.4
OUTSIDE = -1.0  # a margin


def escape(breath: Breath, down: float, up: float, speed: float | None, exhale: float) -> float:
    """Seconds before the breath could have gone so far either way. It rests at `exhale`."""
    at, period = breath.predicted - exhale, 60 / breath.rate
    upwards = seconds_to(up, speed, at - LOWEST, period)
    if at - down <= LOWEST:
        return upwards
    return min(upwards, seconds_to(down, speed and -speed, DEEP - at, period))


class RuleState:
    """A window with hysteresis. Each subclass says how far inside its window a frame is."""

    exhale_window: tuple[float, float] | None = EXHALE.low, EXHALE.high  # outside it is drift
    window: tuple[float, float] | None = None  # in amplitude, where the rule has such edges
    gates_inhaled = False  # it can be open at the top of a breath
    fault: Fault | None = None  # why the rule cannot be applied at all
    remark = ""  # why it cannot open at end-exhale, though the last frame was trusted

    def __init__(self, hysteresis: float) -> None:
        self._hysteresis = hysteresis
        self._inside, self._left = False, math.nan

    def judge(self, targets: Mapping[str, Found]) -> Fault | None:
        """Take a frame's targets, before `allows`."""
        return None

    def allows(self, breath: Breath, now: float) -> bool:
        margin = self._margin(breath, now)
        if not self._inside:
            self._inside = margin >= self._hysteresis and not abs(now - self._left) < PAUSE
        elif not margin >= 0:
            self._inside, self._left = False, now
        return self._inside and (breath.steady or breath.horizon < NO_FORECAST)

    def lasts(self, breath: Breath) -> float:
        """Seconds for which an open gate holds: until the breath could have left the window."""
        usual = VALID_INTERVALS * breath.interval
        return usual if breath.interval <= QUICK_FRAMES else min(usual, self._escape(breath))

    def _margin(self, breath: Breath, now: float) -> float:
        raise NotImplementedError

    def _escape(self, breath: Breath) -> float:
        raise NotImplementedError

    def _speed(self, breath: Breath) -> float | None:
        known = breath.interval <= SHOWS_SPEED and breath.steady
        return breath.speed if known else None


class _Amplitude(RuleState):
    window: tuple[float, float]

    def __init__(self, low: float, high: float, hysteresis: float) -> None:
        super().__init__(hysteresis)
        self.window = low, high
        self.gates_inhaled = high > INHALED
        if low < 0:
            self.exhale_window = min(low, EXHALE.low), max(high, EXHALE.high)

    def _margin(self, breath: Breath, now: float) -> float:
        low, high = self.window
        above, below = breath.predicted - low, high - breath.predicted
        return above if above < below else below

    def _escape(self, breath: Breath) -> float:
        (low, high), at = self.window, breath.predicted
        return escape(breath, at - low, high - at, self._speed(breath), 0.0)


class _Duty(_Amplitude):
    def __init__(self, rule: DutyCycle, depths: list[np.ndarray]) -> None:
        self._start = float(np.mean([np.quantile(depth, rule.share) for depth in depths]))
        super().__init__(rule.low, self._start + rule.hysteresis / 2, rule.hysteresis)
        self._share, self._now = rule.share, math.nan

    def _margin(self, breath: Breath, now: float) -> float:
        step, self._now = now - self._now, now
        if 0 < step < DUTY_GAP:
            low, high = self.window
            high += DUTY_GAIN * step * (self._share - self._inside)
            self.window = low, min(max(high, self._start - DUTY_REACH), self._start + DUTY_REACH)
        return super()._margin(breath, now)


class _Phase(RuleState):
    def __init__(self, rule: PhaseWindow) -> None:
        super().__init__(rule.hysteresis)
        self._start, self._width = rule.start, rule.width
        self.gates_inhaled = not INHALED_PHASE <= rule.start <= 1 - INHALED_PHASE - rule.width

    def _margin(self, breath: Breath, now: float) -> float:
        if not breath.in_step or breath.predicted < EXHALE.low:
            return OUTSIDE
        past_start = self._past_start(breath)
        return min(past_start, self._width - past_start)

    def _escape(self, breath: Breath) -> float:
        if breath.interval > SHOWS_SPEED:  # nor do they show where the breath turns
            return 0.0
        return (self._width - self._past_start(breath)) * 60 / breath.rate

    def _past_start(self, breath: Breath) -> float:
        return (breath.phase + breath.horizon * breath.rate / 60 - self._start) % 1


class _Hold(_Amplitude):
    def __init__(self, rule: BreathHold, traces: list[np.ndarray]) -> None:
        hold = find_hold(traces, rule.tolerance)
        level, rest = hold or (0.0, 0.0)
        super().__init__(level - rule.tolerance, level + rule.tolerance, rule.hysteresis)
        self._wait = max(rule.settle, HOLD_OVER_REST * rest)
        self._stillness = Stillness()
        if hold is None:
            detail = "the training window has no breath-hold: retrain with one"
            self.fault = Fault(Status.NO_HOLD, detail)

    def _margin(self, breath: Breath, now: float) -> float:
        if self._stillness.update(now, breath.amplitude) < self._wait:
            return OUTSIDE
        return super()._margin(breath, now)

    def _speed(self, breath: Breath) -> float:
        return 0.0  # the gate opens only once the breath is still


def rule_state(rule: Rule, reference: Reference) -> RuleState:
    views = [view for view in reference.views.values() if view.decided]
    views = views or list(reference.views.values())
    traces = [view.calibration.trace for view in views]
    match rule:
        case AmplitudeWindow():
            return _Amplitude(rule.low, rule.high, rule.hysteresis)
        case DutyCycle():
            # Above each view's own exhale, or a retrain after drift would move the window along.
            return _Duty(rule, [view.calibration.trace[1] - view.exhale for view in views])
        case PhaseWindow():
            return _Phase(rule)
        case BreathHold():
            return _Hold(rule, traces)
    raise InputError(
        "rule is an AmplitudeWindow, PhaseWindow, DutyCycle, BreathHold or TargetWindow, "
        f"not {rule!r:.60}"
    )
