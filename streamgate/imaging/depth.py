"""From the motion of a view's patches to one depth of breath for each frame."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamgate.imaging.features import principal_axes, tone_changes, without
from streamgate.imaging.registration import Motion, standardised, trust
from streamgate.imaging.smoothing import blur

PULSE = 0.3  # seconds; smoothing over this long keeps breathing and drops the heartbeat
TREND = 2.0  # seconds; smoothing over this long drops the breathing too


class Breath(NamedTuple):
    depth: np.ndarray  # (T,) displacement of the tissue that moves most, in the unit of `step`
    direction: np.ndarray  # (axes,) in which that tissue moves as depth grows
    along_inhale: bool  # False where no `inhale` was given, or next to nothing moves along it
    agreement: float  # least correlation between two halves of the patches, or with the main mode


def _slow(values: np.ndarray, interval: float, over: float = PULSE) -> np.ndarray:
    return ndimage.gaussian_filter1d(values, over / interval, axis=0, mode="nearest", truncate=3)


def _fast(values: np.ndarray, interval: float) -> np.ndarray:
    once = values - _slow(values, interval)
    return once - _slow(once, interval)  # twice, for a sharper cut


def fast_share(trace: np.ndarray, interval: float) -> float:
    """The share of the variance that is too fast for breathing."""
    return float(_fast(trace, interval) @ (trace - trace.mean()) / len(trace) / trace.var())


def _unexplained(values: np.ndarray, depth: np.ndarray, interval: float) -> np.ndarray:
    """`values` (T, n) less what follows from the depth and the speed of the breath."""
    z = standardised(depth)
    speed = np.gradient(_slow(z, interval, PULSE / 2))
    state = np.linalg.qr(np.c_[np.ones_like(z), z, z * z, speed, speed * z])[0]
    return values - state @ (state.T @ values)


def first_guess(images: np.ndarray, interval: float) -> np.ndarray:
    """The time course at a breathing pace that most cells share, however bright they are."""
    cells = blur(images, 1.0, every=2).reshape(len(images), -1)
    mean = cells.mean(0)
    weight = np.sqrt(trust(cells.var(0)))
    cells = without((cells - mean) * weight, tone_changes(mean, weight))
    cells *= np.sqrt(trust(cells.var(0)))
    courses = cells @ principal_axes(cells, 8).T
    band = _slow(courses, interval) - _slow(courses, min(interval, 1), TREND)
    # The mix of whole courses that is most like it has no lag, and no step from a turned knob.
    return courses @ np.linalg.lstsq(courses, band @ principal_axes(band, 1)[0])[0]


def cell_weights(images: np.ndarray, depth: np.ndarray, interval: float) -> np.ndarray:
    """(D, H, W): near 1 for most cells, and small where something other than breathing goes on."""
    noise = _unexplained(images.reshape(len(images), -1), depth, interval).var(0)
    weight = trust(noise, tolerance=4)
    return np.sqrt(weight / weight.max()).reshape(images.shape[1:])


def without_heartbeat(depth: np.ndarray, points: np.ndarray, interval: float) -> np.ndarray:
    """Subtract the fast patterns of the features `points` that have leaked into `depth`.

    A low-pass filter would blunt the peaks of the breath; this leaves its harmonics alone.
    """
    patterns = np.linalg.qr(_unexplained(points, depth, interval))[0]
    share, mixes = np.linalg.eigh(patterns.T @ _fast(patterns, interval))
    beats = patterns @ mixes[:, share > 0.6]
    # A cough is fast as well, but it is real motion and must not steer the fit.
    ripple = _fast(depth, interval)
    calm = ndimage.maximum_filter1d(abs(ripple), 3) <= 5 * np.median(abs(ripple))
    leak = beats @ np.linalg.lstsq(_fast(beats, interval)[calm], ripple[calm])[0]
    most = 6 * ripple[calm].std()
    return depth - leak.clip(-most, most)


def _likeness_but_for_lag(course: np.ndarray, depth: np.ndarray) -> float:
    """The correlation of two standardised traces. The belly may rightly make `course` lag."""
    state = np.c_[depth, np.gradient(ndimage.gaussian_filter1d(depth, 1))]
    return float(np.std(state @ np.linalg.lstsq(state, course)[0]))


def measure(motion: Motion, step: np.ndarray, inhale: np.ndarray | None) -> Breath:
    """Combine the patches' shifts along `inhale`, or else along the organs' own direction."""
    shifts = motion.shifts * step[:, None].astype(np.float32)
    depth = motion.course
    main = np.tensordot(depth, shifts, 1) / len(depth)
    main *= (main**2).sum(0) / (shifts.var(0).sum(0) + 1e-12)
    axes, sizes, _ = np.linalg.svd(main, full_matrices=False)
    direction, along_inhale = axes[:, 0], False
    if inhale is not None and np.linalg.norm(inhale @ main) > 0.3 * sizes[0]:
        direction, along_inhale = inhale, True
    along = np.einsum("tip,i->tp", shifts, direction / np.linalg.norm(direction))
    along -= along.mean(0)
    # One-factor analysis: a patch counts by how closely it follows the others.
    for _ in range(5):
        loading = depth @ along / len(depth)
        stray = along.var(0) - loading**2 + 0.01 * np.percentile(loading**2, 90) + 1e-12
        depth = standardised(along @ (loading / stray))
    weight = loading**2 / stray + 1e-12
    sign = np.copysign(1, loading @ weight)
    size = np.quantile(sign * loading, 0.8, weights=weight, method="inverted_cdf")
    first = np.cumsum(weight) <= weight.sum() / 2
    halves = [standardised(along @ (loading / stray * half)) for half in (first, ~first)]
    with_main = _likeness_but_for_lag(motion.course, depth)
    agreement = min(float(np.mean(np.prod(halves, 0))), with_main)
    # Patches break away where a feature comes and goes, as a B-line does, and would fold the depth.
    if with_main < 0.92:
        depth = np.copysign(1, depth @ motion.course) * motion.course
    return Breath(sign * size * depth, direction, along_inhale, agreement)
