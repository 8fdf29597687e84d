"""Follow a target's neighbourhood through the training frames of its own view."""

from typing import NamedTuple

import numpy as np

from streamgate.data import InputError
from streamgate.imaging import template
from streamgate.imaging.cells import as_volume
from streamgate.imaging.patch import HALF, STEP, Patch, StillLayer
from streamgate.imaging.travel import Changes
from streamgate.reference.targets.surrogate import Path
from streamgate.reference.view import View

MOST_FRAMES = 240  # of the landmarks, which bounds the cost
TRAVEL = 30.0  # mm that a deep breath can take a target, beyond what a match searches
ROUNDS = 2  # of matching all frames and averaging a sharper template, before the last
STIFFNESS = 0, 0, 1e-4, 1e-4  # per frame, on the path's place, slope, lag and bend
AGREED = 0.5  # mm per breath, within which the matches travel as the changes do
INCOHERENT = 1.5  # times that the changes fit a wrong travel worse than their own
CLEARER = 1.8  # factor by which a true still layer betters that fit and the matches' own, together
GOOD_SHARE = 0.8  # of the matches, the best, from which the template and the path are taken


class Followed(NamedTuple):
    patch: Patch
    path: Path  # of the middle of the patch
    correlations: np.ndarray
    samples: np.ndarray
    scatter: np.ndarray  # (3, 3) covariance of a match, in pixels
    still: StillLayer | None


class Neighbourhood:
    """Some landmarks of a view, each read once and cut down to where the target can be."""

    def __init__(self, view: View, layout: np.ndarray, place: np.ndarray, spacing: np.ndarray):
        count = len(view.landmarks)
        self.frames = view.landmarks[np.unique(np.linspace(0, count - 1, MOST_FRAMES).astype(int))]
        self.coordinates, self._layout = view.coordinates[self.frames], layout
        half = layout[STEP] * (layout[HALF] + 1) + TRAVEL / spacing
        self._corner = np.maximum(place - half, 0).astype(int)
        self._box = tuple(map(slice, self._corner, np.ceil(place + half).astype(int)))
        self._view, self._spacing = view, spacing
        self.still: StillLayer | None = None  # which is taken out of every frame
        self._cuts = [self._cut(frame) for frame in self.frames.tolist()]

    def _cut(self, frame: int) -> np.ndarray:
        return as_volume(np.array(self._view.clip.frames[frame], ndmin=3, copy=None)[self._box])

    def track(
        self, patch: Patch | None, starts: np.ndarray, cuts: list[np.ndarray]
    ) -> template.Tracked:
        still = self.still and self.still._replace(corner=self.still.corner - self._corner)
        model = patch and patch.model
        found = template.track(cuts, self._layout, model, starts - self._corner, still)
        return found._replace(places=found.places + self._corner)

    def _smooth(self, places: np.ndarray, good: np.ndarray) -> np.ndarray:
        """What the breath explains of the path through the good matches."""
        design = np.c_[np.ones(len(good)), self.coordinates, self.coordinates[:, 0] ** 2]
        gram = design[good].T @ design[good] + good.sum() * np.diag(STIFFNESS)
        return design @ np.linalg.solve(gram, design[good].T @ places[good])

    def follow(self, patch: Patch | None, inside: np.ndarray, starts: np.ndarray) -> Followed:
        """Match all frames, and learn the patch from them. Without one, it is that at `starts`."""
        for _ in range(1 if patch else ROUNDS + 1):
            found = self.track(patch, starts, self._cuts)
            good = found.correlations >= np.quantile(found.correlations, 1 - GOOD_SHARE)
            patch = template.make_patch(self._layout, inside, found.samples[good])
            starts = self._smooth(found.places, good)
        assert patch
        patch, doubt = template.steadied(patch, found.samples, found.places - starts)
        places, correlations, samples = self.track(patch, found.places, self._cuts)
        scatter = template.scatter(patch, samples) + doubt
        return Followed(
            patch, Path(self.frames, places), correlations, samples, scatter, self.still
        )

    def in_frame(self, followed: Followed, frame: int) -> template.Tracked:
        """The match in any training frame, from where the patch is in the most similar one."""
        apart = np.linalg.norm(self.coordinates - self._view.coordinates[frame], axis=1)
        return self.track(
            followed.patch, followed.path.places[[apart.argmin()]], [self._cut(frame)]
        )

    def follow_from(self, inside: np.ndarray, place: np.ndarray, frame: int) -> Followed:
        """The cells `inside` a patch that lies at `place` in training frame `frame`.

        How the changes between depths travel is the second witness to the matches.
        """
        amplitude, depth = self.coordinates[:, 0], self._view.amplitude[frame]
        changes = Changes(self._cuts, amplitude, self._layout, inside, place - self._corner, depth)
        travel = changes.travel()
        starts, misfit = place + np.outer(amplitude - depth, travel), 1 - changes.coherence(travel)

        def attempt() -> tuple[float, Followed]:
            followed = self.follow(None, inside, starts)
            # Along an edge the changes cannot tell the travel, and the patch has then slid off.
            slid = place - self.in_frame(followed, frame).places
            if (abs(slid) > self._layout[STEP] / 2).any():
                followed = self.follow(None, inside, followed.path.places + slid)
            matched = np.polyfit(amplitude, followed.path.places, 1)[0]
            agreed = np.linalg.norm((matched - travel) * self._spacing) <= AGREED
            return 0.0 if agreed else (1 - changes.coherence(matched)) / (misfit + 1e-6), followed

        worse, followed = attempt()
        if worse > 1:
            self.still = StillLayer(changes.still_layer(travel), self._corner.astype(float))
            worse_now, cleared = attempt()
            left = np.mean(1 - cleared.correlations) / np.mean(1 - followed.correlations + 1e-6)
            if worse_now < worse and (worse > INCOHERENT or worse > CLEARER * left):
                worse, followed = worse_now, cleared
        self.still = followed.still
        if worse > INCOHERENT:
            raise InputError(
                "something still, such as a shadow, hides how the tissue there moves; narrow the "
                "radius, or mark a feature that lies clear of it"
            )
        return followed
