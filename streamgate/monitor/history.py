"""The last half minute of results and gate states, as the columns that the page plots.

Views may count time on unrelated clocks, so everything here is on the monitor's own clock.
"""

from collections import deque
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from streamgate.data import Result
from streamgate.monitor import style

SPAN = 30.0  # seconds
STEP = 0.04  # seconds; a faster view is thinned to this
PAUSE = 2.5  # seconds without a result that break a line
TAIL = 1.5  # seconds of the way through the embedding
MAX_LINES = 6  # views drawn in the trace
RECENT = 16  # whole results kept of each view, to find the one for a fetched frame


class Sample(NamedTuple):
    time: float
    amplitude: float | None  # None breaks the line
    predicted: float | None
    coordinate: tuple[float, ...] | None


class History:
    def __init__(self) -> None:
        self._samples: dict[str, deque[Sample]] = {}
        self._results: dict[str, deque[Result]] = {}
        self._states: deque[tuple[float, str]] = deque()  # each change of the gate's state

    def add(self, result: Result, now: float) -> None:
        self._results.setdefault(result.view, deque(maxlen=RECENT)).append(result)
        samples = self._samples.setdefault(result.view, deque())
        time = now - (result.age or 0.0)
        gap = time - samples[-1].time if samples else STEP
        if gap > PAUSE:
            samples.append(Sample(time, None, None, None))
        if gap >= STEP or not samples:
            samples.append(Sample(time, result.amplitude, result.predicted, result.coordinate))
        while len(samples) > 1 and samples[0].time < now - SPAN:
            samples.popleft()

    def mark(self, state: str, now: float) -> None:
        """Note the gate's state, and forget what has scrolled away."""
        if not self._states or self._states[-1][1] != state:
            self._states.append((now, state))
        while len(self._states) > 1 and self._states[1][0] < now - SPAN:
            self._states.popleft()
        for view in [view for view, line in self._samples.items() if line[-1].time < now - SPAN]:
            del self._samples[view], self._results[view]

    def result(self, view: str | None, seq: int | None = None) -> Result | None:
        """The result for frame `seq` if it is still here, or else the view's newest."""
        results = self._results.get(view or "", ())
        newest = results[-1] if results else None
        return next((r for r in reversed(results) if r.seq == seq), newest)

    def columns(
        self, now: float, colours: Mapping[str, str], followed: str | None, latency: float
    ) -> dict[str, Any]:
        """{data source: its columns}. The followed view is drawn last, and so on top."""
        drawn = sorted(self._samples, key=lambda view: view == followed)[-MAX_LINES:]
        lines = {view: self._samples[view] for view in drawn}
        own = self._samples.get(followed or "", ())
        tail = [s.coordinate for s in own if s.coordinate and s.time > now - TAIL]
        ahead = own if latency else ()
        spans = list(pairwise([*self._states, (now, "")]))
        return {
            "traces": {
                "x": [[round(s.time - now, 3) for s in line] for line in lines.values()],
                "y": [[_rounded(s.amplitude) for s in line] for line in lines.values()],
                "colour": [colours.get(view, style.MUTED) for view in lines],
            },
            "forecast": {
                "x": [round(s.time - now + latency, 3) for s in ahead],
                "y": [_rounded(s.predicted) for s in ahead],
            },
            "states": {
                "start": [start - now for (start, _), _ in spans],
                "stop": [stop - now for _, (stop, _) in spans],
                "state": [state for (_, state), _ in spans],
            },
            "tail": {"x": [point[0] for point in tail], "y": [point[1] for point in tail]},
            "point": {"x": [p[0] for p in tail[-1:]], "y": [p[1] for p in tail[-1:]]},
        }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3)
