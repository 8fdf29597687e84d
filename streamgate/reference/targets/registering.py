"""Follow a target's neighbourhood through the training frames of its own view."""

from typing import NamedTuple

import numpy as np

from streamgate.imaging import template
from streamgate.imaging.cells import as_volume
from streamgate.imaging.patch import HALF, STEP, Patch
from streamgate.reference.targets.surrogate import Path
from streamgate.reference.view import View

MOST_FRAMES = 300  # of the landmarks, which bounds the cost
TRAVEL = 45.0  # mm that a deep breath can take a target
# Breaths from the marked frame. Each ring of frames starts from the path through those within it.
RINGS = 0.12, 0.3, 0.6, np.inf
LEAST_RING = 8  # frames
STIFFNESS = 0, 1e-4, 1e-3, 1e-3  # per frame, on a ring's place, slope, lag and bend
GOOD_SHARE = 0.8  # of the matches, the best, from which the template and the path are taken


class Followed(NamedTuple):
    patch: Patch
    path: Path  # of the middle of the patch
    correlations: np.ndarray
    samples: np.ndarray
    scatter: np.ndarray  # (3, 3) covariance of a match, in pixels


class Neighbourhood:
    """Some landmarks of a view, each read once and cut down to where the target can be."""

    def __init__(self, view: View, layout: np.ndarray, place: np.ndarray, spacing: np.ndarray):
        count = len(view.landmarks)
        self.frames = view.landmarks[np.unique(np.linspace(0, count - 1, MOST_FRAMES).astype(int))]
        self.coordinates, self._layout = view.coordinates[self.frames], layout
        half = layout[STEP] * (layout[HALF] + 1) + TRAVEL / spacing
        self._corner = np.maximum(place - half, 0).astype(int)
        self._box = tuple(map(slice, self._corner, np.ceil(place + half).astype(int)))
        self._clip = view.clip
        self._cuts = [self.cut(frame) for frame in self.frames.tolist()]

    def cut(self, frame: int) -> np.ndarray:
        return as_volume(np.array(self._clip.frames[frame], ndmin=3, copy=None)[self._box])

    def track(
        self, patch: Patch | None, starts: np.ndarray, cuts: list[np.ndarray]
    ) -> template.Tracked:
        found = template.track(cuts, self._layout, patch and patch.model, starts - self._corner)
        return found._replace(places=found.places + self._corner)

    def _refine(
        self, patch: Patch, inside: np.ndarray, starts: np.ndarray, rows: np.ndarray
    ) -> tuple[Patch, template.Tracked, np.ndarray]:
        """Match these rows. Gives a template from the good matches, and the path through those."""
        found = self.track(patch, starts[rows], [self._cuts[row] for row in rows])
        good = found.correlations >= np.quantile(found.correlations, 1 - GOOD_SHARE)
        away = self.coordinates - self.coordinates[rows].mean(0)
        design = np.c_[np.ones(len(away)), away, away[:, 0] ** 2 * (len(rows) == len(away))]
        known = design[rows[good]]
        gram = known.T @ known + len(known) * np.diag(STIFFNESS)
        path = design @ np.linalg.solve(gram, known.T @ found.places[good])
        return template.make_patch(self._layout, inside, found.samples[good]), found, path

    def follow(self, patch: Patch, inside: np.ndarray, starts: np.ndarray) -> Followed:
        """Match all frames, learn the patch from them, and match them with that."""
        patch, found, path = self._refine(patch, inside, starts, np.arange(len(starts)))
        patch, doubt = template.steadied(patch, found.samples, found.places - path)
        places, correlations, samples = self.track(patch, found.places, self._cuts)
        scatter = template.scatter(patch, samples) + doubt
        return Followed(patch, Path(self.frames, places), correlations, samples, scatter)

    def follow_from(
        self, inside: np.ndarray, frame: int, place: np.ndarray, depth: float
    ) -> Followed:
        """The cells `inside` the patch that lies at `place` in a frame of amplitude `depth`."""
        first = self.track(None, place[None], [self.cut(frame)]).samples
        patch, away = (
            template.make_patch(self._layout, inside, first),
            self.coordinates[:, 0] - depth,
        )
        starts = np.tile(place, (len(away), 1))
        for ring in RINGS:
            rows = np.argsort(abs(away))[: max((abs(away) <= ring).sum(), LEAST_RING)]
            patch, _, starts = self._refine(patch, inside, starts, np.sort(rows))
        return self.follow(patch, inside, starts)
