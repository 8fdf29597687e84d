"""Count breaths as they happen: their phase and period.

The phase runs evenly in time from the last end-inhale. It waits where the next inhale usually
begins until that does begin, and just short of 1 until the breath turns, so it keeps in step with
breaths of any length.
"""

from typing import Any

import numpy as np

from streamgate.manifold.jit import kernel

TURN = 0.12  # share of a recent breath's depth by which the amplitude must turn back
LEAST_TURN = 0.06  # above noise and heartbeat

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
    c["period"], c["rise"], c["depth"] = 4.0, 1.3, 1.0


@kernel
def restart(c: Any, time: float, amplitude: float) -> None:
    """After a break, guess from the amplitude alone that the breath is on its way out."""
    c.inhaling = c.in_step = False
    c.extreme, c.extreme_time = amplitude, time
    c.peak_time = time - 0.5 * c.period * min(max(1 - amplitude, 0.0), 1.0)


@kernel
def advance(c: Any, time: float, step: float, amplitude: float) -> None:
    c.depth /= 1 + step / 20  # so that breaths that turn shallow are still found
    back = c.extreme - amplitude if c.inhaling else amplitude - c.extreme
    if back > max(TURN * c.depth, LEAST_TURN):
        if c.inhaling:
            if c.in_step:
                c.breaths += 1
                share = max(1 / c.breaths, 0.25)
                # One pause or hold must not throw the means.
                c.period += share * (min(c.extreme_time - c.peak_time, 2 * c.period) - c.period)
                c.rise += share * (min(c.extreme_time - c.onset_time, 2 * c.rise + 0.5) - c.rise)
            c.depth += 0.5 * (c.extreme - c.trough - c.depth)
            c.peak_time, c.in_step = c.extreme_time, True
        else:
            c.onset_time, c.trough = time, c.extreme
        c.inhaling, back = not c.inhaling, -1.0
    if back < 0:
        c.extreme, c.extreme_time = amplitude, time


@kernel
def phase(c: Any, time: float, speed: float) -> float:
    onset = min(max(1 - c.rise / c.period, 0.3), 0.9)
    if not c.inhaling:
        return min(max(time - c.peak_time, 0.0) / c.period, onset)
    if speed < 0 and c.extreme_time < time and time - c.onset_time > 0.5 * c.rise:
        return min((time - c.extreme_time) / c.period, onset)  # turned, but not yet by much
    return min(onset + max(time - c.onset_time, 0.0) / c.period, 0.999)
