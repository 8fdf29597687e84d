"""From the motion of a view's patches to one depth of breath for each frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamgate.imaging.features import principal_courses, without
from streamgate.imaging.registration import Motion, standardised
from streamgate.respiration.filters import paced_part, unexplained
from streamgate.respiration.heartbeat import without_heartbeat
from streamgate.respiration.lead import leads

OTHER_MODES = 3  # of motion, searched for a heartbeat: its two phases, and one more
SLUGGISH = 0.7  # seconds by which a belly can lag, which is still the same breath
ROUNDS = 5  # of the factor analysis, which settles in about three
LEAST_NOISE = 0.01  # of a patch, as a share of the variance of those that move most
MOST_MOVING = 0.8  # quantile of the patches whose displacement is the depth
LEAST_LIKENESS = 0.92  # of the patches' depth to the main mode, below which they have broken away
ALONG = 0.5  # share of the motion that must run along `inhale`: within 60 degrees of it
ONE_WAY = 0.65  # of that motion, net: ribs rise where the diaphragm falls


class Depth(NamedTuple):
    values: np.ndarray  # (T,) displacement of the tissue that moves most, in the unit of `step`
    direction: np.ndarray  # (axes,) in which that tissue moves as the depth grows
    along_inhale: bool  # False where no `inhale` was given, or the tissue moves across it
    one_way: bool  # nearly all tissue that moves along `inhale` moves the same way
    agreement: float  # least correlation between two halves of the patches, or with the main mode


def without_pulsation(motion: Motion, guess: np.ndarray, interval: float) -> Motion:
    """The motion less the heartbeat. The `guess` has little of it, even where it is strong."""
    shifts = motion.shifts.reshape(len(guess), -1)
    depth = guess
    # The second time by the cleaned course, which is truer than the guess.
    for values in motion.course[:, None], np.c_[motion.course, shifts]:
        modes = principal_courses(unexplained(shifts, depth, interval), OTHER_MODES)
        cleaned = without_heartbeat(values, modes, depth, interval)
        depth = standardised(cleaned[:, 0])
    return motion._replace(course=depth, shifts=cleaned[:, 1:].reshape(motion.shifts.shape))


def rivalry(motion: Motion, interval: float) -> tuple[float, float]:
    """(a second motion at a breathing pace over the main one, the main one's share that deforms).

    Breathing deforms the anatomy, so both leave out shifts of the whole picture. A rival as large
    as the main motion means that either could be the breath.
    """
    shifts = motion.shifts.reshape(len(motion.course), -1)
    rigid = np.linalg.qr(motion.rigid.reshape(len(motion.rigid), -1).T)[0].T
    pace = paced_part(motion.course, interval)
    main = paced_part(pace, interval) @ shifts / np.linalg.norm(pace)
    others = unexplained(without(shifts, rigid), motion.course, interval)
    times = interval * np.arange(len(shifts))
    late = unexplained(leads(motion.course, times, SLUGGISH)[:, None], motion.course, interval)
    others = without(others.T, late.T / (np.linalg.norm(late) + 1e-12)).T
    paced = paced_part(principal_courses(others, 2 * OTHER_MODES), interval)
    rival = np.ptp(np.linalg.svd(paced, compute_uv=False))  # the least of them is noise
    deforming = np.linalg.norm(without(main, rigid)) + 1e-12
    return float(rival / deforming), float(deforming / (np.linalg.norm(main) + 1e-12))


def _likeness_but_for_lag(course: np.ndarray, depth: np.ndarray) -> float:
    """The correlation of two standardised traces. The belly may rightly make `course` lag."""
    state = np.c_[depth, np.gradient(ndimage.gaussian_filter1d(depth, 1))]
    return float(np.std(state @ np.linalg.lstsq(state, course)[0]))


def _direction(
    shifts: np.ndarray, step: np.ndarray, course: np.ndarray, inhale: np.ndarray | None
) -> tuple[np.ndarray, bool, bool]:
    """The `direction`, `along_inhale` and `one_way` of a Depth. The `shifts` are in cells.

    Their errors are alike in cells, so in mm those across thick slices would pass for the motion.
    """
    main = np.tensordot(course, shifts, 1) / len(course)
    main *= (main**2).sum(0) / (shifts.var(0).sum(0) + 1e-12)
    axes, sizes, _ = np.linalg.svd(main, full_matrices=False)
    length = np.linalg.norm(own := axes[:, 0] * step)
    if inhale is None or np.linalg.norm(along := inhale * step @ main) <= ALONG * sizes[0] * length:
        return own / length, False, False
    return inhale, True, bool(abs(along @ abs(along)) >= ONE_WAY * along @ along)


def measure_depth(motion: Motion, step: np.ndarray, inhale: Sequence[float] | None) -> Depth:
    """Combine the patches' shifts along `inhale`, or else along the organs' own direction."""
    shifts, depth = motion.shifts * step[:, None].astype(np.float32), motion.course
    way = None if inhale is None else np.divide(inhale, np.linalg.norm(inhale))[-len(step) :]
    direction, along_inhale, one_way = _direction(motion.shifts, step, depth, way)
    along = np.einsum("tip,i->tp", shifts, direction / np.linalg.norm(direction))
    along -= along.mean(0)
    # One-factor analysis: a patch counts by how closely it follows the others.
    for _ in range(ROUNDS):
        loading = depth @ along / len(depth)
        noise = along.var(0) - loading**2 + LEAST_NOISE * np.percentile(loading**2, 90) + 1e-12
        depth = standardised(along @ (loading / noise))
    weight = loading**2 / noise + 1e-12
    sign = np.copysign(1, loading @ weight)
    size = np.quantile(sign * loading, MOST_MOVING, weights=weight, method="inverted_cdf")
    first = np.cumsum(weight) <= weight.sum() / 2
    halves = [standardised(along @ (loading / noise * half)) for half in (first, ~first)]
    with_main = _likeness_but_for_lag(motion.course, depth)
    agreement = min(float(np.mean(np.prod(halves, 0))), with_main)
    # Patches break away where a feature comes and goes, as a B-line does, and would fold the depth.
    if with_main < LEAST_LIKENESS:
        depth = np.copysign(1, depth @ motion.course) * motion.course
    return Depth(sign * size * depth, direction, along_inhale, one_way, agreement)
