"""How well a gate's results agree with the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamgate.data import Result
from streamgate_sim.scan import Scan


class Score(NamedTuple):
    correlation: dict[str, float]  # of each view's amplitude with the true depth
    match_error: float  # mean mm between the true states of a frame and of its best matches
    duty_cycle: float
    free_motion: float  # mm between the 5th and 95th percentiles of the true depth
    gated_motion: float  # and the same, at the moments for which the gate was opened


def score(scan: Scan, results: Sequence[Result], latency: float = 0.0) -> Score:
    """For results that have an amplitude. What they are too few to tell is NaN."""
    times, amplitude = np.array([(result.time, result.amplitude) for result in results]).T
    views, opened = np.array([r.view for r in results]), np.array([r.open for r in results])
    depth, later = scan.truth(times)[:, 0], scan.truth(times + latency)[:, 0]
    correlation = {
        view: np.corrcoef(amplitude[own], depth[own])[0, 1]
        for view in scan.views
        if (own := views == view).sum() > 2
    }
    pairs = [(r.time, best[0].time) for r in results for best in (r.matches or {}).values()]
    own_state, matched = map(scan.truth, np.reshape(pairs, (-1, 2)).T)
    error = np.linalg.norm(own_state - matched, axis=1).mean() if pairs else np.nan
    return Score(correlation, error, float(opened.mean()), _range(later), _range(later[opened]))


def _range(mm: np.ndarray) -> float:
    return float(np.ptp(np.percentile(mm, (5, 95)))) if len(mm) else np.nan
