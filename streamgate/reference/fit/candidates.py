"""First guesses at the breath's time course, and the choice between them.

One reads how patches shift, and the other how the cells' brightness changes. Each fails where the
other does not: shifts saturate in a deep breath, and brightness locks onto flicker.
"""

import numpy as np

from streamgate.imaging.features import principal_axes, principal_courses, tone_changes, without
from streamgate.imaging.registration import evened, patch_shifts, register, trust
from streamgate.imaging.smoothing import blur
from streamgate.respiration.filters import correlation, paced_part

BLUR, WINDOW = 0.7, 2.0  # cells: the least smoothing that hides speckle, and a patch's reach
COURSES = 8  # patterns among which the breath is sought
SAME = 0.97  # correlation from which two guesses lead to the same registration


def _main_paced(courses: np.ndarray, interval: float) -> np.ndarray:
    """The mix of the columns that varies most at a breathing pace."""
    return principal_axes(paced_part(courses, interval), 1)[0]


def _from_shifts(images: np.ndarray, interval: float) -> np.ndarray:
    shifts = patch_shifts(blur(images, BLUR), WINDOW).reshape(len(images), -1)
    courses = principal_courses(shifts, COURSES)
    return courses @ _main_paced(courses, interval)


def _from_brightness(images: np.ndarray, interval: float) -> np.ndarray:
    """The time course at a breathing pace that most cells share, however bright they are."""
    cells = blur(images, 1.0, every=2).reshape(len(images), -1)
    mean = cells.mean(0)
    weight = np.sqrt(trust(cells.var(0)))
    cells = without((cells - mean) * weight, tone_changes(mean, weight))
    cells *= np.sqrt(trust(cells.var(0)))
    courses = principal_courses(cells, COURSES)
    # The mix of whole courses that is most like it has no lag, and no step from a turned knob.
    paced = paced_part(courses, interval) @ _main_paced(courses, interval)
    return courses @ np.linalg.lstsq(courses, paced)[0]


def best_guess(images: np.ndarray, landmarks: np.ndarray, interval: float) -> np.ndarray:
    """The guess that best explains `images` (T, D, H, W) as motion."""
    guesses = [_from_shifts(images, interval), _from_brightness(images, interval)]
    if abs(correlation(*guesses)) >= SAME:
        return guesses[0]
    even = evened(images[landmarks], WINDOW * 2)

    def explained(guess: np.ndarray) -> float:
        return register(even, guess[landmarks], paced_part(guess, interval)[landmarks]).explained

    return max(guesses, key=explained)
