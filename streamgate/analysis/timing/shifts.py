"""How well a trace fits the images at a shift in time, and how sharply that fixes the shift."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

NEAR = 0.1  # seconds around a shift within which its best value is sought
SLOPE_STEP = 0.01  # seconds; far less than a breath changes its speed in
BASELINE = 15.0  # seconds over which a belt's slipping, or the patient's drift, is one offset
STRETCH, LEAST_STRETCHES, MOST_STRETCHES = 4.0, 8, 40  # seconds; their errors are independent

Signal = Callable[[np.ndarray], np.ndarray]  # the trace at these times, NaN where it has none


def covered(times: np.ndarray, trace: Signal, *shifts: float, reach: float = NEAR) -> np.ndarray:
    """The frames that have a trace at, and near, each of these shifts."""
    near = np.add.outer(shifts, np.linspace(-1, 1, 5) * (reach + SLOPE_STEP)).ravel()
    return np.isfinite(sum(trace(times - shift) for shift in near))


def _parts(times: np.ndarray, count: float) -> np.ndarray:
    """Which of so many equal parts each frame is in."""
    return np.arange(len(times)) * max(round(count), 1) // len(times)


def without_baseline(times: np.ndarray, rows: np.ndarray) -> np.ndarray:
    parts = _parts(times, min(np.ptp(times) / BASELINE, len(times) / LEAST_STRETCHES))
    return np.array([row - (np.bincount(parts, row) / np.bincount(parts))[parts] for row in rows])


def stretch_sums(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    count = np.clip(np.ptp(times) / STRETCH, LEAST_STRETCHES, MOST_STRETCHES)
    return np.bincount(_parts(times, min(count, len(times))), values)


def chance_of_mean(values: np.ndarray, level: float) -> float:
    """What chance leaves the mean of independent values below, with this probability."""
    spread = values.std(ddof=1) / np.sqrt(len(values))
    return float(special.stdtrit(len(values) - 1, level) * spread)


@dataclass(frozen=True)
class Fit:
    times: np.ndarray  # of the frames, in order
    errors: Callable[[float], np.ndarray]  # of each frame at a shift

    def misfit(self, shift: float) -> float:
        return float(np.mean(self.errors(shift) ** 2))

    def best_near(self, shift: float, reach: float = NEAR) -> float:
        near = shift - reach, shift + reach
        return float(optimize.minimize_scalar(self.misfit, bounds=near, options={"xatol": 1e-4}).x)

    def uncertainty(self, shift: float) -> float:
        """Either way, 95 times in 100, from how much stretches of time disagree on the shift."""
        before, at, after = (self.errors(shift + i * SLOPE_STEP) for i in (-1, 0, 1))
        slope = (after - before) / (2 * SLOPE_STEP)
        pulls = stretch_sums(self.times, at * slope)
        # Where much is left unexplained, the misfit's valley is far flatter than the slopes say.
        bend = (before @ before + after @ after - 2 * at @ at) / (2 * SLOPE_STEP**2)
        sharpness = max(float(min(slope @ slope, bend)), 1e-30)
        return chance_of_mean(pulls, 0.975) * len(pulls) / sharpness
