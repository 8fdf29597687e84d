"""The two ways to embed the views together. Both number the new views first, then the fixed."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from streamgate.data import Clip
from streamgate.manifold import descriptors, joint
from streamgate.reference.fit import simultaneity
from streamgate.reference.fit.overlaps import Overlap, on_one_clock
from streamgate.reference.fit.polarity import Verdict
from streamgate.reference.fit.scale import Coincidence, common_scale
from streamgate.reference.fit.view_model import ViewModel
from streamgate.reference.view import Doubt, View
from streamgate.respiration.breaths import summarise
from streamgate.respiration.extrapolation import continuation

COUPLING = 1.0  # mu: a simultaneous frame of another view counts as much as a frame's neighbours
ANCHORING = 0.05  # lambda: weak, so that neighbours smooth the noise of the measured depth
DESCRIPTOR_COUPLING = 1e-3  # mu, in the self-aligning method, whose pairs are only rough
# How far a view's mm may differ from the others', as a share. Without `inhale`, an unknown part of
# the motion passes through the image's plane.
MM_ERROR, OBLIQUE_MM_ERROR = 0.17, 0.3
LEVEL_ERROR = 0.015  # of one frame's level, in breaths
# Of an overlap's levels, in breaths: the least, and what each unit of lost correlation adds.
OVERLAP_ERROR, DISAGREEMENT_ERROR = 0.003, 0.1


class Problem(NamedTuple):
    models: Sequence[ViewModel]
    verdicts: Sequence[Verdict]  # of the models
    fixed: Sequence[View]
    overlaps: Sequence[Overlap]
    exhale: float = 0.0  # the amplitude at which end-exhale is expected in the models

    @property
    def clips(self) -> list[Clip]:
        return [model.clip for model in self.models] + [view.clip for view in self.fixed]

    @property
    def depths(self) -> list[np.ndarray]:
        """Of the models, the right way up."""
        return [v.sign * m.depth.values for m, v in zip(self.models, self.verdicts, strict=True)]

    def root(self, couplings: joint.Couplings) -> sparse.csr_array:
        settled = [sparse.eye_array(len(view.clip), format="csr") for view in self.fixed]
        return joint.cost_root([model.weights for model in self.models] + settled, couplings)

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        return np.split(rows, np.cumsum([len(model.clip) for model in self.models]))[:-1]


def coincidences(problem: Problem, levels: Sequence[np.ndarray]) -> Iterator[Coincidence]:
    """The moments at which time says that two views show one depth."""
    for a, rows, b, reading, correlation in problem.overlaps:
        ours, theirs = levels[a][rows], reading @ levels[b]
        error = OVERLAP_ERROR + DISAGREEMENT_ERROR * (1 - correlation)
        for side in (-1, 1):
            x, y = (level.mean() + side * level.std() for level in (ours, theirs))
            yield Coincidence(a, x, b, y, error)
    # The breath runs on unbroken where one view stops and the next starts.
    clips, doubts = (
        problem.clips,
        [v.doubt for v in problem.verdicts] + [v.doubt for v in problem.fixed],
    )
    for a, b in on_one_clock(clips, simultaneity.handovers):
        if {doubts[a], doubts[b]} <= {None, Doubt.NOT_STATED}:  # both are likely the right way up
            half = (clips[b].times[0] - clips[a].times[-1]) / 2
            x, x_variance = continuation(levels[a], clips[a].times, half)
            y, y_variance = continuation(levels[b][::-1], -clips[b].times[::-1], half)
            yield Coincidence(a, x, b, y, np.sqrt(x_variance + y_variance + LEVEL_ERROR**2))


def _in_breaths(amplitudes: Sequence[np.ndarray]) -> tuple[float, float]:
    """The typical (end-exhale, depth) over all views."""
    exhale, depth = np.mean([(b.exhale, b.depth) for b in map(summarise, amplitudes)], 0)
    return exhale, depth


def _anchors(problem: Problem) -> list[np.ndarray]:
    """Each view's measured depth on the common scale."""
    new, fixed = len(problem.models), problem.fixed
    traces = [*problem.depths, *(view.amplitude for view in fixed)]
    breaths = [summarise(values) for values in traces]
    levels = [(values - b.exhale) / b.depth for values, b in zip(traces, breaths, strict=True)]
    units = [1.0 if model.clip.spacing else None for model in problem.models]
    units += [view.millimetres for view in fixed]
    motion = [
        (unit * b.depth, MM_ERROR if clip.inhale else OBLIQUE_MM_ERROR) if unit else None
        for unit, b, clip in zip(units, breaths, problem.clips, strict=True)
    ]
    # A handover rests on a few frames, so each takes the level of the frames that look like it.
    rebuilt = [model.weights @ level for model, level in zip(problem.models, levels, strict=False)]
    found = list(coincidences(problem, rebuilt + levels[new:]))
    is_fixed = np.arange(len(traces)) >= new
    sizes, offsets = common_scale(breaths, motion, found, is_fixed, problem.exhale)
    return [size * z + offset for z, size, offset in zip(levels, sizes, offsets, strict=True)]


