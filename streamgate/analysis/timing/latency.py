"""The delay from true motion to the gate, and the `latency` that makes up for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from streamgate.analysis.belt import Belt
from streamgate.analysis.timing.clocks import Timing
from streamgate.analysis.timing.comparison import Comparison
from streamgate.analysis.timing.courses import Course
from streamgate.analysis.timing.delay import Delay, NoDelay
from streamgate.analysis.timing.edges import lateness
from streamgate.analysis.traces import Trace
from streamgate.data import Clip
from streamgate.gating.rules import Rule
from streamgate.respiration.sampling import LONGEST_GAP


class ViewDelay(NamedTuple):
    delay: Delay  # from the motion to the gate's decision
    age: float  # seconds of it that the gate knows of, and forecasts over by itself

    @property
    def unknown(self) -> float:
        return self.delay.seconds - self.age


@dataclass(frozen=True)
class Latency:
    views: dict[str, ViewDelay]
    refused: dict[str, str]  # why the other views give no delay
    wait: float  # seconds by which the decision in force is old, on average
    opening: np.ndarray  # seconds by which each breath's edge was late
    closing: np.ndarray
    extra: float  # seconds that the equipment takes

    @property
    def slower(self) -> dict[str, float]:
        """Seconds by which views clearly lag the quickest ones."""
        least = self._least
        return {view: self.views[view].unknown - least for view in self._lagging}

    @property
    def _lagging(self) -> list[str]:
        most = min(view.unknown + view.delay.uncertainty for view in self.views.values())
        return [name for name, v in self.views.items() if v.unknown - v.delay.uncertainty > most]

    @property
    def _least(self) -> float:
        lagging = self._lagging
        return float(np.median([v.unknown for n, v in self.views.items() if n not in lagging]))

    @property
    def setting(self) -> float:
        """The `latency` with which the gate's edges are on time, on average."""
        return max(self._least, 0) + self.wait + self.extra


def measure(
    belt: Belt,
    timings: Mapping[str, Timing],
    traces: Mapping[str, Trace],
    clips: Mapping[str, Clip],
    rule: Rule | None,
    *,
    extra: float = 0.0,
    within: float | None = None,
) -> Latency:
    """Raises NoDelay where no view gives a delay."""
    views, refused, decided, compared = {}, {}, {}, {}
    for view in (view for view in traces if view in timings):
        (shift, transit), trace, clip = timings[view], traces[view], clips[view]
        trace = replace(trace, time=trace.time + shift)
        age = float(np.median(trace.age))
        transit = age if transit is None else transit
        decided[view] = replace(trace, time=trace.time + transit + trace.age - age)
        compared[view] = Comparison(belt, trace, replace(clip, times=clip.times + shift), within)
        try:
            views[view] = ViewDelay(_to_the_gate(compared[view].delay, transit), age)
        except NoDelay as why:
            refused[view] = str(why)
    if not views:
        causes = [f"View {view!r}: {why}." for view, why in refused.items()]
        raise NoDelay(" ".join(["the trace gives no delay.", *causes[:3]]))
    course, surest = Course(decided), min(views, key=lambda view: views[view].delay.uncertainty)
    opening, closing = lateness(compared[surest], rule, course.openings)
    steps = np.diff(course.times)
    steps = steps[steps <= LONGEST_GAP]
    wait = float(steps @ steps / (2 * steps.sum())) if steps.any() else 0.0
    return Latency(views, refused, wait, opening + extra, closing + extra, extra)


def _to_the_gate(of_images: Delay, transit: float) -> Delay:
    delay = of_images._replace(seconds=of_images.seconds + transit)
    if delay.seconds + delay.uncertainty < 0:
        raise NoDelay(
            f"the images come {-1000 * delay.seconds:.0f} ms before the motion, so the trace "
            "itself is late, or its clock is"
        )
    return delay
