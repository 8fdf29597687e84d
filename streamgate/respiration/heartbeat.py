"""Take the heartbeat out of measured motion, and leave the breath's shape as it is."""

import numpy as np
from scipy import ndimage

from streamgate.respiration.filters import fast_part, fast_share, unexplained

FAST = 0.6  # share of a pattern's variance that must be fast for it to be a heartbeat
FASTER = 2.0  # or times the breath's own share, as slow frames make a heartbeat look slow
EVIDENT = 0.5  # share of the ripple that may be left, for such a slow pattern to be believed
CALM = 5.0  # times the median ripple, above which a frame is part of a cough
MOST_LEAK = 6.0  # standard deviations of the ripple that a heartbeat can account for


def without_heartbeat(
    values: np.ndarray, signals: np.ndarray, depth: np.ndarray, interval: float
) -> np.ndarray:
    """Subtract from `values` (T, n) the fast patterns of `signals` (T, k) that have leaked in.

    The first column of `values` is the breath's own course.

    A low-pass filter would blunt the peaks of the breath. These patterns are taken from what the
    `depth` leaves unexplained, so its harmonics stay.
    """
    patterns = np.linalg.qr(unexplained(signals, depth, interval))[0]
    share, mixes = np.linalg.eigh(patterns.T @ fast_part(patterns, interval))
    # A cough is fast as well, but it is real motion and must not steer the fit.
    own = abs(fast_part(depth, interval))
    calm = ndimage.maximum_filter1d(own, 3) <= max(CALM * np.median(own), own.mean())
    ripple = fast_part(values, interval)[calm]

    def leak_of(least_share: float) -> tuple[np.ndarray, float]:
        """The leak of the patterns that are so fast, and the ripple that is left in the depth."""
        beats = patterns @ mixes[:, share > least_share]
        causes = fast_part(beats, interval)[calm]
        sizes = np.linalg.pinv(causes) @ ripple
        left = (ripple - causes @ sizes).reshape(len(ripple), -1)[:, 0]
        return beats @ sizes, float(left @ left)

    leak, left = leak_of(FAST)
    aliased, less = leak_of(min(FAST, FASTER * fast_share(depth, interval)))
    if less < EVIDENT * left:
        leak = aliased
    most = MOST_LEAK * ripple.std(0)
    return values - leak.clip(-most, most).astype(values.dtype)
