"""What the service knows about itself, gathered into the status message of docs/wire.md."""

import math
from dataclasses import dataclass
from typing import Any

from streamgate.data import Frame, Result
from streamgate.gating.rule_table import rule_to_table
from streamgate.gating.session import Session
from streamgate.status import Status
from streamgate.stream.source import Problem

SMOOTHING = 0.1  # weight of the newest frame in the rate and the latency


@dataclass(slots=True)
class ViewLog:
    """One view's newest frame and result, and its counters."""

    frame: Frame | None = None
    result: Result | None = None
    arrival: float = -math.inf  # of the newest frame or broken message
    frames: int = 0
    skipped: int = 0
    lost: int = 0
    malformed: int = 0
    interval: float | None = None
    latency: float | None = None

    def note(self, result: Result, arrival: float) -> bool:
        """Whether the view's status has changed."""
        last, self.result, self.arrival = self.result, result, arrival
        return last is None or last.status != result.status


def _smooth(mean: float | None, value: float) -> float:
    return value if mean is None else mean + SMOOTHING * (value - mean)


class Board:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.views: dict[str, ViewLog] = {}
        self.problems, self.problem = 0, ""  # refused messages, and the last one's cause

    def count(self, frame: Frame, result: Result | None, now: float) -> bool:
        """Count a frame that was answered, or skipped. Returns whether the status has changed."""
        if (log := self.views.get(frame.view) or self._new_log(frame.view)) is None:
            self.problems, self.problem = self.problems + 1, result.detail if result else ""
            return False
        last, log.frame, arrival = log.frame, frame, frame.arrival or now
        log.frames += 1
        if last is not None:
            log.lost += max(frame.seq - last.seq - 1, 0)
            if (step := frame.time - last.time) > 0:
                usual = log.interval or step  # a pause must not pass for a low frame rate
                log.interval = _smooth(log.interval, min(step, 4 * usual))
        if result is None:
            log.skipped += 1
            return False
        log.latency = _smooth(log.latency, now - arrival)
        return log.note(result, arrival)

    def count_problem(self, problem: Problem, result: Result | None) -> bool:
        self.problems, self.problem = self.problems + 1, f"{problem.source}: {problem.detail}"
        if not (result and (log := self.views.get(result.view) or self._new_log(result.view))):
            return False
        log.malformed += 1
        return log.note(result, problem.arrival)

    def _new_log(self, view: str) -> ViewLog | None:
        """Views that the session has refused or forgotten must not pile up here."""
        knows = self._session.knows
        if not knows(view):
            return None
        self.views = {name: log for name, log in self.views.items() if knows(name)}
        return self.views.setdefault(view, ViewLog())

    def status(self, now: float) -> dict[str, Any]:
        session, reference = self._session, self._session.reference
        names = {**(reference.views if reference else {}), **session.training.windows}
        views = {name: self._view(name, now) for name in names}
        is_open = session.is_open(now)
        reason, detail = ("open", "") if is_open else self._why_closed(views)
        return {
            "open": is_open,
            "valid_for": session.valid_for(now) if is_open else 0.0,
            "reason": reason,
            "detail": detail,
            "reference": reference and reference.id,
            "rule": rule_to_table(session.rule),
            "window": session.window,
            "views": views,
            "problems": self.problems,
            "problem": self.problem,
        }

    def _view(self, name: str, now: float) -> dict[str, Any]:
        log, window = self.views.get(name) or ViewLog(), self._session.training.windows.get(name)
        result, learned = log.result, self._session.is_learned(name)
        if window and not learned:
            state, detail = window.state(window.has_stopped(now))
            if result and result.status != Status.TRAINING and not window.has_stopped(now):
                state, detail = result.status, result.detail
        elif result and result.reference is None and window is None and now < log.arrival + 1:
            state, detail = Status.TRAINING, "fitted; waiting for its next frame"
        elif result and now < log.arrival + max(result.valid_for or 1, 2.5 * (log.interval or 0)):
            state, detail = result.status, result.detail
        else:
            state, detail = Status.STOPPED, "no frames are arriving"
        return {
            "state": state,
            "detail": detail,
            "learned": learned,
            "progress": window and window.progress,
            "failure": window and window.failure and window.failure[1],
            "fps": log.interval and 1 / log.interval,
            "latency": log.latency,
            "age": result and result.age,
            "frames": log.frames,
            "skipped": log.skipped,
            "lost": log.lost,
            "malformed": log.malformed,
        }

    def _why_closed(self, views: dict[str, dict[str, Any]]) -> tuple[str, str]:
        if self._session.held:
            return Status.HELD, "held by a command, until resume"
        if self._session.refusal:
            return self._session.refusal
        if not views:
            return "waiting", "no frame has arrived yet"

        def rank(name: str) -> tuple[int, int]:
            """A fault that vetoes comes first, then a view that votes, then one that trains."""
            state, learned = views[name]["state"], views[name]["learned"]
            quiet = {Status.OK: 1, Status.TRAINING: 2, Status.STOPPED: 3}
            return quiet.get(state, 0 if learned else 2), state == Status.TRAINING

        name = min(views, key=rank)
        if views[name]["state"] == Status.OK:
            return "outside", "the breath is outside the window"
        return views[name]["state"], f"{name}: {views[name]['detail']}"
