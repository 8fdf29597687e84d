"""Follow one trace of amplitudes: its forecast, phase, rate and direction."""

from functools import cache
from typing import Any

import numpy as np

from streamgate.gating import cycle, forecast
from streamgate.manifold.jit import kernel

REHEARSAL = 90.0  # seconds at the end of the training window from which tracking starts
STEADY = 0.19  # seconds after a break before the forecast knows the speed
SETTLED = 1.5  # seconds after a break or a jolt before the forecast learns again
AT_REST = 0.7  # speed, in recent depths per period, below which there is no direction
# A jolt is a forecast error above both of these.
JOLT_TIMES_USUAL, JOLT_LEAST, JOLT_PER_SECOND = 8.0, 0.08, 0.6

TRACK = np.dtype(
    [
        ("forecast", forecast.FORECAST),
        ("cycle", cycle.CYCLE),
        ("interval", "f8"),  # running mean seconds between samples
        ("start", "f8"),  # time of the first sample since the last break
        ("rescaled", "?"),  # the next amplitude comes from a new reference
    ],
    align=True,
)


@kernel
def follow(track: np.ndarray, time: float, amplitude: float, horizon: float, trusted: bool) -> Any:
    """(predicted, phase, period, direction, jolt, steady, in step, breaths) of one sample.

    A sample that is not trusted, or that is no later than the last, leaves no trace.
    """
    t = track[0]
    f, c = t.forecast, t.cycle
    step = time - f.times[0]
    if abs(step) < 1e-3:
        step, trusted = 1e-3, False
    broken = not 0 < step <= max(1.0, 2.5 * t.interval)
    if t.rescaled and trusted:  # carry on from where the old reference was heading
        f.amplitudes[0] = amplitude - forecast.change(f, f.features, max(step, 0.0))[0]
        f.times[1], f.oldest, c.extreme, t.rescaled = -np.inf, f.next, amplitude, False
    forecast.describe(f, np.inf if broken else step, amplitude)
    steady = not broken and time - t.start >= STEADY
    error, usual, ahead = forecast.miss(f, time, amplitude)
    jolt = not broken and error > max(
        JOLT_TIMES_USUAL * usual, JOLT_LEAST + JOLT_PER_SECOND * ahead
    )
    if trusted:
        if step > 0:
            t.interval += 0.1 * (min(step, 3 * t.interval) - t.interval)
        if broken:
            t.start, f.oldest, f.learn_from = time, f.next, time + SETTLED
            cycle.restart(c, time, amplitude)
        else:
            if jolt:
                f.learn_from, c.in_step = time + SETTLED, False
            cycle.advance(c, time, step, amplitude - f.next_leads[0])
        forecast.accept(f, time, amplitude, steady)

    # Halfway between the speed just past and the speed expected, which neither lags nor leads.
    coming = forecast.change(f, f.features, 0.2)[0] - forecast.change(f, f.features, 0.1)[0]
    speed = 0.5 * (f.next_leads[1] / forecast.TIME_CONSTANTS[1] + coming / 0.1)
    at_rest = AT_REST * min(max(c.depth, 0.3), 1.0) / c.period
    direction = (speed > at_rest) - (speed < -at_rest)
    predicted = amplitude + forecast.change(f, f.features, horizon)[0]
    phase = cycle.phase(c, time, speed)
    return predicted, phase, c.period, direction, jolt, steady, c.in_step, c.breaths


@kernel
def _rehearse(track: np.ndarray, times: np.ndarray, amplitudes: np.ndarray) -> None:
    for i in range(len(times)):
        follow(track, times[i], amplitudes[i], 0.0, np.bool_(True))


def start_track(times: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    """A track that has followed the end of a training trace. It is an array of one record."""
    recent = times >= times[-1] - REHEARSAL
    track = np.zeros(1, TRACK)
    forecast.initialise(track["forecast"])
    cycle.initialise(track["cycle"])
    track["interval"] = (times[-1] - times[recent][0]) / max(recent.sum() - 1, 1) or 1.0
    _rehearse(track, times[recent], amplitudes[recent])
    return track


@cache
def prepare() -> None:
    follow(start_track(np.zeros(1), np.zeros(1)), 0.0, 0.0, 0.0, True)
