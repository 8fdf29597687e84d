"""Tell the images' delay from the lag of one tissue behind another.

The belly follows the diaphragm late, and a view's amplitude mixes the two. So it runs tens of
milliseconds ahead of the traced motion, or behind it, which is no delay of the equipment. The
shifts of the image's patches hold each tissue's motion apart, and rebuild the trace itself only at
the true delay.
"""

import math
from contextlib import suppress

import numpy as np

from streamgate.analysis.belt import Belt
from streamgate.analysis.timing import shifts
from streamgate.analysis.timing.delay import LEAST_BLUR, MARGIN, Delay
from streamgate.analysis.timing.shifts import Fit
from streamgate.data import Clip, FitError
from streamgate.reference.fit.landmarks import select_landmarks
from streamgate.reference.fit.view_model import motion_of

SECONDS = 120.0  # of frames that are registered, from the first with a trace
MODES = 8  # of the patches' motion: two of breathing, the heartbeat, and what bends them
LEAST_FRAMES = 6 * MODES
BLUR = 0.2  # seconds. Noise and the heartbeat would otherwise outweigh what tells tissues apart.
LONGEST_LAG = 0.4  # seconds of one tissue behind another, as of the belly behind the diaphragm
# Seconds, either way and 95 times in 100, as found on simulated and real scans:
MIXING = 0.04  # by which the amplitude leads or lags
REGISTERING = 0.012  # by which the errors of registration move the patches' delay


def image_delay(
    of_amplitude: Delay, clip: Clip | None, times: np.ndarray, amplitude: np.ndarray, belt: Belt
) -> Delay:
    """The amplitude's delay and the patches', each weighed by how sure it is."""
    start, doubt = of_amplitude.seconds, float(np.hypot(of_amplitude.uncertainty, MIXING))
    used = shifts.covered(times, belt.at, start, reach=LONGEST_LAG)
    with suppress(FitError):  # too few frames to register
        if clip and used.any() and (fit := _fit(clip, times[used], amplitude[used], belt, start)):
            found = fit.best_near(start, LONGEST_LAG)
            own = fit.uncertainty(found)
            weight = doubt**2 / (doubt**2 + own**2)
            # Either may be the right one, so what is left between them is doubt too.
            doubt = math.hypot(weight**0.5 * own, REGISTERING, (1 - weight) * (found - start))
            start += weight * (found - start)
    return Delay(start, doubt, of_amplitude.correlation)


def _fit(
    clip: Clip, times: np.ndarray, amplitude: np.ndarray, belt: Belt, near: float
) -> Fit | None:
    clip = clip.part(*np.searchsorted(clip.times, (times[0], times[0] + SECONDS)).tolist())
    selection = select_landmarks("", clip, None)
    known = np.isin(clip.times[selection.landmarks], times)
    if len(taken := clip.times[selection.landmarks][known]) < LEAST_FRAMES:
        return None
    apart = np.subtract.outer(taken, taken)
    blur = np.exp(-0.5 * (apart / BLUR) ** 2)
    blur /= blur.sum(axis=1, keepdims=True)
    # Slow frames are blurred less than was asked, and the trace must be blurred alike.
    width = max(float(np.median((blur * apart**2).sum(axis=1))) ** 0.5, LEAST_BLUR)
    trace = belt.smoothed(taken[0] - MARGIN, taken[-1] + MARGIN, width)
    even = abs(blur @ taken - taken) < BLUR / 4  # beside a gap, the blur leans to one side
    blur = blur[even & shifts.covered(blur @ taken, trace, near, reach=LONGEST_LAG)]
    if len(centres := blur @ taken) < LEAST_FRAMES:
        return None
    patches = blur @ motion_of(clip, selection).shifts.reshape(len(known), -1)[known]
    modes = np.linalg.svd(patches - patches.mean(0), full_matrices=False)[0][:, :MODES]
    powers = blur @ np.vander(np.interp(taken, times, amplitude), 4)
    basis = np.linalg.qr(np.c_[powers, centres - centres.mean(), modes])[0]

    def errors(shift: float) -> np.ndarray:
        values = trace(centres - shift)
        return values - basis @ (values @ basis)

    return Fit(centres, errors)
