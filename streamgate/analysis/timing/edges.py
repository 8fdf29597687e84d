"""How late the gate opens and closes, against a gate that sees the true motion with no delay."""

from collections.abc import Callable, Sequence

import numpy as np

from streamgate.analysis.timing.comparison import Comparison
from streamgate.analysis.timing.courses import Opening
from streamgate.gating.rules import AmplitudeWindow, DutyCycle, PhaseWindow, Rule, TargetWindow
from streamgate.volumes.bins import phases

STEP = 0.002  # seconds between the times at which the true gate is found
BY_THE_BREATH = "outside", "expired"  # the causes of closing that are no fault


def lateness(
    comparison: Comparison, rule: Rule | None, openings: Sequence[Opening]
) -> tuple[np.ndarray, np.ndarray]:
    """Seconds for each breath: (of its opening, of its closing), all on the belt's clock.

    Breaths in which the gate never opened, or was shut by a fault, are left out.
    """
    opened, closed = np.reshape([opening[:2] for opening in openings], (-1, 2)).T
    found = []
    true = _true_openings(comparison, rule) if openings else np.empty((0, 2))
    # Each opening belongs to the true one that it is nearest to.
    borders = (true[:-1, 1] + true[1:, 0]) / 2
    owners = np.searchsorted(borders, (opened + closed) / 2)
    for owner, first, count in zip(*np.unique(owners, True, return_counts=True), strict=True):
        own = openings[first : first + count]
        if 0 < owner < len(true) - 1 and all(each.closed_by in BY_THE_BREATH for each in own):
            found.append((own[0].start - true[owner, 0], own[-1].end - true[owner, 1]))
    opening, closing = np.reshape(found, (-1, 2)).T
    return opening, closing


def _true_openings(comparison: Comparison, rule: Rule | None) -> np.ndarray:
    """(n, 2) starts and ends. The first and last may be cut short."""
    taken = comparison.trace.time[comparison.frames]
    grid = np.arange(taken[0], taken[-1], STEP)
    grid = grid[np.isfinite(comparison.signal(grid))]
    if rule is None or (room := _room(comparison, rule, grid)) is None:
        return np.empty((0, 2))
    # It opens only inside the hysteresis, and between that and the edge it stays as it is.
    decisive = ~((room >= 0) & (room < rule.hysteresis))
    is_open = np.r_[False, room[decisive] >= 0, False]
    times = np.r_[grid[decisive], grid[-1]]
    return times[np.flatnonzero(np.diff(is_open))].reshape(-1, 2)


def _room(comparison: Comparison, rule: Rule, times: np.ndarray) -> np.ndarray | None:
    """How far inside the rule's window the true motion is. None where that cannot be told."""
    trace, truly = comparison.trace, _calibration(comparison, times)
    amplitude = truly(trace.amplitude)
    match rule:
        case AmplitudeWindow():
            return np.minimum(amplitude - rule.low, rule.high - amplitude)
        case DutyCycle():
            high = np.quantile(amplitude, trace.duty_cycle) + rule.hysteresis / 2
            return np.minimum(amplitude - rule.low, high - amplitude)
        case PhaseWindow():
            past_start = (phases(amplitude, times) - rule.start) % 1
            return np.minimum(past_start, rule.width - past_start)
        case TargetWindow() if trace.targets:
            axes = trace.targets[rule.target or next(iter(trace.targets))].T
            offsets = np.array([truly(axis) for axis in axes])
            if len(rule.margins) == 1:
                return rule.margins[0] - np.linalg.norm(offsets, axis=0)
            return (np.c_[rule.margins] - abs(offsets[-len(rule.margins) :])).min(axis=0)
    return None  # a breath-hold opens after a wait, and not at an edge


def _calibration(comparison: Comparison, times: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From a value of each frame to its true value at `times`, through a cubic of the belt."""
    frames, now = comparison.frames, comparison.signal(times)
    shown = comparison.signal(comparison.trace.time[frames] - comparison.of_amplitude.seconds)

    def truly(values: np.ndarray) -> np.ndarray:
        known = np.isfinite(shown + values[frames])
        return np.polynomial.Polynomial.fit(shown[known], values[frames][known], 3)(now)

    return truly
