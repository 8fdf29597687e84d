"""Put the views' depths on one scale, though the person breathed differently during each.

A view's level z runs from 0 at its own typical end-exhale to 1 at its own end-inhale. Its common
depth is  size z + offset.  Every piece of evidence is an equation with an uncertainty:

- The person breathed alike during each view, as far as their breaths vary within a view.
- The views moved alike in mm, as far as one slice's motion is like another's.
- Two views show one depth at one moment.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamgate.respiration.breaths import Breaths

LASTING = 0.03  # share of the breath-to-breath variance that a long window does not average out
WANDER = 1.2  # of the end-exhale level between views, over its spread within one
STEADIEST = 0.01  # in breaths; no spread is believed to be smaller
NO_EVIDENCE = 1e3  # relative error of a view's mm where its spacing is unknown
ITERATIONS = 8  # of Gauss-Newton, which settles in about four


class Coincidence(NamedTuple):
    """At one moment, view `a` was at level `x` and view `b` at level `y`, give or take `error`."""

    a: int
    x: float
    b: int
    y: float
    error: float


def common_scale(
    breaths: Sequence[Breaths],
    motion: Sequence[tuple[float, float] | None],
    coincidences: Sequence[Coincidence],
    fixed: np.ndarray,
    exhaled: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Each view's (size, offset). A `fixed` view's `breaths` are on the common scale already.

    `motion` is a view's typical breath in mm, with the relative error of that as a measure of it.
    `exhaled` is where end-exhale is expected in the other views.
    """
    n = len(breaths)
    exhale, _, exhale_spread, depth_spread, number = np.array(breaths).T
    alike = max(np.sqrt(np.mean(depth_spread**2)), STEADIEST) * np.sqrt(
        1 / number.clip(1) + LASTING
    )
    level = WANDER * max(np.sqrt(np.mean(exhale_spread**2)), STEADIEST)
    mm, mm_error = np.array([m or (1, NO_EVIDENCE) for m in motion]).T
    a, x, b, y, error = np.reshape(coincidences, (-1, 5)).T
    a, b, rows = a.astype(int), b.astype(int), np.arange(len(coincidences))

    # Unknowns: each log size, each offset, and the log of the mm in a common breath.
    unknowns = np.r_[np.log([b.depth for b in breaths]) * fixed, exhale * fixed, 0]
    free = np.r_[~fixed, ~fixed, True]
    priors = np.r_[np.eye(2 * n, 2 * n + 1), np.c_[np.eye(n, 2 * n), np.ones(n)]]
    expected = np.r_[np.zeros(n), np.full(n, exhaled), np.log(mm)]
    errors = np.r_[alike, np.full(n, level), mm_error]
    for _ in range(ITERATIONS):
        size, offset = np.exp(unknowns[:n]), unknowns[n:-1]
        apart = size[a] * x + offset[a] - size[b] * y - offset[b]
        slopes = np.zeros((len(coincidences), len(unknowns)))
        slopes[rows, a], slopes[rows, n + a] = size[a] * x, 1
        slopes[rows, b], slopes[rows, n + b] = -size[b] * y, -1
        spread = np.r_[errors, error]
        jacobian = (np.r_[priors, slopes] / spread[:, None])[:, free]
        misfit = np.r_[priors @ unknowns - expected, apart] / spread
        unknowns[free] -= np.linalg.solve(jacobian.T @ jacobian, jacobian.T @ misfit)
    return np.exp(unknowns[:n]), unknowns[n:-1]
