"""The training frames of the other views that lie nearest to a place in the embedding."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from streamgate.data import Clip, Match
from streamgate.manifold.project import ENTRY, closest

GOOD = 0.1  # farthest good match, in typical breaths
_match = partial(tuple.__new__, Match)  # half the cost of Match._make


def catalogue(clip: Clip, coordinates: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """One view's usable training frames, sorted for the search."""
    table = np.empty(len(clip), ENTRY)
    table["x"], table["y"] = coordinates.T
    table["frame"], table["time"] = np.arange(len(clip)), clip.times
    table["seq"] = table["frame"] if clip.seq is None else clip.seq
    return table[usable][np.argsort(table["x"][usable], kind="stable")]


class Matches(Mapping[str, list[Match]]):
    """{other view: matches, best first}. A view is searched when it is looked up."""

    __slots__ = ("_catalogues", "_view", "_x", "_y")

    def __init__(self, catalogues: Mapping[str, np.ndarray], view: str, x: float, y: float) -> None:
        self._catalogues, self._view, self._x, self._y = catalogues, view, x, y

    def __getitem__(self, other: str) -> list[Match]:
        if other == self._view:
            raise KeyError(other)
        return list(map(_match, closest(self._catalogues[other], self._x, self._y, GOOD)))

    def __iter__(self) -> Iterator[str]:
        return (other for other in self._catalogues if other != self._view)

    def __len__(self) -> int:
        return len(self._catalogues) - 1

    def __repr__(self) -> str:
        return repr(dict(self))
