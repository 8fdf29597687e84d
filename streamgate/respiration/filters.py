"""Split a trace into what is as slow as breathing and what is as fast as a heartbeat."""

import numpy as np
from scipy import ndimage

# Standard deviations of Gaussian smoothing, in seconds.
PULSE = 0.3  # keeps a breath's shape, and drops the heartbeat
PACE = 0.42  # keeps a breath's pace, and also drops a heartbeat that slow frames have aliased
TREND = 2.0  # drops the breathing too


def smoothed(values: np.ndarray, interval: float, over: float = PULSE) -> np.ndarray:
    """Along the first axis, whose samples are `interval` seconds apart."""
    return ndimage.gaussian_filter1d(values, over / interval, axis=0, mode="nearest", truncate=3)


def fast_part(values: np.ndarray, interval: float) -> np.ndarray:
    once = values - smoothed(values, interval)
    return once - smoothed(once, interval)  # twice, for a sharper cut


def paced_part(values: np.ndarray, interval: float) -> np.ndarray:
    """What goes back and forth at the pace of breathing. The trend spans at least two frames."""
    band = smoothed(values, interval, PACE) - smoothed(values, min(interval, TREND / 2), TREND)
    return band - band.mean(0)


def fast_share(trace: np.ndarray, interval: float) -> float:
    """The share of the variance that is too fast for breathing."""
    return float(fast_part(trace, interval) @ (trace - trace.mean()) / len(trace) / trace.var())


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """0 where either never changes."""
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def unexplained(values: np.ndarray, depth: np.ndarray, interval: float) -> np.ndarray:
    """`values` (T, n) less what follows from the depth and the speed of the breath."""
    z = (depth - depth.mean()) / (depth.std() or 1)
    speed = np.gradient(smoothed(z, interval, PULSE / 2))
    state = np.linalg.qr(np.c_[np.ones_like(z), z, z * z, speed, speed * z])[0]
    return values - state @ (state.T @ values)