def anchored(problem: Problem) -> list[np.ndarray]:
    """Minimise Tr(V' H V) + lambda |V - S|^2, with S the measured depth."""
    anchor, clips = np.concatenate(_anchors(problem))[:, None], problem.clips
    couplings = {}
    for a, rows, b, reading, _ in problem.overlaps:
        exact = simultaneity.is_exact(reading, clips[b].times, clips[a].times[rows])
        picked = joint.picking(rows[exact], np.full(exact.sum(), COUPLING), len(clips[a]))
        couplings[a, b] = picked, COUPLING**0.5 * reading[exact]
    # Where views are coupled, the better one leads.
    trust = 1 / np.array([model.error for model in problem.models])
    strength = np.repeat(ANCHORING * trust / np.median(trust), [len(d) for d in problem.depths])
    amplitudes = problem.split(joint.anchored(problem.root(couplings), anchor, strength))
    exhale, depth = (0, 1) if problem.fixed else _in_breaths([a[:, 0] for a in amplitudes])
    return [np.c_[(a - exhale) / depth, np.zeros(len(a))] for a in amplitudes]


def self_aligning(problem: Problem) -> list[np.ndarray]:
    """The eigenvectors of H, with U from the random-walk descriptors."""
    models, fixed, clips = problem.models, problem.fixed, problem.clips
    landmarks = [model.selection.landmarks for model in models] + [view.landmarks for view in fixed]
    points = [model.points[model.selection.landmarks] for model in models] + [
        v.embedded.points.T[: len(v.landmarks)] for v in fixed
    ]
    described = [descriptors.describe(view) for view in points]
    couplings = {}
    for a, b in combinations(range(len(clips)), 2):
        if a < len(models):
            i, j, kernel = descriptors.one_to_one(described[a], described[b])
            couplings[a, b] = (
                joint.picking(landmarks[a][i], DESCRIPTOR_COUPLING * kernel, len(clips[a])),
                joint.picking(landmarks[b][j], DESCRIPTOR_COUPLING * kernel, len(clips[b])),
            )
    root = problem.root(couplings)
    if fixed:
        count = sum(map(len, problem.depths))
        known = np.vstack([np.zeros((count, 2)), *(view.coordinates for view in fixed)])
        return problem.split(joint.anchored(root, known, np.full(count, 1e-9)))
    # Eigenvectors have no sign, origin or unit; the first takes them from the measured breath.
    modes = joint.lowest_modes(root, 2)
    depth = np.concatenate([(d - d.mean()) / d.std() for d in problem.depths])
    modes *= np.copysign(1, modes[:, 0] @ depth)
    exhale, size = _in_breaths([view[:, 0] for view in problem.split(modes)])
    return problem.split((modes - [exhale, 0]) / size)
