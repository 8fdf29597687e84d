"""The breathing and the gate over time, from all views that share a clock."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamgate.analysis.traces import STATUSES, Trace
from streamgate.data import Status
from streamgate.gating.shared_forecast import SLOW
from streamgate.respiration.sampling import PAUSE, bridged, frame_interval

RATE = 25.0  # samples a second, as Varian's own cameras take
NO_VOTE = Status.TRAINING, Status.POLARITY_UNKNOWN, Status.TOO_FEW_FRAMES, Status.NO_BREATHING


class Opening(NamedTuple):
    start: float
    end: float
    closed_by: str  # "outside" the window, "expired", the recording's "end", or a frame's status


class Sampled(NamedTuple):
    times: np.ndarray  # RATE a second, from the first frame
    amplitude: np.ndarray  # NaN where it is unknown
    open: np.ndarray


@dataclass(frozen=True)
class Course:
    traces: Mapping[str, Trace]

    def _pooled(self, values: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(values)[self._order]

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(np.concatenate([t.time for t in self.traces.values()]), kind="stable")

    @cached_property
    def times(self) -> np.ndarray:
        return self._pooled([trace.time for trace in self.traces.values()])

    @cached_property
    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """(times, amplitudes) of the breath. Views that are taken together are averaged."""
        own = [(t.time[i], t.amplitude[i]) for t in self.traces.values() for i in [t.breath]]
        times, first = np.unique(np.concatenate([t for t, _ in own]), return_index=True)
        total, count = np.zeros(len(times)), np.zeros(len(times))
        for its_times, amplitude in own:
            if len(its_times) > 1 and frame_interval(its_times) <= SLOW:
                part = slice(*np.searchsorted(times, its_times[[0, -1]]))
                values = bridged(times[part], its_times, amplitude, PAUSE * SLOW)
                total[part] += np.nan_to_num(values)
                count[part] += np.isfinite(values)
        alone = np.concatenate([amplitude for _, amplitude in own])[first]
        return times, np.divide(total, count, out=alone, where=count > 0)

    @cached_property
    def millimetres(self) -> float | None:
        """In one unit of amplitude: the median over the frames whose view has a spacing."""
        with np.errstate(invalid="ignore", divide="ignore"):
            ratios = np.concatenate([t.displacement / t.amplitude for t in self.traces.values()])
        return float(np.median(known)) if len(known := ratios[np.isfinite(ratios)]) else None

    @cached_property
    def openings(self) -> list[Opening]:
        """On the frames' times. Each decision stands until the next one, or until it expires."""
        traces = self.traces.values()
        voting = ~self._pooled([trace.has(*NO_VOTE) for trace in traces])
        is_open, valid_for, status = (
            self._pooled([getattr(trace, name) for trace in traces])[voting]
            for name in ("open", "valid_for", "status")
        )
        if not is_open.any():
            return []
        times = self.times[voting]
        following = np.append(times[1:], times[-1])
        ends = np.minimum(following, times + valid_for)
        goes_on = np.append(is_open[:-1] & is_open[1:] & (ends == following)[:-1], False)

        def cause(last: int) -> str:
            if last == len(times) - 1 or ends[last] < following[last]:
                return "end" if last == len(times) - 1 else "expired"
            return "outside" if (why := STATUSES[status[last + 1]]) == Status.OK else why.value

        firsts, lasts = (np.flatnonzero(is_open & ~on) for on in (np.roll(goes_on, 1), goes_on))
        spans = zip(times[firsts].tolist(), ends[lasts].tolist(), lasts.tolist(), strict=True)
        return [Opening(start, end, cause(last)) for start, end, last in spans if end > start]

    @cached_property
    def sampled(self) -> Sampled:
        times = self.times[0] + np.arange(int(np.ptp(self.times) * RATE + 1e-6) + 1) / RATE
        edges = [edge for opening in self.openings for edge in opening[:2]]
        is_open = np.searchsorted(edges, times, "right") % 2 == 1
        return Sampled(times, bridged(times, *self.samples), is_open)


def courses(traces: Mapping[str, Trace], clocks: Mapping[str, str | None]) -> list[Course]:
    together: dict[object, dict[str, Trace]] = defaultdict(dict)
    for view, trace in traces.items():
        together[clocks.get(view) or (view,)][view] = trace
    return [Course(group) for group in together.values()]
