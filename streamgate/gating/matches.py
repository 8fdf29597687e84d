"""The training frames of the other views that lie nearest to a place in the embedding."""

from collections.abc import Iterator, Mapping

import numpy as np

from streamgate.data import Clip, Match
from streamgate.manifold.project import closest

GOOD = 0.1  # farthest good match, in typical breaths


class Catalogue:
    """One view's training frames, sorted for the search."""

    def __init__(self, clip: Clip, coordinates: np.ndarray, usable: np.ndarray) -> None:
        order = np.argsort(coordinates[:, 0], kind="stable")
        order = order[usable[order]]
        self.table = np.ascontiguousarray(np.vstack([coordinates[order].T, order]))
        self.times = clip.times.tolist()
        self.seq = range(len(clip)) if clip.seq is None else np.asarray(clip.seq).tolist()


class Matches(Mapping[str, list[Match]]):
    """{other view: matches, best first}. A view is searched when it is looked up."""

    __slots__ = ("_catalogues", "_view", "_x", "_y")

    def __init__(self, catalogues: Mapping[str, Catalogue], view: str, x: float, y: float) -> None:
        self._catalogues, self._view, self._x, self._y = catalogues, view, x, y

    def __getitem__(self, other: str) -> list[Match]:
        if other == self._view:
            raise KeyError(other)
        frames, new = self._catalogues[other], tuple.__new__  # half the cost of Match(...)
        return [
            new(Match, (i, frames.seq[i], frames.times[i], distance, distance <= GOOD))
            for i, distance in closest(frames.table, self._x, self._y)
        ]

    def __iter__(self) -> Iterator[str]:
        return (other for other in self._catalogues if other != self._view)

    def __len__(self) -> int:
        return len(self._catalogues) - 1

    def __repr__(self) -> str:
        return repr(dict(self))
