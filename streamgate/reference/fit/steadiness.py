"""Find the part of a training window in which only the breath moves the picture.

Breathing brings the same pictures back, and leaves some tissue where it is. A probe that slides
shows pictures that never come again, and a patient who settles moves all tissue at once.
"""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from streamgate.data import limits
from streamgate.imaging.registration import Motion, evened
from streamgate.respiration.breaths import summarise
from streamgate.respiration.filters import PULSE, paced_part, smoothed

LASTING = 3.0  # seconds for which a disturbance must last; a cough or a sigh is over sooner
APART = 1.5  # seconds, beyond which a like picture has come back, and has not merely stayed
DETAIL = 2.0  # cells over which brightness is evened out before pictures are compared
STRANGE = 4.0  # times the usual squared distance to a picture's twin, beyond which it has none
LEAST_STRANGE = 0.03  # that distance over the picture's own detail: a shift of about 1/5 cell
MOVED = 0.1  # breaths that the picture may shift along them; half of it misplaces the zero
LEAST_MOVED = 0.2  # cells; a smaller shift is within the error of measuring it
MOVED_ASIDE = 0.7  # cells in any direction: 1% of the side, by which a held probe wanders
BEARABLE = 2.0  # times those, in a window that has no steady part to fall back on
SHORTEST = 10.0  # seconds: two or three breaths
SETTLING = 0.5  # seconds left out on each side of a disturbance


def _lasting(values: np.ndarray, interval: float) -> np.ndarray:
    """A running median, over which a disturbance of `LASTING` seconds just prevails."""
    return ndimage.median_filter(values, 2 * max(round(LASTING / interval), 2) + 1, mode="mirror")


def never_recurs(images: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(T,) True in a stretch of pictures that have no twin elsewhere in the clip."""
    pictures = evened(images, DETAIL).reshape(len(images), -1)
    detail = pictures.var(1).mean() * pictures.shape[1]
    pictures -= pictures.mean(0)
    products = pictures @ pictures.T
    squared = np.diag(products)[:, None] + np.diag(products) - 2 * products
    squared[abs(times[:, None] - times) < min(APART, np.ptp(times) / 4)] = np.inf
    twin = _lasting(squared.min(1), float(np.ptp(times)) / len(times))
    usual = np.percentile(twin, 25)
    return twin > max(STRANGE * usual, usual + LEAST_STRANGE * detail)


def displaced(motion: Motion, interval: float) -> np.ndarray:
    """(T,) how far the picture lies from where it ends up, where 1 is as far as is harmless.

    Each frame's patch shifts are fitted as the breath's field plus a shift of the whole picture.
    """
    shifts, axes = motion.shifts.reshape(len(motion.course), -1), len(motion.rigid)
    # The breath's own field, and that of its speed, as tissue lags. A step is too slow to enter.
    state = np.c_[motion.course, np.gradient(smoothed(motion.course, interval, PULSE / 2))]
    paced = paced_part(paced_part(state, interval), interval)
    field, lag = np.linalg.lstsq(paced.T @ state, paced.T @ shifts)[0]
    shifts = shifts - np.outer(state[:, 1], lag)
    causes = np.vstack([motion.rigid.reshape(axes, -1), field])
    noise = abs(np.diff(shifts - np.outer(motion.course, field), axis=0)).mean(0)
    weight = 1 / (noise + np.median(noise) + 1e-12)
    *rigid, course = (shifts * weight @ np.linalg.pinv(causes * weight)).T
    breath = summarise(course).depth * np.percentile(np.hypot.reduce(field.reshape(axes, -1)), 90)
    shift = np.transpose([_lasting(axis, interval) for axis in rigid])
    last = np.median(shift[-max(round(SHORTEST / interval), 3) :], 0)
    way = np.linalg.svd(field.reshape(axes, -1), full_matrices=False)[0][:, 0]
    along, whole = abs((shift - last) @ way), np.linalg.norm(shift - last, axis=1)
    # What seems to move the picture with every breath shows how well the two can be told apart.
    error = float(np.linalg.norm(paced_part(np.transpose(rigid) - shift, interval).std(0)))
    return np.maximum(
        along / max(MOVED * breath, LEAST_MOVED, error), whole / max(MOVED_ASIDE, error)
    )


def steady_range(disturbances: np.ndarray, times: np.ndarray) -> tuple[int, int]:
    """(start, stop) of the latest frames of use between these times, or (0, 0).

    The latest, because live frames will be like them.
    """
    for after, before in reversed(list(pairwise([-np.inf, *disturbances.tolist(), np.inf]))):
        start, stop = np.searchsorted(times, [after + SETTLING, before - SETTLING]).tolist()
        if (
            stop - start >= limits.MIN_TRAINING_FRAMES
            and times[stop - 1] - times[start] >= SHORTEST
        ):
            return start, stop
    return 0, 0
