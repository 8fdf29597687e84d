"""The training frames of the other views that lie nearest to a place in the embedding."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from streamgate.data import Match
from streamgate.manifold.jit import kernel
from streamgate.manifold.project import MATCHES, closest
from streamgate.reference.view import View

GOOD = 0.1  # farthest good match, in typical breaths: 1 to 2 mm, or about a pixel


class Catalogue(NamedTuple):
    """The usable training frames of all views, view after view, each sorted by amplitude."""

    names: list[str]
    starts: np.ndarray  # where each view begins, then where the last one ends
    places: np.ndarray  # (3, frames): both coordinates, and the time
    numbers: np.ndarray  # (2, frames): the index in the clip, and the sender's number

    @classmethod
    def of(cls, views: Mapping[str, View]) -> "Catalogue":
        places, numbers = [], []
        for view in views.values():
            usable = np.flatnonzero(view.usable)
            order = usable[np.argsort(view.amplitude[usable], kind="stable")]
            places.append([*view.coordinates[order].T, view.clip.times[order]])
            numbers.append([order, order if view.clip.seq is None else view.clip.seq[order]])
        starts = np.cumsum([0, *(len(order) for order, _ in numbers)])
        return cls(list(views), starts, np.hstack(places), np.hstack(numbers).astype(np.int64))


@kernel
def _search(
    starts: np.ndarray,
    places: np.ndarray,
    numbers: np.ndarray,
    own: int,
    x: float,
    y: float,
    found_numbers: np.ndarray,
    found_places: np.ndarray,
) -> None:
    """For each view but `own`, fill in (index, seq) and (time, distance) of its matches."""
    slot = 0
    for view in range(len(starts) - 1):
        if view != own:
            start, stop = starts[view], starts[view + 1]
            for row, squared in closest(places[0, start:stop], places[1, start:stop], x, y):
                found_numbers[0, slot] = numbers[0, start + row]
                found_numbers[1, slot] = numbers[1, start + row]
                found_places[0, slot] = places[2, start + row]
                found_places[1, slot] = np.sqrt(squared)
                slot += 1


@cache
def prepare() -> None:
    Matcher(Catalogue([""], np.arange(2), np.ones((3, 1)), np.ones((2, 1), int)), "").find(0.0, 0.0)


class Matcher:
    """Finds the matches of one view's frames."""

    def __init__(self, catalogue: Catalogue, view: str) -> None:
        names, *arrays = catalogue
        self._searched = *arrays, names.index(view)
        others = [name for name in names if name != view]
        self._slices = [(n, slice(MATCHES * i, MATCHES * (i + 1))) for i, n in enumerate(others)]
        self._numbers = np.zeros((2, MATCHES * len(others)), np.int64)
        self._places = np.zeros(self._numbers.shape)

    def find(self, x: float, y: float, believed: bool = True) -> dict[str, list[Match]]:
        """{other view: its matches, best first}. None is good unless the place is `believed`."""
        _search(*self._searched, x, y, self._numbers, self._places)
        (indices, seqs), (times, distances) = self._numbers.tolist(), self._places.tolist()
        good = map((GOOD if believed else -1.0).__ge__, distances)
        found = list(map(Match, indices, seqs, times, distances, good))
        return {name: found[part] for name, part in self._slices}
