"""The last half minute of results, gate states and windows.

Views may count time on unrelated clocks, so everything here is on the monitor's own clock.
"""

from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

from streamgate.data import Result, Status

SPAN = 30.0  # seconds
STEP = 0.04  # seconds; a faster view is thinned to this
RECENT = 16  # whole results kept of each view, to find the one for a fetched frame
TRUSTED = Status.OK, Status.HELD  # a hold closes the gate, but finds nothing wrong with the frame


class Sample(NamedTuple):
    time: float
    amplitude: float | None
    predicted: float | None
    coordinate: tuple[float, ...] | None
    trusted: bool


class Changes:
    """A value through time."""

    def __init__(self) -> None:
        self._changes: deque[tuple[float, Any]] = deque()

    def note(self, value: Any, now: float) -> None:
        if not self._changes or self._changes[-1][1] != value:
            self._changes.append((now, value))
        while len(self._changes) > 1 and self._changes[1][0] < now - SPAN:
            self._changes.popleft()

    def spans(self, until: float) -> list[tuple[float, float, Any]]:
        """(start, stop, value), where there was one."""
        pairs = pairwise([*self._changes, (until, None)])
        return [(start, stop, value) for (start, value), (stop, _) in pairs if value]


class History:
    def __init__(self) -> None:
        self.samples: dict[str, deque[Sample]] = {}
        self.states, self.windows = Changes(), Changes()
        self._results: dict[str, deque[Result]] = {}
        self._heard: dict[str, float] = {}

    def add(self, result: Result, now: float) -> None:
        self._results.setdefault(result.view, deque(maxlen=RECENT)).append(result)
        self._heard[result.view] = time = now - (result.age or 0.0)
        samples = self.samples.setdefault(result.view, deque())
        if not samples or time - samples[-1].time >= STEP:
            place = result.amplitude, result.predicted, result.coordinate
            samples.append(Sample(time, *place, result.status in TRUSTED))
        while len(samples) > 1 and samples[0].time < now - SPAN:
            samples.popleft()

    def mark(self, state: str, window: list[float] | None, now: float) -> None:
        """Note the gate's state and its window, and forget what has scrolled away."""
        self.states.note(state, now)
        self.windows.note(window, now)
        for view in [view for view, heard in self._heard.items() if heard < now - SPAN]:
            del self.samples[view], self._results[view], self._heard[view]

    def newest(self, views: list[str]) -> Result | None:
        """The newest result of any of these views."""
        known = [view for view in views if view in self._heard]
        return self._results[max(known, key=self._heard.__getitem__)][-1] if known else None

    def result(self, view: str, seq: int) -> Result | None:
        """The result for frame `seq` if it is still here, or else the view's newest."""
        results = reversed(self._results.get(view, ()))
        return next((r for r in results if r.seq == seq), self.newest([view]))

    def age(self, view: str, time: float, now: float) -> float | None:
        """Seconds since the view's frame of that `time` was taken."""
        newest = self.newest([view])
        if newest is None or newest.time is None:
            return None
        return now - self._heard[view] + newest.time - time
