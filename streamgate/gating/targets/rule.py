"""Apply a TargetWindow."""

import math
from collections.abc import Mapping

import numpy as np

from streamgate.data import Fault, Found, Status
from streamgate.gating.rule_state import RuleState, escape
from streamgate.gating.rules import TargetWindow
from streamgate.gating.targets.tracker import TargetTracker
from streamgate.gating.tracker import Breath


class TargetRule(RuleState):
    """Drift is no fault here: the target is in its margin or not, wherever end-exhale lies."""

    exhale_window = None

    def __init__(self, rule: TargetWindow, trackers: Mapping[str, TargetTracker]) -> None:
        super().__init__(rule.hysteresis)
        self._name = rule.target or (next(iter(trackers)) if len(trackers) == 1 else "")
        self._margins = rule.margins
        if self._name not in trackers:
            wanted = f"the target {self._name!r}" if self._name else "one target"
            detail = f"the rule needs {wanted}, and those marked are {list(trackers)}"
            self.fault = Fault(Status.NO_TARGET, detail)
            return
        self._tracker = trackers[self._name]
        if len(self._margins) not in (1, axes := self._tracker.target.mask.ndim):
            detail = f"target {self._name!r} has {axes} axes, so give one margin or {axes}"
            self.fault = Fault(Status.NO_TARGET, detail)

    def _room(self, offset: tuple[float, ...]) -> float:
        """mm from the margin's edge, negative outside it."""
        if len(self._margins) == 1:
            return self._margins[0] - math.hypot(*offset)
        return min(side - abs(mm) for side, mm in zip(self._margins, offset, strict=True))

    def judge(self, targets: Mapping[str, Found]) -> Fault | None:
        self._found = found = targets[self._name]
        self.remark = ""
        if self._room(found.drift) < self._hysteresis:
            self.remark = (
                f"target {self._name!r} has drifted by {math.hypot(*found.drift):.1f} mm at "
                "end-exhale, out of its margin: reposition the patient, or recentre"
            )
        if found.error <= min(self._margins) or self._room(found.predicted) < 0:
            return None
        return Fault(
            Status.TARGET_UNCERTAIN,
            f"target {self._name!r} is known only to {found.error:.1f} mm, more than its margin",
        )

    def _margin(self, breath: Breath, now: float) -> float:
        return self._room(self._found.predicted)

    def _escape(self, breath: Breath) -> float:
        """The breath moves the target along a line, which leaves the margin at two amplitudes."""
        at, way = (
            np.divide(v, self._margins) for v in (self._found.predicted, self._tracker.slope)
        )
        if len(self._margins) == 1:
            speed, along = way @ way + 1e-12, at @ way
            half = math.sqrt(max(along**2 + speed * (1 - at @ at), 0))
            down, up = (half + along) / speed, (half - along) / speed
        else:
            at, speed = at * np.sign(way), abs(way) + 1e-12
            down, up = ((1 + at) / speed).min(), ((1 - at) / speed).min()
        return escape(breath, float(down), float(up), self._speed(breath), breath.exhale)
