"""Where a target is, by a frame of any view: the correspondence model of radiotherapy.

place = terms @ (1, u, u^2, lead, u lead) + weights @ image,  with u the amplitude less `origin`.
The first part needs only the joint embedding. The second is what a view that was taken together
with the target's own shows beyond that, such as a heartbeat or a lagging belly.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from streamgate.manifold.jit import kernel
from streamgate.reference.fit import simultaneity
from streamgate.reference.fit.overlaps import on_one_clock
from streamgate.reference.view import View
from streamgate.respiration.filters import correlation

TERMS = 5
STIFFNESS = np.array([0, 0, 2e-3, 1e-4, 5e-4])  # per frame, so that a term without evidence is 0
RIDGE = 0.01  # of the features' mean variance
FOLDS = 5  # parts of the training window, each judged by a model of the others
FADE = 0.15  # breaths beyond those seen, over which the image's part fades out
LATER = 1.3  # times larger that errors are later on than in the folds of the training window
LEAST_PAIRS, LEAST_AGREEMENT = 30, 0.85  # frames that time pairs, and their correlation
# Errors that hold 95 times in 100, in breaths.
BEYOND_ERROR = 0.2  # for each breath beyond those seen
SCALE_ERROR = 0.2  # for each breath, in a view that shares only the common scale
# Of such a view's level. Between windows that nothing links in time, real end-exhale wanders far.
OVERLAP_ERROR, HANDOVER_ERROR, UNLINKED_ERROR = 0.06, 0.12, 0.3


class Surrogate(NamedTuple):
    terms: np.ndarray  # (3, TERMS)
    weights: np.ndarray  # (3, cells + 1): the last is their constant
    origin: float
    low: float  # this and the next are the u that were seen
    high: float
    error: float  # mm
    plain_error: float  # the same without the image's part
    scale_error: float = 0.0  # share of its distance from u = 0 that adds to them

    def at(self, coordinates: np.ndarray) -> np.ndarray:
        """(n, 3) without the image's part."""
        return _design(coordinates - [self.origin, 0], self.low, self.high) @ self.terms.T

    def plain(self, view: View) -> "Surrogate":
        """For a view that shares nothing with this one's but the amplitude's meaning."""
        weights = np.zeros((3, len(view.embedded.basis.mean) + 1), np.float32)
        return self._replace(weights=weights, error=self.plain_error)

    def moved(self, pixels: np.ndarray) -> "Surrogate":
        return self._replace(terms=self.terms + np.outer(pixels, np.arange(TERMS) == 0))


class Path(NamedTuple):
    """A target's place in some training frames of its own view."""

    frames: np.ndarray
    places: np.ndarray  # (n, 3)


@kernel
def expand(u: float, lead: float, low: float, high: float) -> tuple[float, ...]:
    """The terms. Beyond the breaths that were seen, the path goes straight on."""
    seen = min(max(u, low), high)
    return 1.0, u, seen * (2 * u - seen), lead, seen * lead


