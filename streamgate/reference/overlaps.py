"""Find the pairs of views that time ties together."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streamgate.data import Clip
from streamgate.reference import simultaneity
from streamgate.respiration.sampling import frame_interval

LEAST_AGREEMENT = 0.85  # two files that both start at 0 overlap, but their motion disagrees


class Overlap(NamedTuple):
    """The frames `rows` of view `a` were taken when view `b` was at `reading @ its trace`."""

    a: int
    rows: np.ndarray
    b: int
    reading: sparse.csr_array
    correlation: float


def on_one_clock(
    clips: Sequence[Clip], find: Callable[[np.ndarray], list[tuple[int, int]]]
) -> Iterator[tuple[int, int]]:
    """The pairs that `find` makes of the spans of the clips that name the same clock."""
    for clock in sorted({clip.clock for clip in clips if clip.clock is not None}):
        members = [i for i, clip in enumerate(clips) if clip.clock == clock]
        spans = np.array([clips[i].times[[0, -1]] for i in members])
        yield from ((members[a], members[b]) for a, b in find(spans))


def overlaps(clips: Sequence[Clip], traces: Sequence[np.ndarray]) -> list[Overlap]:
    found = []
    for pair in on_one_clock(clips, simultaneity.overlapping):
        # The faster view is the one to interpolate.
        b, a = sorted(pair, key=lambda view: frame_interval(clips[view].times))
        rows, reading = simultaneity.interpolation(clips[b].times, clips[a].times)
        ours, theirs = traces[a][rows], reading @ traces[b]
        if (
            len(rows) >= 12
            and min(ours.std() / traces[a].std(), theirs.std() / traces[b].std()) > 0.4
        ):
            correlation = float(np.corrcoef(ours, theirs)[0, 1])
            if abs(correlation) >= LEAST_AGREEMENT:
                found.append(Overlap(a, rows, b, reading, correlation))
    return found
