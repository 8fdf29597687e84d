"""Each view's results as arrays, and the figures that sum them up."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import nan

import numpy as np

from streamgate.data import Result, Status
from streamgate.data.status import ASTRAY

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
    drift: np.ndarray  # mm
    targets: dict[str, np.ndarray]  # (frames, 3) mm from the planned place
    age: np.ndarray
    valid_for: np.ndarray
    rows: np.ndarray  # each frame's place among the results of all views

    def has(self, *statuses: Status) -> np.ndarray:
        return np.isin(self.status, [STATUSES.index(status) for status in statuses])

    @property
    def sound(self) -> np.ndarray:
        """The frames whose amplitude is the patient's, also where the gate was shut."""
        return np.isfinite(self.amplitude) & ~self.has(*ASTRAY, Status.TIME_REVERSED)

    @property
    def breath(self) -> np.ndarray:
        """The indices of the sound frames whose polarity is known, by rising time."""
        known = np.flatnonzero(self.sound & ~self.has(Status.POLARITY_UNKNOWN))
        return known[np.unique(self.time[known], return_index=True)[1]]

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
        gated, whole = self._gated(values, latency)
        return _spread(gated), _spread(whole), unit

    def target_motion(self, name: str, latency: float = 0.0) -> tuple[float | None, float | None]:
        """mm from its planned place that it stays within: (while open, over all frames)."""
        parts = zip(*(self._gated(axis, latency) for axis in self.targets[name].T), strict=True)
        gated, whole = (np.linalg.norm(part, axis=0) for part in parts)
        return _most(gated), _most(whole)

    def _gated(self, values: np.ndarray, latency: float) -> tuple[np.ndarray, np.ndarray]:
        """(the values when the open gate acts, all that are known)."""
        known = np.flatnonzero(np.isfinite(values))
        if not len(known):
            return values[known], values[known]
        known = known[np.argsort(self.time[known], kind="stable")]
        acting = self.time[self.open & np.isfinite(values)] + latency
        return np.interp(acting, self.time[known], values[known]), values[known]


def _spread(values: np.ndarray) -> float | None:
    return float(np.ptp(np.percentile(values, SPREAD))) if len(values) else None


def _most(values: np.ndarray) -> float | None:
    return float(np.percentile(values, SPREAD[1])) if len(values) else None


def _by_row(listed: array, count: int) -> np.ndarray:
    """From (row, three numbers) over and over. A target may be marked on the way."""
    known, table = np.reshape(listed, (-1, 4)), np.full((count, 3), nan)
    table[known[:, 0].astype(int)] = known[:, 1:]
    return table


def collect(results: Iterable[Result], order: Iterable[str] = ()) -> dict[str, Trace]:
    """A trace for each view that has results: first those in `order`, then others as they come."""
    rows: dict[str, array] = defaultdict(lambda: array("d"), {view: array("d") for view in order})
    details: dict[str, dict[Status, str]] = defaultdict(dict)
    offsets: dict[str, dict[str, array]] = defaultdict(lambda: defaultdict(lambda: array("d")))
    number = {status: index for index, status in enumerate(STATUSES)}
    for row, r in enumerate(results):
        gate = r.open, number[r.status], r.age, r.valid_for, row
        values = r.time, r.amplitude, r.displacement, r.rate, r.drift, *gate
        for name, found in r.targets.items():
            offset = (0.0, *found.offset)[-3:]
            offsets[r.view][name].extend([len(rows[r.view]) // len(values), *offset])
        rows[r.view].extend([nan if value is None else value for value in values])
        details[r.view].setdefault(r.status, r.detail)
    traces = {}
    for view, flat in rows.items():
        table = np.reshape(flat, (-1, 10))
        timed = np.isfinite(table[:, 0])
        targets = {name: _by_row(own, len(table))[timed] for name, own in offsets[view].items()}
        time, amplitude, mm, rate, drift, is_open, status, age, valid_for, place = table[timed].T
        if len(time):
            said = is_open > 0, status.astype(int), details[view]
            timing = age, valid_for, place.astype(int)
            traces[view] = Trace(time, amplitude, mm, rate, *said, drift, targets, *timing)
    return traces
