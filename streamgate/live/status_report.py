"""Each view's state and counters, gathered into the status message of docs/wire.md."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec

from streamgate.data import Frame, Result, Status
from streamgate.data.expiry import SILENT_AFTER, VALID_INTERVALS, Decision
from streamgate.data.status import ASTRAY
from streamgate.gating.rules import TargetWindow, rule_to_table
from streamgate.live.session.session import Session
from streamgate.live.sources.inbox import Problem
from streamgate.respiration.sampling import next_interval

SMOOTHING = 0.1  # weight of the newest frame in the latency
BRIEFLY = 1.0  # seconds for which a state without an expiry of its own is shown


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
    interval: float = 0.0
    latency: float | None = None

    def note(self, result: Result, arrival: float) -> bool:
        """Whether the view's status has changed."""
        last, self.result, self.arrival = self.result, result, arrival
        return last is None or last.status != result.status

    def current(self, now: float) -> Result | None:
        """The newest result, until the view's next frame is overdue."""
        valid_for = max(
            (self.result and self.result.valid_for) or BRIEFLY, VALID_INTERVALS * self.interval
        )
        return self.result if Decision(False, self.arrival, valid_for).seconds_left(now) else None


class StatusReport:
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
                log.interval = next_interval(log.interval, step)
        if result is None:
            log.skipped += 1
            return False
        mean = log.latency or now - arrival
        log.latency = mean + SMOOTHING * (now - arrival - mean)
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
        is_open = session.is_open(now)
        silent = not is_open and self._is_silent(now)
        views = {name: self._view(name, now, silent) for name in names}
        reason, detail = ("open", "") if is_open else self._why_closed(views)
        placed = [log for log in self.views.values() if log.result and log.result.coordinate]
        newest = max(placed, key=lambda log: log.arrival).result if placed else None
        return {
            "open": is_open,
            "valid_for": session.valid_for(now) if is_open else 0.0,
            "reason": reason,
            "detail": detail,
            "reference": reference and reference.id,
            "rule": rule_to_table(session.rule),
            "window": session.window,
            "views": views,
            "drift": newest and newest.drift,
            "targets": self._targets(newest),
            "recentred": session.recentres[-1] if session.recentres else None,
            "problems": self.problems,
            "problem": self.problem,
        }

    def knows_exhale(self, now: float) -> bool:
        """Whether the last breaths were seen, and frames that show the patient still arrive."""
        gate, results = self._session.gate, (log.current(now) for log in self.views.values())
        unseen = ASTRAY - {Status.NEEDS_RECENTRE}  # that view's images are sound, and wait for this
        showing = any(r and r.coordinate and r.status not in unseen for r in results)
        return gate is not None and gate.knows_exhale and showing

    def _is_silent(self, now: float) -> bool:
        """Whether the scanner has stopped. One slice of many is missed only seconds later."""
        logs = [log for name, log in self.views.items() if self._session.is_learned(name)]
        last = max((log.arrival for log in logs), default=now)
        waits = [log.arrival + (log.interval or math.inf) - last for log in logs]
        due = min((wait for wait in waits if wait > 0), default=math.inf)  # the next view's turn
        return now - last > max(VALID_INTERVALS * due, due + SILENT_AFTER)

    def _targets(self, newest: Result | None) -> dict[str, Any]:
        """Each marked target as the newest frame found it, or None before there has been one."""
        reference = self._session.reference
        found = newest.targets if newest and reference and newest.reference == reference.id else {}
        names = reference.targets if reference else ()
        return {name: msgspec.to_builtins(found.get(name)) for name in names}

    def _state(self, name: str, log: ViewLog, now: float, silent: bool) -> tuple[Status, str]:
        window, result = self._session.training.windows.get(name), log.result
        if window and not self._session.is_learned(name):
            stopped = window.has_stopped(now)
            if stopped or result is None or result.status == Status.TRAINING:
                return window.state(stopped)
        elif silent or not (result := log.current(now)):
            return Status.STOPPED, "no frames are arriving"
        elif result.reference is None and window is None:
            return Status.TRAINING, "fitted; waiting for its next frame"
        return result.status, result.detail

    def _view(self, name: str, now: float, silent: bool) -> dict[str, Any]:
        log, window = self.views.get(name) or ViewLog(), self._session.training.windows.get(name)
        state, detail = self._state(name, log, now, silent)
        return {
            "state": state,
            "detail": detail,
            "learned": self._session.is_learned(name),
            "progress": window and window.progress,
            "failure": window and window.failure and window.failure.detail,
            "fps": 1 / log.interval if log.interval else None,
            "latency": log.latency,
            "drift": log.result and log.result.drift,
            "age": log.result and log.result.age,
            "frames": log.frames,
            "skipped": log.skipped,
            "lost": log.lost,
            "malformed": log.malformed,
        }

    def _why_closed(self, views: dict[str, dict[str, Any]]) -> tuple[str, str]:
        if self._session.output_fault:
            return Status.OUTPUT_FAILED, self._session.output_fault
        if self._session.held:
            return Status.HELD, "held by a command, until resume"
        if self._session.refusal:
            return self._session.refusal
        if not views:
            return "waiting", "no frame has arrived yet"

        def rank(name: str) -> tuple[int, int]:
            """A fault that vetoes comes first, then a view that votes, then one that does not."""
            state, learned = views[name]["state"], views[name]["learned"]
            quiet = {
                Status.OK: 1,
                Status.POLARITY_UNKNOWN: 2,
                Status.TRAINING: 2,
                Status.STOPPED: 3,
            }
            return quiet.get(state, 0 if learned else 2), state == Status.TRAINING

        name, aims = min(views, key=rank), isinstance(self._session.rule, TargetWindow)
        if views[name]["state"] == Status.OK:
            if drifted := views[name]["detail"]:
                return Status.DRIFT, drifted
            what = "target is outside its margin" if aims else "breath is outside the window"
            return "outside", f"the {what}"
        return views[name]["state"], f"{name}: {views[name]['detail']}"
