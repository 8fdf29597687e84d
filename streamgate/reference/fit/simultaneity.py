"""What a shared clock says about two views: they overlap, or one takes over from the other."""

import numpy as np
from scipy import sparse

REACH = 0.35  # seconds; a trace is known this far from its nearest frame
PARTNERS = 4  # per view, so that the graph of pairs stays sparse
LEAST_OVERLAP = 4.0  # seconds: about one breath
LONGEST_HANDOVER = 1.5  # seconds; a forecast across a longer gap says little
EXACT_WITHIN = 0.02  # seconds, in which a breath moves by about a hundredth
STRAIGHT_WITHIN = 0.2  # seconds to either side, over which a breath is nearly a straight line


def overlapping(spans: np.ndarray) -> list[tuple[int, int]]:
    """Pair each of `spans` (n, 2) with the few that share most of it and start nearest to it."""
    start, stop = spans.T
    shared = np.minimum.outer(stop, stop) - np.maximum.outer(start, start)
    np.fill_diagonal(shared, 0)
    rank = np.lexsort((abs(start - start[:, None]), -shared.round()))
    pairs = ((a, b) for a, best in enumerate(rank[:, :PARTNERS].tolist()) for b in best)
    return sorted({(min(pair), max(pair)) for pair in pairs if shared[pair] >= LEAST_OVERLAP})


def handovers(spans: np.ndarray) -> list[tuple[int, int]]:
    """(a, b) where b starts just after a stops."""
    gaps = spans[:, 0, None] - spans[:, 1]
    gaps[gaps <= 0] = np.inf
    return [(int(g.argmin()), b) for b, g in enumerate(gaps) if g.min() <= LONGEST_HANDOVER]


def interpolation(times: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """(known, P): P @ trace is a trace sampled at `times`, read at wanted[known]."""
    after = np.searchsorted(times, wanted).clip(1, len(times) - 1)
    early, late = wanted - times[after - 1], times[after] - wanted
    known = np.flatnonzero((np.minimum(early, late) >= 0) & (np.minimum(early, late) <= REACH))
    after, early, late = after[known], early[known], late[known]
    # Across a long gap a straight line says nothing, so the nearer frame stands in.
    share = np.where(early + late > 2 * REACH, late < early, early / (early + late + 1e-12))
    parts = np.c_[1 - share, share].ravel(), np.c_[after - 1, after].ravel()
    return known, sparse.csr_array(
        (*parts, 2 * np.arange(len(known) + 1)), (len(known), len(times))
    )


def is_exact(reading: sparse.csr_array, times: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Which rows of an interpolation are good enough to tie single frames together."""
    frames = reading.tocoo()
    squared = frames.data * (times[frames.col] - wanted[frames.row]) ** 2
    # A stand-in is off by the breath's speed, and a straight line only by its curvature.
    return (abs(reading @ times - wanted) < EXACT_WITHIN) & (
        np.bincount(frames.row, squared) < STRAIGHT_WITHIN**2
    )
