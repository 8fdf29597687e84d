"""Forecast the amplitude by recursive least squares, at any frame rate and for any horizon.

The past is held as `leads`: how far the amplitude is ahead of its running means over several time
constants. They are exact for a signal that is linear between frames, so uneven timing needs no
resampling. Inhaling, exhaling and depth each scale a copy of them, which lets one linear model
treat the turn at the top of a breath differently from the rest at the bottom.

About ten times a second those features are kept as a training example. Once the amplitude is known
at every horizon after it, it updates the weights of all horizons at once.
"""

from typing import Any

import numpy as np

from streamgate.manifold.jit import kernel
from streamgate.respiration.lead import next_lead

HORIZONS = np.array([0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.1, 1.5])  # seconds
TIME_CONSTANTS = np.array([0.07, 0.18, 0.45, 1.2, 5.0])  # seconds
SIZES = np.array([1, 1, 1, 1, 0.2])  # so that one prior suits every lead
EXAMPLE_GAP = 0.085  # least seconds between examples
PRIOR = 3e3  # variance of a weight before any example, over that of the error
WANDER = 1e-6 * PRIOR  # added at each example, so that the weights never stop adapting
# How much less an example counts around a jolt or a break. If it did not count at all, a forecast
# bad enough to take every breath for a jolt could never improve.
DOUBTFUL = 100.0
TYPICAL = 3  # the horizon whose error tells an outlier: 0.3 s, a usual latency
HUBER = 2.0  # usual errors beyond which an example is an outlier
MOST_ERROR = 3.0  # usual errors by which one example may raise the usual error
ERROR_WEIGHT = 0.01  # of the newest example in the usual error: a mean over about 10 s
FIRST_ERROR = 0.3  # breaths per second of horizon, before any example: a breath's mean speed
BIAS, REGIME_SIZE = 0.05, 0.5  # sizes of the constant feature and of the copies, beside the leads
FULL_SPEED = 0.5  # breaths per second at which the inhaling or exhaling copy counts in full

_H, _L, _RING = len(HORIZONS), len(TIME_CONSTANTS), 32
_BASE = _L + 1
_K = 4 * _BASE
FORECAST = np.dtype(
    [
        ("times", "f8", 2),  # of the latest two samples, newest first
        ("amplitudes", "f8", 2),
        ("leads", "f8", _L),
        ("next_leads", "f8", _L),  # as `describe` found them; `accept` makes them the leads
        ("features", "f8", _K),
        ("weights", "f8", (_H, _K)),
        ("covariance", "f8", (_K, _K)),
        ("gain", "f8", _K),
        ("error", "f8", _H),  # running mean size of the forecast's error
        ("learn_from", "f8"),  # earlier examples are doubtful
        ("learned", "i8"),
        ("oldest", "i8"),  # the examples from `oldest` up to `next` wait in a ring
        ("next", "i8"),
        ("example_time", "f8", _RING),
        ("example_amplitude", "f8", _RING),
        ("example_features", "f8", (_RING, _K)),
        ("example_changes", "f8", (_RING, _H)),
        ("example_known", "i8", _RING),  # how many of its horizons have passed
    ],
    align=True,
)


def initialise(f: Any) -> None:
    f["times"] = -np.inf
    f["covariance"] = PRIOR * np.eye(_K)
    f["error"] = FIRST_ERROR * HORIZONS


@kernel
def describe(f: Any, step: float, amplitude: float) -> None:
    """Find the features of a sample `step` seconds after the last. An infinite step starts anew."""
    rise, x = amplitude - f.amplitudes[0], f.features
    for i in range(_L):
        f.next_leads[i] = next_lead(f.leads[i], rise, step / TIME_CONSTANTS[i])
        x[i] = SIZES[i] * f.next_leads[i]
    x[_L] = BIAS
    speed = x[1] / TIME_CONSTANTS[1] / FULL_SPEED
    for regime, share in enumerate((speed, -speed, amplitude), 1):
        for i in range(_BASE):
            x[regime * _BASE + i] = REGIME_SIZE * min(max(share, 0.0), 1.0) * x[i]


