"""Weigh what the image says of a target against what the embedding says, by their errors.

The surrogate gives a place, and the match in the target's own view starts from there. What the
matches keep showing beyond the surrogate is a bias, such as drift that the embedding cannot see.
It is carried to the frames of every view.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from streamgate.imaging import patch
from streamgate.manifold.jit import kernel
from streamgate.reference.targets.marked import MarkedTarget
from streamgate.reference.targets.surrogate import BEYOND_ERROR, FADE, TERMS, expand

BIAS_SECONDS = 2.0  # over which the matches are averaged for the bias
DRIFT_SECONDS = 2.0  # of rests, over which the offset is averaged for the drift
SURPRISE = 9.0  # squared standard deviations between the two, beyond which the image takes over
ASTRAY = 3.0  # mm from the surrogate, beyond which only a match as good as in training counts
STRETCH = 0.025  # error for each mm from where it was marked, as its tissue is not rigid
LEAST_ERROR = 0.05  # pixels: tissue deforms, and a pixel grid draws a match towards it
ALIASING = 0.015  # mm for each mm^2 of a pixel's diagonal, as coarse pixels miss the detail
COVERING = 1.8  # root mean square distances that hold 95 in 100: 1.73 in a plane, 1.96 on a line
LEAST_NOISE = 0.02  # pixels, for an axis along which nothing moves

# What `report` writes.
POINT, OFFSET, PREDICTED, DRIFT, POSITION, SLOPE, ERROR, OUTPUTS = 0, 3, 6, 9, 12, 15, 18, 19
# Rows of a target's state, which all views share: two in pixels, and the end-exhale of the second.
BIAS, RESTED, RESTED_AT, STATES = range(4)

MODEL = np.dtype(
    [
        ("terms", "f8", (3, TERMS)),
        *((name, "f8") for name in ("origin", "low", "high", "error", "scale_error")),
        *((name, "f8", 3) for name in ("spacing", "planned", "marked", "anchor", "sides")),
        ("affine", "f8", (3, 4)),
        ("reach", "f8"),  # mm that it moves; half of that is the error where nothing shows it
        ("to_surrogate", "f8", (3, 3)),  # share of the gap by which a match is drawn to it
        ("precision", "f8", (3, 3)),  # of that gap
        ("fused_error", "f8"),  # mm, as is the next
        ("image_error", "f8"),
        *((name, "f8") for name in ("least", "poor", "usual")),  # correlations
        ("above_rest", "f8"),  # breaths; this and the rest are of the frame at hand
        ("exhale", "f8"),
        ("expected", "f8", 3),
        ("slope", "f8", 3),  # pixels per breath
        ("expected_error", "f8"),
    ],
    align=True,
)


def make_model(target: MarkedTarget, view: str, affine: np.ndarray | None) -> np.ndarray:
    """How frames of `view` place the target. It is an array of one record."""
    model, own, (image, surrogate, correlations, (slip,)) = (
        np.zeros(1, MODEL),
        target.surrogates[view],
        target.noise,
    )
    surrogate = surrogate + LEAST_NOISE**2 * np.eye(3)
    precision = np.linalg.inv(image + surrogate)
    pixel = float(np.linalg.norm(target.spacing[1:] * target.patch.layout[patch.STEP, 1:] ** 0.5))
    aliased = ALIASING * float((target.spacing[-target.mask.ndim :] ** 2).sum())

    def error(covariance: np.ndarray) -> float:
        """From the scatter of this match, and of that in the marked frame."""
        variance = (np.diag(covariance) + np.diag(image)) @ target.spacing**2
        return math.hypot(COVERING * np.sqrt(variance), LEAST_ERROR * pixel, aliased, slip)

    fields = {
        **{name: getattr(own, name) for name in ("terms", "origin", "low", "high", "scale_error")},
        **{
            name: getattr(target, name)
            for name in ("spacing", "planned", "marked", "anchor", "reach")
        },
        "error": np.hypot(own.error, error(0 * image)),
        "sides": (1, *target.mask.shape)[-3:],
        "affine": 0 if affine is None else affine[:3],
        "to_surrogate": image @ precision,
        "precision": precision,
        "fused_error": error(image @ precision @ surrogate),
        "image_error": error(image),
        "least": target.least_correlation,
        "poor": correlations[0],
        "usual": correlations[1],
    }
    for name, value in fields.items():
        model[name] = value
    return model


@kernel
def expect(
    model: np.ndarray,
    state: np.ndarray,
    weights: np.ndarray,
    image: np.ndarray,
    middle: np.ndarray,
    amplitude: float,
    lead: float,
    exhale: float,
) -> None:
    """Note where the surrogate has the target, and set `middle` to that of its patch."""
    m = model[0]
    u, m.above_rest, m.exhale = amplitude - m.origin, amplitude - exhale, exhale
    seen = min(max(u, m.low), m.high)
    terms, share, speed = expand(u, lead, m.low, m.high), max(1 - abs(u - seen) / FADE, 0.0), 0.0
    for axis in range(3):
        total = np.float32(0)
        for i in range(len(image) if m.sides[axis] > 1 else 0):
            total += weights[axis, i] * image[i]
        place = state[BIAS, axis] + share * (total + weights[axis, len(image)])
        for i in range(TERMS):
            place += m.terms[axis, i] * terms[i]
        m.expected[axis], middle[axis] = place, place - m.anchor[axis]
        m.slope[axis] = m.terms[axis, 1] + 2 * seen * m.terms[axis, 2]
        speed += (m.slope[axis] * m.spacing[axis]) ** 2
    unknown = (BEYOND_ERROR * (u - seen)) ** 2 + (m.scale_error * u) ** 2
    m.expected_error = np.sqrt(m.error**2 + speed * unknown)


@kernel
def _observe(
    model: np.ndarray,
    state: np.ndarray,
    layout: np.ndarray,
    template: np.ndarray,
    box: np.ndarray,
    middle: np.ndarray,
    step: float,
) -> bool:
    """Correct what is expected by the match in `box`. False where the target is not there.

    `step` is the seconds that the frame counts for in the bias.
    """
    m = model[0]
    gap = np.empty(3)
    for axis in range(3):
        gap[axis] = m.expected[axis] - m.anchor[axis]
    patch.soften(box)
    correlation = patch.match(box, layout, template, middle, m.least, gap)
    distance = surprise = 0.0
    inside = True
    for axis in range(3):
        place = gap[axis] + m.anchor[axis]
        inside &= -0.5 <= place <= m.sides[axis] - 0.5
        gap[axis] = place - m.expected[axis]
        distance += (gap[axis] * m.spacing[axis]) ** 2
    needed = m.poor if distance > max(ASTRAY, m.expected_error) ** 2 else m.least
    if not (inside and correlation >= needed):
        return False
    for i in range(3):
        for j in range(3):
            surprise += gap[i] * m.precision[i, j] * gap[j]
    belief = min(SURPRISE / surprise, 1.0) if surprise > 0 else 1.0
    for i in range(3):
        m.expected[i] += gap[i]
        for j in range(3):
            m.expected[i] -= belief * m.to_surrogate[i, j] * gap[j]
        state[BIAS, i] += step / (step + BIAS_SECONDS) * gap[i]
    worse = max((1 - correlation) / (1 - m.usual + 1e-6), 1.0)
    m.expected_error = np.sqrt(worse) * (m.image_error + belief * (m.fused_error - m.image_error))
    return True


@kernel
def report(
    model: np.ndarray, state: np.ndarray, out: np.ndarray, ahead: float, rest: float, known: bool
) -> None:
    """`ahead` is the breaths that are forecast, and `rest` the seconds at end-exhale to count."""
    m = model[0]
    squared, share = m.expected_error**2, rest / (rest + DRIFT_SECONDS)
    state[RESTED_AT, 0] += share * (m.exhale - state[RESTED_AT, 0])
    for axis in range(3):
        place, mm = m.expected[axis], m.spacing[axis]
        squared += (STRETCH * (place - m.marked[axis]) * mm) ** 2
        at_rest = place - m.above_rest * m.slope[axis]  # so that one shallow exhale is no drift
        state[RESTED, axis] += share * (at_rest - state[RESTED, axis])
        out[POINT + axis], out[SLOPE + axis] = place, m.slope[axis] * mm
        out[OFFSET + axis] = (place - m.planned[axis]) * mm
        out[PREDICTED + axis] = out[OFFSET + axis] + ahead * out[SLOPE + axis]
        out[DRIFT + axis] = (state[RESTED, axis] - m.planned[axis]) * mm
        out[POSITION + axis] = m.affine[axis, 3]
        for j in range(3):
            out[POSITION + axis] += m.affine[axis, j] * m.expected[j]
    out[ERROR] = np.sqrt(squared if known else squared + (m.reach / 2) ** 2)


@kernel
def conclude(
    model: np.ndarray,
    state: np.ndarray,
    layout: np.ndarray,
    template: np.ndarray,
    box: np.ndarray,
    middle: np.ndarray,
    out: np.ndarray,
    step: float,
    ahead: float,
    rest: float,
) -> bool:
    """Observe, and report. False where the target is not there."""
    seen = _observe(model, state, layout, template, box, middle, step)
    report(model, state, out, ahead, rest * seen, seen)
    return seen


@cache
def prepare() -> None:
    patch.prepare()
    model: Any = np.zeros(1, MODEL)
    state, rows, middle = np.zeros((STATES, 3)), np.zeros((patch.ROWS, 2), np.float32), np.zeros(3)
    expect(model, state, rows, rows[0, :1], middle, 0.0, 0.0, 0.0)
    layout = np.array([[1, 1, 1], [0, 2, 2], [0, 1, 1]])
    box, out = np.zeros((1, 5, 5), np.float32), np.zeros(OUTPUTS)
    conclude(model, state, layout, rows, box, middle, out, 0.0, 0.0, 0.0)
    report(model, state, out, 0.0, 0.0, True)
