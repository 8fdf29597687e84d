"""Follow one trace of amplitudes: its forecast, phase, rate and direction."""

from functools import cache
from typing import Any

import numpy as np

from streamgate.manifold.jit import kernel
from streamgate.respiration import forecast, phase, sampling

WARM_UP = 90.0  # seconds at the end of the training window from which tracking starts
SAME_MOMENT = 1e-3  # seconds; samples closer than this tell nothing of the speed
LONGEST_STEP = 1.0  # seconds without a sample that are bridged at any frame rate
STEADY = 0.19  # seconds after a break before the forecast knows the speed
SETTLED = 1.5  # seconds after a break or a jolt before the forecast learns again
AT_REST = 0.7  # speed, in recent depths per period, below which there is no direction
SHALLOWEST = 0.3  # least recent depth for that, in typical breaths, or noise would have a direction
SOON, LATER = 0.1, 0.2  # seconds ahead, between which the coming speed is read from the forecast
# A jolt is a forecast error above both a multiple of the usual one and what quiet breathing can do.
JOLT_TIMES_USUAL = 8.0
JOLT_LEAST, JOLT_PER_SECOND = 0.08, 0.6  # typical breaths, and those per second of horizon

_next_interval = kernel(sampling.next_interval)

TRACK = np.dtype(
    [
        ("forecast", forecast.FORECAST),
        ("cycle", phase.CYCLE),
        ("interval", "f8"),  # running mean seconds between samples
        ("start", "f8"),  # time of the first sample since the last break
        ("rescaled", "?"),  # the next amplitude comes from a new reference
    ],
    align=True,
)


@kernel
def _is_jolt(f: Any, time: float, amplitude: float) -> bool:
    error, usual, ahead = forecast.miss(f, time, amplitude)
    return error > max(JOLT_TIMES_USUAL * usual, JOLT_LEAST + JOLT_PER_SECOND * ahead)


@kernel
def _speed(f: Any) -> float:
    """Breaths per second: halfway between the last and the coming, so it neither lags nor leads."""
    coming = forecast.change(f, f.features, LATER)[0] - forecast.change(f, f.features, SOON)[0]
    return (f.next_leads[1] / forecast.TIME_CONSTANTS[1] + coming / (LATER - SOON)) / 2


@kernel
def follow(track: np.ndarray, time: float, amplitude: float, horizon: float, trusted: bool) -> Any:
    """(predicted, phase, period, direction, speed, jolt, steady, in step, breaths, interval,
    the last trough).

    A sample that is not trusted, or that is no later than the last, leaves no trace.
    """
    t = track[0]
    f, c = t.forecast, t.cycle
    step = time - f.times[0]
    if abs(step) < SAME_MOMENT:
        step, trusted = SAME_MOMENT, False
    broken = not 0 < step <= max(LONGEST_STEP, sampling.PAUSE * t.interval)
    if t.rescaled and trusted:  # carry on from where the old reference was heading
        f.amplitudes[0] = amplitude - forecast.change(f, f.features, max(step, 0.0))[0]
        f.times[1], f.oldest, c.extreme, t.rescaled = -np.inf, f.next, amplitude, False
    forecast.describe(f, np.inf if broken else step, amplitude)
    steady = not broken and time - t.start >= STEADY
    jolt = not broken and _is_jolt(f, time, amplitude)
    if trusted:
        if 0 < step < np.inf:
            t.interval = _next_interval(t.interval, step)
        if broken:
            t.start, f.oldest, f.learn_from = time, f.next, time + SETTLED
            phase.restart(c, time, amplitude)
        else:
            if jolt:
                f.learn_from, c.in_step = time + SETTLED, False
            # The running mean has less noise, but shows the breath as it was a moment ago.
            phase.advance(c, time - forecast.TIME_CONSTANTS[0], step, amplitude - f.next_leads[0])
        forecast.accept(f, time, amplitude, steady)

    speed = _speed(f)
    at_rest = AT_REST * min(max(c.depth, SHALLOWEST), 1.0) / c.period
    direction = (speed > at_rest) - (speed < -at_rest)
    predicted = amplitude + forecast.change(f, f.features, horizon)[0]
    cycle = phase.phase_at(c, time, speed), c.period, direction, speed
    return predicted, *cycle, jolt, steady, c.in_step, c.breaths, t.interval, c.trough


@kernel
def _follow_all(track: np.ndarray, times: np.ndarray, amplitudes: np.ndarray) -> None:
    for i in range(len(times)):
        follow(track, times[i], amplitudes[i], 0.0, np.bool_(True))


def start_track(times: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    """A track that has followed the end of a training trace. It is an array of one record."""
    recent = times >= times[-1] - WARM_UP
    track = np.zeros(1, TRACK)
    forecast.initialise(track["forecast"])
    phase.initialise(track["cycle"])
    track["interval"] = sampling.frame_interval(times) if np.ptp(times) else LONGEST_STEP
    _follow_all(track, times[recent], amplitudes[recent])
    return track


@cache
def prepare() -> None:
    follow(start_track(np.zeros(1), np.zeros(1)), 0.0, 0.0, 0.0, True)