@kernel
def change(f: Any, features: np.ndarray, horizon: float) -> tuple[float, float]:
    """The expected change of amplitude over `horizon` seconds, and the usual size of its error."""
    h = 1
    while h < _H - 1 and HORIZONS[h] < horizon:
        h += 1
    share = min((horizon - HORIZONS[h - 1]) / (HORIZONS[h] - HORIZONS[h - 1]), 1.0)
    total = 0.0
    for i in range(_K):
        total += ((1 - share) * f.weights[h - 1, i] + share * f.weights[h, i]) * features[i]
    return total, (1 - share) * f.error[h - 1] + share * f.error[h]


@kernel
def miss(f: Any, time: float, amplitude: float) -> tuple[float, float, float]:
    """How far off a recent forecast was: (error, its usual size, its horizon), or zeros.

    Motion that simply carries on is no surprise, however poorly it was forecast.
    """
    for number in range(f.next - 1, f.oldest - 1, -1):
        slot = number % _RING
        horizon = time - f.example_time[slot]
        if horizon >= EXAMPLE_GAP:
            expected, usual = change(f, f.example_features[slot], horizon)
            straight = horizon * f.example_features[slot, 0] / TIME_CONSTANTS[0]
            rise = amplitude - f.example_amplitude[slot]
            return min(abs(rise - expected), abs(rise - straight)), usual, horizon
    return 0.0, 0.0, 0.0


@kernel
def _learn(f: Any, slot: int) -> None:
    x, errors, gain = f.example_features[slot], f.example_changes[slot], f.gain
    f.learned += 1
    for h in range(1, _H):
        expected = 0.0
        for i in range(_K):
            expected += f.weights[h, i] * x[i]
        errors[h] -= expected
        size = min(abs(errors[h]), MOST_ERROR * f.error[h] + 1e-4)
        f.error[h] += max(1 / (f.learned + 1), ERROR_WEIGHT) * (size - f.error[h])
    variance = 0.0
    for i in range(_K):
        total = 0.0
        for j in range(_K):
            total += f.covariance[i, j] * x[j]
        gain[i] = total
        variance += total * x[i]
    # Huber's weight: an outlier counts as a noisier example.
    usual = f.error[TYPICAL] * np.sqrt(1 + variance)
    noise = max(abs(errors[TYPICAL]) / (HUBER * usual + 1e-9), 1.0)
    if f.example_time[slot] < f.learn_from:
        noise *= DOUBTFUL
    scale = 1 / np.sqrt(noise + variance)
    for i in range(_K):
        gain[i] *= scale
    for h in range(1, _H):
        error = errors[h] * scale
        for i in range(_K):
            f.weights[h, i] += error * gain[i]
    for i in range(_K):
        own = gain[i]
        for j in range(_K):
            f.covariance[i, j] -= own * gain[j]
        f.covariance[i, i] += WANDER


@kernel
def accept(f: Any, time: float, amplitude: float, keep_example: bool) -> None:
    """Add the sample that was last described, and learn from the examples that it completes."""
    last, step, earlier = f.times[0], time - f.times[0], f.times[0] - f.times[1]
    slope = (amplitude - f.amplitudes[0]) / step
    bend = 0.0  # a parabola follows slow frames better than a chord
    if step / 2 < earlier < 2 * step:
        bend = (slope - (f.amplitudes[0] - f.amplitudes[1]) / earlier) / (step + earlier)
    for number in range(f.oldest, f.next):
        slot = number % _RING
        while f.example_known[slot] < _H:
            at = f.example_time[slot] + HORIZONS[f.example_known[slot]]
            if at > time:
                break
            then = amplitude + (at - time) * (slope + bend * (at - last))
            f.example_changes[slot, f.example_known[slot]] = then - f.example_amplitude[slot]
            f.example_known[slot] += 1
        if f.example_known[slot] == _H:
            _learn(f, slot)
            f.oldest += 1

    due = f.next == f.oldest or time - f.example_time[(f.next - 1) % _RING] >= EXAMPLE_GAP
    if keep_example and due:
        slot = f.next % _RING
        f.next += 1
        f.example_time[slot], f.example_amplitude[slot], f.example_known[slot] = time, amplitude, 1
        for i in range(_K):
            f.example_features[slot, i] = f.features[i]
    for i in range(_L):
        f.leads[i] = f.next_leads[i]
    f.times[1], f.amplitudes[1] = last, f.amplitudes[0]
    f.times[0], f.amplitudes[0] = time, amplitude
