"""Find the pairs of views that time ties together."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streamgate.data import Clip
from streamgate.reference.fit import simultaneity
from streamgate.respiration.filters import correlation
from streamgate.respiration.sampling import frame_interval

LEAST_AGREEMENT = 0.85  # correlation of two views that show one breath, though tissue lags
LEAST_FRAMES = 12  # that two views must share, for a correlation to mean anything
LEAST_SPREAD = 0.4  # of each view's own, so that the shared frames are not all at rest
SHIFTS = np.arange(-150, 151) / 10  # seconds by which a view is moved, to see what chance gives
OWN_LAG, OTHER_BREATH = 0.3, 1.0  # seconds: up to which tissue lags, and from which it is chance
LEAST_SHARED = 0.6  # of the overlap that a shift must keep, or it could agree by being short
BETTER = 4.0  # times less must be left unexplained at the claimed times than at any other shift
MOST_COMPARED = 300  # frames, which bounds the cost

Trace = tuple[np.ndarray, np.ndarray]  # times, and values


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


def beats_chance(ours: Trace, theirs: Trace) -> bool:
    """Whether two traces agree far better at their stated times than at any other shift.

    Regular breaths agree at any shift by whole breaths, and inversely half a breath from there.
    """
    (times, values), (other_times, other) = ours, theirs
    every = len(times) // MOST_COMPARED + 1
    times, values = times[::every], values[::every]
    wanted = times + SHIFTS[:, None]
    rows, reading = simultaneity.interpolation(other_times, wanted.ravel())
    known, read = np.zeros((2, *wanted.shape))
    known.flat[rows], read.flat[rows] = 1, reading @ other
    count = known.sum(1, keepdims=True)
    a, b = (known * (x - (known * x).sum(1, keepdims=True) / count.clip(1)) for x in (values, read))
    left = 1 - (a * b).sum(1) ** 2 / ((a * a).sum(1) * (b * b).sum(1) + 1e-30)
    enough = count[:, 0] >= LEAST_SHARED * count[len(SHIFTS) // 2]
    claimed, chance = enough & (abs(SHIFTS) <= OWN_LAG), enough & (abs(SHIFTS) >= OTHER_BREATH)
    return bool(chance.any() and BETTER * left[claimed].min() < left[chance].min())


def overlaps(clips: Sequence[Clip], traces: Sequence[np.ndarray]) -> list[Overlap]:
    """The pairs of views whose motion bears out that they were taken together."""
    found = []
    for pair in on_one_clock(clips, simultaneity.overlapping):
        # The faster view is the one to interpolate.
        b, a = sorted(pair, key=lambda view: frame_interval(clips[view].times))
        rows, reading = simultaneity.interpolation(clips[b].times, clips[a].times)
        if len(rows) < LEAST_FRAMES:
            continue
        ours, theirs = traces[a][rows], reading @ traces[b]
        spread = min(ours.std() / traces[a].std(), theirs.std() / traces[b].std())
        agreement = correlation(ours, theirs)
        if (
            spread > LEAST_SPREAD
            and abs(agreement) >= LEAST_AGREEMENT
            and beats_chance((clips[a].times[rows], ours), (clips[b].times, traces[b]))
        ):
            found.append(Overlap(a, rows, b, reading, agreement))
    return found


def spread(signs: dict[int, float], overlaps: Sequence[Overlap]) -> dict[int, float]:
    """The signs of the other views that a chain of overlaps reaches from these."""
    known, waiting = dict(signs), list(signs)
    for view in waiting:
        for overlap in overlaps:
            other = overlap.a + overlap.b - view
            if view in (overlap.a, overlap.b) and other not in known:
                known[other] = known[view] * float(np.sign(overlap.correlation))
                waiting.append(other)
    return {view: sign for view, sign in known.items() if view not in signs}
