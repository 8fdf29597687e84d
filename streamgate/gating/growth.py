"""Let the reference grow with the patient, in the background, and the same way in every replay.

What is collected, and the frame at which it takes over, depend on the frames alone.
"""

import threading

from streamgate.gating.checks.time_order import Timing
from streamgate.gating.tracker import Breath
from streamgate.gating.view_state import Placement, ViewState
from streamgate.reference.growth import grown, with_growth_of
from streamgate.reference.view import View

LEARNING = 2.0  # seconds of frames that the background has, several times what it takes


class _Learner(threading.Thread):
    def __init__(self, state: ViewState, now: float) -> None:
        super().__init__(daemon=True)
        self.state, self.collector, self.since = state, state.collector, now
        self.grown: View | None = None
        self.start()

    def run(self) -> None:
        self.grown = grown(self.collector.view, self.collector.window)


class Growth:
    """One view grows at a time."""

    def __init__(self) -> None:
        self._learner: _Learner | None = None

    def follow(
        self, state: ViewState, timing: Timing, placement: Placement, breath: Breath
    ) -> tuple[str, View] | None:
        """Take a trusted frame. Gives a view that has grown, with its name, when that is due."""
        collector, learner = state.collector, self._learner
        if not collector.lowest < breath.exhale < collector.highest:
            if not placement.stale:
                collector.add(placement.volume, timing.time, placement.coordinate, breath.exhale)
            if collector.full and not learner:
                self._learner = _Learner(state, timing.now)
        if learner is None or abs(timing.now - learner.since) < LEARNING:
            return None
        self._learner, state = None, learner.state
        if state.collector is not learner.collector:  # the view has been replaced meanwhile
            return None
        learner.join()  # which waits only where frames come far faster than real time
        if learner.grown is None:
            state.collector.refuse()
            return None
        return state.name, with_growth_of(learner.grown, state.view)
