"""Each view's results as arrays, and the figures that sum them up."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

import numpy as np

from streamgate.data import Result, Status

STATUSES = list(Status)
SPREAD = 5, 95  # percentiles between which motion is measured


@dataclass(frozen=True)
class Trace:
    """One view's results, a value a frame. What is unknown is NaN."""

    time: np.ndarray
    amplitude: np.ndarray
    displacement: np.ndarray  # mm
    rate: np.ndarray
    open: np.ndarray
    status: np.ndarray  # index into STATUSES
    details: dict[Status, str]  # the first that came with each status

    @property
    def trusted(self) -> np.ndarray:
        return self.status == STATUSES.index(Status.OK)

    @property
    def duty_cycle(self) -> float:
        """The share of frames with an open gate, once training was over."""
        gated = self.status != STATUSES.index(Status.TRAINING)
        return float(self.open[gated].mean()) if gated.any() else 0.0

    @property
    def breaths_per_minute(self) -> float | None:
        known = self.rate[np.isfinite(self.rate)]
        return float(np.median(known)) if len(known) else None

    @property
    def faults(self) -> list[tuple[Status, int]]:
        """How many frames were distrusted for each reason, commonest first."""
        counts = Counter(self.status[~self.trusted].tolist())
        return [(STATUSES[status], count) for status, count in counts.most_common()]

    def motion(self, latency: float = 0.0) -> tuple[float | None, float | None, str]:
        """(while the gate is open, over all frames, unit). The gate acts `latency` seconds late."""
        in_mm = np.isfinite(self.displacement).any()
        values, unit = (self.displacement, "mm") if in_mm else (100 * self.amplitude, "%")
        known = np.flatnonzero(np.isfinite(values))
        if not len(known):
            return None, None, unit
        known = known[np.argsort(self.time[known], kind="stable")]
        gated = np.interp(self.time[self.open] + latency, self.time[known], values[known])
        return _spread(gated), _spread(values[known]), unit


def _spread(values: np.ndarray) -> float | None:
    return float(np.ptp(np.percentile(values, SPREAD))) if len(values) else None


def collect(results: Iterable[Result], order: Iterable[str] = ()) -> dict[str, Trace]:
    """A trace for each view that has results: first those in `order`, then others as they come."""
    rows: dict[str, array] = defaultdict(lambda: array("d"), {view: array("d") for view in order})
    details: dict[str, dict[Status, str]] = defaultdict(dict)
    number = {status: index for index, status in enumerate(STATUSES)}
    for r in results:
        values = r.time, r.amplitude, r.displacement, r.rate, r.open, number[r.status]
        rows[r.view].extend([nan if value is None else value for value in values])
        details[r.view].setdefault(r.status, r.detail)
    traces = {}
    for view, flat in rows.items():
        table = np.reshape(flat, (-1, 6))
        time, amplitude, mm, rate, is_open, status = table[np.isfinite(table[:, 0])].T
        if len(time):
            status = status.astype(int)
            traces[view] = Trace(time, amplitude, mm, rate, is_open > 0, status, details[view])
    return traces
