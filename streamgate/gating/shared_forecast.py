"""One trace from interleaved views that are each too slow to follow the breathing alone."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from streamgate.gating.checks.time_order import Timing
from streamgate.gating.rule_state import RuleState
from streamgate.gating.tracker import Breath, Sample, Tracker
from streamgate.gating.view_state import ViewState, is_turned, moved_zero
from streamgate.reference.model import Reference
from streamgate.reference.view import View

SLOW = 0.3  # seconds between a view's frames, above which it misses the turns of a quick breath
DENSER = 0.6  # share of the view's interval, below which other views must be adding samples


class SharedForecast:
    """It starts when the first slow view is seen, so that fast views never pay for it."""

    def __init__(self) -> None:
        self._tracker: Tracker | None = None
        self._views: Mapping[str, View] = {}

    @property
    def knows_exhale(self) -> bool:
        return self._tracker is not None and self._tracker.knows_exhale

    def swap(self, reference: Reference) -> None:
        zero = None
        for name, view in reference.views.items():
            old = self._views.get(name, view)
            if self._tracker and old.identity != view.identity:
                if (moved := moved_zero(old, view)) is None:
                    self._tracker.rescale(view.calibration.trace[1], view.exhale)
                elif not old.untied:
                    zero = moved
            if is_turned(old, view):
                self._tracker = None
        if self._tracker and zero is not None:
            self._tracker.move_zero(zero)
        self._views = reference.views

    def follow(
        self, state: ViewState, sample: Sample, timing: Timing, rule: RuleState
    ) -> Breath | None:
        """Take a view's sample. Answer in its place where that view is the slower by far."""
        interval = state.time_order.interval
        if self._tracker is None:
            if interval <= SLOW or len(self._views) == 1:
                return None
            times, amplitudes = self._interleaved_with(state.view)
            self._tracker = Tracker(times, amplitudes, state.view.exhale)
            self._tracker.rests_at(state.tracker.exhale)
        needed = interval > SLOW and self._tracker.interval < DENSER * interval
        time = timing.now - timing.age - (timing.time - sample.time)  # on the clock of all views
        breath = self._tracker.follow(replace(sample, time=time), rule.exhale_window)
        return breath if needed else None

    def _interleaved_with(self, own: View) -> np.ndarray:
        """The training traces of all views on this one's clock, while it was training, as one."""
        trace, clock = own.calibration.trace, own.clip.clock
        if clock is None:
            return trace
        views = self._views.values()
        merged = np.hstack([view.calibration.trace for view in views if view.clip.clock == clock])
        merged = merged[:, (merged[0] >= trace[0, 0]) & (merged[0] <= trace[0, -1])]
        return merged[:, np.argsort(merged[0], kind="stable")]
