"""One run from first frame to last: train, ask for fits, and gate.

A session has no sockets and no clock. All that changes it comes through `arrive`, `process`,
`skip` and `apply`, so a recording of those calls gives the same results again.
"""

from collections.abc import Mapping
from typing import Any

from streamgate.data import Fault, Frame, InputError, Result, Status, limits
from streamgate.gating.checks.lateness import MAX_AGE, slow_times
from streamgate.gating.gate import Gate
from streamgate.gating.rules import AmplitudeWindow, Rule, rule_from_table
from streamgate.live.config import Config
from streamgate.live.session.pace import Pace
from streamgate.live.session.placing import PlaceCheck
from streamgate.live.session.training import Training
from streamgate.reference.model import Reference

FORGET_AFTER = 10.0  # seconds of silence after which an unlearned view may lose its place
_LATE = Status.LATE  # looking up a member of an enum is slow
_DEFAULT_RULE = AmplitudeWindow()


class Session:
    def __init__(
        self,
        training: float,
        latency: float = 0.0,
        rule: Rule = _DEFAULT_RULE,
        max_age: float = MAX_AGE,
        grow: bool = True,
    ) -> None:
        """`training` is in seconds of frame time. The rest is as for `Gate`."""
        self.training = Training(training)
        self.gate: Gate | None = None
        self.rule, self.held = rule, False
        self.refusal: Fault | None = None  # of a message of no known view, until a frame is gated
        self.output_fault: str | None = None  # while equipment cannot be told, the gate is closed
        self.recentres: list[dict[str, Any]] = []  # how far each has moved the zero
        self._settings: dict[str, Any] = {"latency": latency, "max_age": max_age, "grow": grow}
        self._pace = Pace()
        self._learned: dict[str, PlaceCheck] = {}

    @classmethod
    def of(cls, config: Config) -> "Session":
        # A view's fixed delay counts in its frames' age, so that the forecast covers it.
        delay = max((view.delay for view in config.views.values()), default=0.0)
        max_age = (config.max_age or MAX_AGE) + delay
        return cls(config.training, config.latency, config.rule, max_age, config.grow)

    @property
    def reference(self) -> Reference | None:
        return self.gate.reference if self.gate else None

    @property
    def exhale(self) -> float:
        return self.gate.exhale if self.gate else 0.0

    @property
    def window(self) -> tuple[float, float] | None:
        """The amplitudes between which the gate may open, where the rule has such edges."""
        if self.gate:
            return self.gate.window
        return (self.rule.low, self.rule.high) if isinstance(self.rule, AmplitudeWindow) else None

    def is_learned(self, view: str) -> bool:
        return view in self._learned

    def knows(self, view: str) -> bool:
        return view in self._learned or view in self.training.windows

    def is_open(self, now: float) -> bool:
        return self.gate is not None and self.gate.is_open(now + self._pace.ahead)

    def valid_for(self, now: float) -> float:
        return self.gate.valid_for(now + self._pace.ahead) if self.gate else 0.0

    def arrive(self, frame: Frame) -> float:
        """Note a frame before it is processed or skipped, and say how many seconds late it came."""
        return self._pace.measure(frame, _now(frame)) if self.knows(frame.view) else 0.0

    def process(self, frame: Frame, age: float = 0.0) -> Result:
        """Gate the frame, or train on it. Its `arrival` is the one clock over all views."""
        view = frame.view
        if self.gate and view in self._learned:
            now = _now(frame) + self._pace.ahead
            if misplaced := self._learned[view].check(frame):
                result = self.gate.fault(view, *misplaced, now)
                result.time, result.age = frame.time, age
            else:
                result = self.gate.process(view, frame.pixels, frame.time, age, now=now)
            result.seq, self.refusal = frame.seq, None
            if result.status is _LATE and self._pace.counts_frames(view):
                result.detail = slow_times(age)
            if self.training.windows:
                self.skip(frame)
            return result
        status, detail = self._train(frame)
        return Result(view, frame.time, age, status, False, 0.0, detail=detail, seq=frame.seq)

    def skip(self, frame: Frame) -> None:
        """Leave a learned view's frame ungated. If the view is retraining, it is still used."""
        if window := self.training.windows.get(frame.view):
            self.training.add(window, frame, _now(frame))

    def _train(self, frame: Frame) -> Fault:
        window = self.training.windows.get(frame.view)
        if window is None:
            if not self._make_room(_now(frame)):
                return Fault(Status.OVER_LIMIT, f"there are already {limits.MAX_VIEWS} views")
            window = self.training.start(frame.view)
        return self.training.add(window, frame, _now(frame)) or window.state()

    def _make_room(self, now: float) -> bool:
        windows = self.training.windows
        if len(windows.keys() | self._learned.keys()) < limits.MAX_VIEWS:
            return True
        for view, window in windows.items():
            in_use = view in self._learned or view in self.training.fitting
            if not in_use and now - window.arrival > FORGET_AFTER:
                del windows[view]
                self._pace.forget(view)
                return True
        return False

    def swap(self, reference: Reference) -> None:
        if self.gate:
            self.gate.swap(reference)
        else:
            self.gate = Gate(reference, rule=self.rule, **self._settings)
            self._hold_if_due()
        self._learned = {name: PlaceCheck(view.clip) for name, view in reference.views.items()}
        self.training.learned_bytes = {
            name: len(view.clip) * view.clip.frames[0].nbytes
            for name, view in reference.views.items()
        }

    def apply(self, event: Mapping[str, Any]) -> Result | None:
        """Carry out a command, or note a fault or a fit. A fault in a view has a result."""
        match event:
            case {"kind": "fault", "view": view, "status": status, "detail": detail, "now": now}:
                return self._fault(view, Status(status), detail, now)
            case {"kind": "hold" | "resume" as kind}:
                self.held = kind == "hold"
                self._hold_if_due()
            case {"kind": "output", "fault": fault}:
                self.output_fault = fault
                self._hold_if_due()
            case {"kind": "rule", "rule": {**table}}:
                self._set_rule(rule_from_table(table))  # type: ignore[arg-type]
            case {"kind": "retrain", "views": [*views]}:
                for view in self._named(views):
                    self.training.start(view)
            case {"kind": "resync", "views": [*views]}:
                for view in self._named(views):
                    self._pace.forget(view)
            case {"kind": "recentre"} if self.gate:
                moved = self.gate.recentre()
                self.recentres.append(moved._asdict() | {"detail": str(moved)})
            case {"kind": "confirm" | "flip" | "mark" | "unmark"}:
                pass  # a note for the record: the changed reference comes through `swap`
            case {"kind": "fit", "views": views}:
                self.training.begin(views)
            case {"kind": "fitted", "failures": failures}:
                self.training.end({v: Fault(Status(s), why) for v, (s, why) in failures.items()})
            case _:
                raise InputError(f"cannot do {dict(event)!r:.100}")
        return None

    def _hold_if_due(self) -> None:
        if self.gate is None:
            return
        if self.output_fault:
            self.gate.hold(Fault(Status.OUTPUT_FAILED, self.output_fault))
        elif self.held:
            self.gate.hold()
        else:
            self.gate.resume()

    def _fault(self, view: str | None, status: Status, detail: str, now: float) -> Result | None:
        learned = view in self._learned
        if learned or view not in self.training.windows:  # a view in training has no vote
            self.refusal = None if learned else Fault(status, detail)
            if self.gate:
                self.gate.fault(view or "", status, detail, now + self._pace.ahead)
        if view is None:
            return None
        unknown: Any = None  # the time and age of a message that could not be read
        reference = self.gate.reference.id if self.gate and learned else None
        return Result(view, unknown, unknown, status, False, 0.0, reference, detail=detail)

    def _set_rule(self, rule: Rule) -> None:
        if self.gate:
            self.gate.rule = rule
        self.rule = rule

    def _named(self, views: list[Any]) -> list[str]:
        """The views that a command names, or all where it names none."""
        known = list(dict.fromkeys([*self._learned, *self.training.windows]))
        for view in (view for view in views if view not in known):
            raise InputError(f"there is no view {view!r:.60}; the views are {known}")
        return views or known


def _now(frame: Frame) -> float:
    return frame.time if frame.arrival is None else frame.arrival