def _design(coordinates: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.array([expand(u, lead, low, high) for u, lead in coordinates.tolist()])


def _ridge(inputs: np.ndarray, outputs: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    gram = inputs.T @ inputs + len(inputs) * np.diag(penalty + 1e-12)
    return np.linalg.solve(gram, inputs.T @ outputs)


def learn(
    view: View, coordinates: np.ndarray, points: np.ndarray, places: np.ndarray, spacing: np.ndarray
) -> tuple[Surrogate, np.ndarray]:
    """From frames' coordinates and features. Also how it misses `places` in unseen folds."""
    low, high = float(coordinates[:, 0].min()), float(coordinates[:, 0].max())
    design, features = _design(coordinates, low, high), np.c_[points, np.ones(len(points))]
    penalty = np.r_[np.full(points.shape[1], RIDGE * points.var(0).mean()), 0]

    def solve(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        terms = _ridge(design[rows], places[rows], STIFFNESS)
        return terms, _ridge(features[rows], (places - design @ terms)[rows], penalty)

    fold, plain, missed = (
        np.arange(len(places)) * FOLDS // len(places),
        *np.zeros((2, *places.shape)),
    )
    for unseen in fold == np.arange(FOLDS)[:, None]:
        terms, rest = solve(~unseen)
        plain[unseen] = places[unseen] - design[unseen] @ terms
        missed[unseen] = plain[unseen] - features[unseen] @ rest
    terms, rest = solve(fold >= 0)
    weights = rest[:-1].T @ view.embedded.basis.axes
    weights = np.c_[weights, rest[-1] - weights @ view.embedded.basis.mean].astype(np.float32)
    errors = (np.percentile(np.linalg.norm(e * spacing, axis=1), 95) for e in (missed, plain))
    found = Surrogate(terms.T.copy(), weights, 0.0, low, high, *(LATER * float(e) for e in errors))
    return found, LATER * missed


def _points(view: View, frames: np.ndarray) -> np.ndarray:
    """The features of frames that are landmarks."""
    return view.embedded.points.T[np.searchsorted(view.landmarks, frames)]


def of_home(home: View, path: Path, spacing: np.ndarray) -> tuple[Surrogate, np.ndarray]:
    coordinates, points = home.coordinates[path.frames], _points(home, path.frames)
    return learn(home, coordinates, points, path.places, spacing)


def by_time(
    view: View, home: View, path: Path, own: Surrogate, spacing: np.ndarray
) -> Surrogate | None:
    """For a view that was taken together with the target's, whose surrogate is `own`."""
    if view.clip.clock is None or view.clip.clock != home.clip.clock:
        return None
    frames, places = view.landmarks, path.places
    shown = np.c_[view.coordinates[frames], _points(view, frames)]
    times, path_times = view.clip.times[frames], home.clip.times[path.frames]
    if np.median(np.diff(times)) < np.median(np.diff(path_times)):  # the faster is interpolated
        rows, reading = simultaneity.interpolation(times, path_times)
        exact = simultaneity.is_exact(reading, times, path_times[rows])
        shown, places = (reading @ shown)[exact], places[rows[exact]]
    else:
        rows, reading = simultaneity.interpolation(path_times, times)
        exact = simultaneity.is_exact(reading, path_times, times[rows])
        shown, places = shown[rows[exact]], (reading @ places)[exact]
    if len(places) < LEAST_PAIRS:
        return None
    # The embedding is the second witness that the clock tells the truth.
    both = ((mm - mm.mean(0)).ravel() for mm in (places * spacing, own.at(shown[:, :2]) * spacing))
    if correlation(*both) < LEAST_AGREEMENT:
        return None
    return learn(view, shown[:, :2], shown[:, 2:], places, spacing)[0]


def level_errors(views: Mapping[str, View], home: str) -> dict[str, float]:
    """By view: breaths by which its level may be off that of `home`, as time links them."""
    clips = [view.clip for view in views.values()]
    links = np.zeros((len(clips), len(clips)))
    for find, error in (
        (simultaneity.handovers, HANDOVER_ERROR),
        (simultaneity.overlapping, OVERLAP_ERROR),
    ):
        for pair in on_one_clock(clips, find):
            links[pair] = error**2
    errors = np.full(len(views), UNLINKED_ERROR)
    if home in views:
        variances = csgraph.dijkstra(links, directed=False, indices=list(views).index(home))
        errors = np.minimum(variances**0.5, errors)
    # Such a view waits for a recentre, which says that the patient then rests at the planned place.
    errors[[bool(view.untied) for view in views.values()]] = OVERLAP_ERROR
    return dict(zip(views, errors.tolist(), strict=True))


def by_embedding(view: View, own: Surrogate, spacing: np.ndarray, level_error: float) -> Surrogate:
    """For a view that shares only the common scale with the target's, whose surrogate is `own`."""
    reach = np.linalg.norm(np.diff(own.at(np.array([[0.0, 0], [1, 0]])), axis=0) * spacing)
    error = float(np.hypot(own.plain_error, level_error * reach))
    return own._replace(plain_error=error, scale_error=SCALE_ERROR).plain(view)
