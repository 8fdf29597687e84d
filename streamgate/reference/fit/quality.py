"""Is the depth that was measured a breath, and how far can it be believed?"""

from typing import NamedTuple

import numpy as np

from streamgate.data import FitError, Status
from streamgate.respiration.filters import fast_share
from streamgate.respiration.sampling import frame_interval
from streamgate.respiration.turns import turning_points

LEAST_QUALITY = 0.5  # at which the depth's error is half its own spread
LEAST_EXPLAINED = 0.08  # of the change at the image's edges, by one motion; above noise
MOST_RIVAL = 0.4  # of the main motion; chest and belly differ by up to 0.3
SLIDING_RIVAL = 0.75  # of the share that deforms, which is small where the whole picture slides
MOST_FAST = 0.5  # share of the depth's variance that is as fast as a heartbeat
LEAST_TURNS = 3  # two breaths
# Standard deviations of the depth. Flicker shifts still tissue by about the first.
LEAST_MOTION, LEAST_PIXELS = 0.002, 0.3  # of the image's side, or in pixels
SLIGHT = 3.3  # times that, below which it may be the chest wall, which rises on inhalation


class Signs(NamedTuple):
    """What was seen on the way to the depth."""

    rebuilt: float  # share of its variance that the embedding's weights do not carry
    agreement: float  # correlation between independent halves of the image
    explained: float  # as in `Motion`
    rival: float  # this and the next are from `rivalry`
    deforming: float
    side: float  # of the image, in the depth's unit
    pixel: float  # the same


def judge(name: str, depth: np.ndarray, times: np.ndarray, signs: Signs) -> tuple[float, bool]:
    """(the depth's error over its standard deviation, whether it is slight), or FitError."""
    floor = min(LEAST_MOTION * signs.side, LEAST_PIXELS * signs.pixel) / (depth.std() + 1e-30)
    slight = SLIGHT * floor > 1
    floor *= min(SLIGHT * floor, 1)  # larger motion shows its own error in the other signs
    squared = (
        signs.rebuilt
        + (1 - signs.agreement) / 2
        + (signs.rival**2 + floor**2) * (1 - signs.explained) / 2
    )
    error = float(np.sqrt(squared + 1e-6))
    if signs.explained < LEAST_EXPLAINED:
        detail = "the image changes, but no tissue moves back and forth in it"
    elif fast_share(depth, frame_interval(times)) > MOST_FAST:
        detail = "the only motion is too fast for breathing, like a heartbeat"
    elif depth.std() < LEAST_MOTION * signs.side:
        detail = "next to nothing moves; is the breath held, or the moving part tiny (set roi)?"
    elif sum(map(len, turning_points(depth))) < LEAST_TURNS:
        detail = f"under two breaths show in {np.ptp(times):.1f} s: too short, or the patient moved"
    elif signs.rival > min(MOST_RIVAL, SLIDING_RIVAL * signs.deforming):
        detail = "two motions could each be the breath; keep the probe still, or set roi"
    elif not 1 - error >= LEAST_QUALITY:
        detail = "the image changes, but its parts do not move back and forth together"
    else:
        return error, slight
    raise FitError(name, Status.NO_BREATHING, detail)
