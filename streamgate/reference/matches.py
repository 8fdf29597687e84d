"""The training frames of the other views that lie nearest to a place in the embedding."""

import struct
from collections.abc import Mapping
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from streamgate.data import Match
from streamgate.manifold.jit import kernel
from streamgate.manifold.project import MATCHES, closest
from streamgate.reference.view import View

GOOD = 0.1  # farthest good match, in typical breaths: 1 to 2 mm, or about a pixel
_MATCH = np.dtype(
    {"names": Match.__struct_fields__, "formats": ("i8", "i8", "f8", "f8", "?")}, True
)
_unpack = struct.Struct("qqdd?0q").iter_unpack  # the same record; `tolist` takes twice as long


class Catalogue(NamedTuple):
    """The usable training frames of all views, view after view, each sorted by amplitude."""

    names: list[str]
    starts: np.ndarray  # where each view begins, then where the last one ends
    places: np.ndarray  # (3, frames): both coordinates, and the time
    numbers: np.ndarray  # (2, frames): the index in the clip, and the sender's number
    tied: np.ndarray  # whether each view shares the zero

    @classmethod
    def of(cls, views: Mapping[str, View]) -> "Catalogue":
        places, numbers = [], []
        for view in views.values():
            usable = np.flatnonzero(view.usable)
            order = usable[np.argsort(view.amplitude[usable], kind="stable")]
            places.append([*view.coordinates[order].T, view.clip.times[order]])
            numbers.append([order, order if view.clip.seq is None else view.clip.seq[order]])
        starts = np.cumsum([0, *(len(order) for order, _ in numbers)])
        tied = np.array([not view.untied for view in views.values()])
        return cls(list(views), starts, np.hstack(places), np.hstack(numbers).astype("i8"), tied)


@kernel
def _search(
    starts: np.ndarray,
    places: np.ndarray,
    numbers: np.ndarray,
    tied: np.ndarray,
    own: int,
    found: np.ndarray,
    x: float,
    y: float,
    believed: bool,
) -> None:
    """Fill `found` with the matches of each view but `own`, view after view."""
    slot = 0
    for view in range(len(starts) - 1):
        if view != own:
            start, stop = starts[view], starts[view + 1]
            for row, squared in closest(places[0, start:stop], places[1, start:stop], x, y):
                match, at = found[slot], start + row
                match.index, match.seq, match.time = numbers[0, at], numbers[1, at], places[2, at]
                match.distance = np.sqrt(squared)
                match.good = believed and tied[own] and tied[view] and match.distance <= GOOD
                slot += 1


@cache
def prepare() -> None:
    arrays = np.arange(2), np.ones((3, 1)), np.ones((2, 1), int), np.ones(1, bool)
    Matcher(Catalogue([""], *arrays), "").find(0.0, 0.0)


class Matcher:
    """Finds the matches of one view's frames."""

    def __init__(self, catalogue: Catalogue, view: str) -> None:
        names, *arrays = catalogue
        others = [name for name in names if name != view]
        self._parts = [(n, slice(i * MATCHES, (i + 1) * MATCHES)) for i, n in enumerate(others)]
        found = np.zeros(MATCHES * len(others), _MATCH)
        self._searched, self._bytes = (*arrays, names.index(view), found), found.view("u1").data

    def find(self, x: float, y: float, believed: bool = True) -> dict[str, list[Match]]:
        """{other view: its matches, best first}. None is good unless the place is `believed`."""
        _search(*self._searched, x, y, believed)
        found = [*starmap(Match, _unpack(self._bytes))]
        return {name: found[part] for name, part in self._parts}
