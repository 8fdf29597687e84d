"""Tell a breath-hold from the rests of free breathing."""

import math

import numpy as np

STILL = 0.08  # typical breaths by which the amplitude may stray during a hold
SAG_SECONDS = 3.0  # time constant with which the held level may creep
LONGEST_GAP = 1.5  # seconds without a frame after which stillness is no longer known
EXHALED = 0.4  # free breathing rests below this amplitude, so a hold there must be longer
SHORTEST_HOLD, SHORTEST_EXHALED_HOLD = 5.0, 10.0  # seconds; longer than a breath, or a pause


class Stillness:
    def __init__(self) -> None:
        self._level = self._since = self._time = math.nan

    def update(self, time: float, amplitude: float) -> float:
        """Seconds for which the amplitude has stayed at one level."""
        step, self._time = abs(time - self._time), time
        if abs(amplitude - self._level) <= STILL and step <= LONGEST_GAP:
            self._level += step / SAG_SECONDS * (amplitude - self._level)
        else:
            self._level, self._since = amplitude, time
        return time - self._since


def find_hold(traces: list[np.ndarray], tolerance: float) -> tuple[float, float] | None:
    """(level of the longest hold, longest rest of free breathing near that level), if any.

    Each trace is the rows (times, amplitudes).
    """
    holds: list[tuple[float, float]] = []  # (seconds, level)
    rests: list[tuple[float, float]] = []
    for trace in traces:
        stillness = Stillness()
        still = np.array([stillness.update(*sample) for sample in trace.T.tolist()])
        for times, amplitudes in np.split(trace, np.flatnonzero(still == 0)[1:], axis=1):
            seconds, level = times[-1] - times[0], float(amplitudes.mean())
            shortest = SHORTEST_HOLD if level > EXHALED else SHORTEST_EXHALED_HOLD
            (holds if seconds >= shortest else rests).append((float(seconds), level))
    if not holds:
        return None
    held = max(holds)[1]
    return held, max((s for s, level in rests if abs(level - held) <= tolerance), default=0.0)
