"""Count breaths as they happen: their phase and period.

The phase runs evenly in time from the last end-inhale. It waits where the next inhale usually
begins until that does begin, and just short of 1 until the breath turns, so it keeps in step with
breaths of any length.
"""

from typing import Any

import numpy as np

from streamgate.manifold.jit import kernel
from streamgate.respiration.turns import TURNED, WAITING, turn

TURN = 0.12  # share of a recent breath's depth by which the amplitude must turn back
LEAST_TURN = 0.06  # in typical breaths; above noise and heartbeat
RESTING_PERIOD, RESTING_RISE = 4.0, 1.3  # seconds, of an adult at rest, until breaths are seen
DEPTH_MEMORY = 20.0  # seconds in which the recent depth fades, so that shallow breaths are found
DEPTH_WEIGHT = 0.5  # of the newest breath in the recent depth
PERIOD_WEIGHT = 0.25  # of the newest breath in the period: a mean over about four
MOST_GROWTH = 2.0  # factor on one breath's period or rise, so that a hold does not throw the means
RISE_SLACK = 0.5  # seconds, so that a very short rise can grow again
EARLIEST_ONSET, LATEST_ONSET = 0.3, 0.9  # phases between which people begin to inhale
LAST_PHASE = 0.999  # at which the phase waits for the breath to turn

CYCLE = np.dtype(
    [
        ("inhaling", "?"),
        ("in_step", "?"),  # an end-inhale has been seen since the last break
        ("extreme", "f8"),  # the highest amplitude of this inhale, or the lowest of this exhale
        ("extreme_time", "f8"),
        ("peak_time", "f8"),  # of the last end-inhale
        ("onset_time", "f8"),  # of the last inhale
        ("breaths", "i8"),
        ("period", "f8"),  # seconds; this and the next two are running means
        ("rise", "f8"),  # seconds from onset to end-inhale
        ("depth", "f8"),
        ("trough", "f8"),  # amplitude of the last end-exhale
    ],
    align=True,
)


def initialise(c: Any) -> None:
    c["period"], c["rise"], c["depth"] = RESTING_PERIOD, RESTING_RISE, 1.0


@kernel
def restart(c: Any, time: float, amplitude: float) -> None:
    """After a break, guess from the amplitude alone that the breath is on its way out."""
    c.inhaling = c.in_step = False
    c.extreme, c.extreme_time = amplitude, time
    c.peak_time = time - c.period / 2 * min(max(1 - amplitude, 0.0), 1.0)


@kernel
def _count_breath(c: Any) -> None:
    """The last extreme was an end-inhale: update the running means."""
    if c.in_step:
        c.breaths += 1
        weight = max(1 / c.breaths, PERIOD_WEIGHT)
        period = min(c.extreme_time - c.peak_time, MOST_GROWTH * c.period)
        rise = min(c.extreme_time - c.onset_time, MOST_GROWTH * c.rise + RISE_SLACK)
        c.period += weight * (period - c.period)
        c.rise += weight * (rise - c.rise)
    c.depth += DEPTH_WEIGHT * (c.extreme - c.trough - c.depth)
    c.peak_time, c.in_step = c.extreme_time, True


@kernel
def advance(c: Any, time: float, step: float, amplitude: float) -> None:
    """Take a sample that comes `step` seconds after the last."""
    c.depth /= 1 + step / DEPTH_MEMORY
    event = turn(c.inhaling, c.extreme, amplitude, max(TURN * c.depth, LEAST_TURN))
    if event == TURNED:
        if c.inhaling:
            _count_breath(c)
        else:
            c.onset_time, c.trough = time, c.extreme
        c.inhaling = not c.inhaling
    if event != WAITING:
        c.extreme, c.extreme_time = amplitude, time


@kernel
def phase_at(c: Any, time: float, speed: float) -> float:
    """In [0, 1), 0 at end-inhale. `speed` is the amplitude's change per second."""
    onset = min(max(1 - c.rise / c.period, EARLIEST_ONSET), LATEST_ONSET)
    if not c.inhaling:
        return min(max(time - c.peak_time, 0.0) / c.period, onset)
    if speed < 0 and c.extreme_time < time and time - c.onset_time > c.rise / 2:
        return min((time - c.extreme_time) / c.period, onset)  # turned, but not yet by much
    return min(onset + max(time - c.onset_time, 0.0) / c.period, LAST_PHASE)
