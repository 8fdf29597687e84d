"""What is learned from a training window."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO

import numpy as np

from streamgate.data import Clip
from streamgate.errors import FitError
from streamgate.gating.matches import Matches, catalogue
from streamgate.manifold.cells import Grid
from streamgate.manifold.features import Basis

UNKNOWN = "unknown"  # the polarity of a view in which inhaling cannot be told from exhaling


@dataclass(frozen=True, eq=False, repr=False)
class View:
    """One view's training frames, their places in the embedding, and how to project new ones."""

    clip: Clip
    grid: Grid
    basis: Basis
    usable: np.ndarray  # (T,) neither a repeat nor a stray, so fit to be a match
    landmarks: np.ndarray  # (L,) the training frames from which a new frame is rebuilt
    points: np.ndarray  # (features, L) of the landmarks
    carried: np.ndarray  # (L, 2) the part of the landmarks' coordinates that LLE weights carry
    lead_weight: float  # share of the second coordinate that comes from the recent past instead
    coordinates: np.ndarray  # (T, 2)
    direction: np.ndarray  # in which tissue moves as the amplitude grows, along the frame's axes
    millimetres: float | None  # displacement per unit of amplitude, where spacing is known
    polarity: str  # the evidence that told inhaling from exhaling, or UNKNOWN
    quality: float  # 0 to 1
    calibration: Mapping[str, np.ndarray] = field(default_factory=dict)  # for the gate's checks

    @property
    def amplitude(self) -> np.ndarray:
        return self.coordinates[:, 0]


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """The joint embedding of all views. It holds the training frames: patient images."""

    views: Mapping[str, View]
    method: str
    rejected: Mapping[str, FitError] = field(default_factory=dict)  # views that were left out

    @cached_property
    def id(self) -> str:
        """A digest of the embedding, so the same reference has the same id everywhere."""
        digest = hashlib.blake2b(digest_size=6)
        for name, view in self.views.items():
            digest.update(name.encode() + view.coordinates.tobytes() + view.clip.times.tobytes())
        return digest.hexdigest()

    @cached_property
    def catalogues(self) -> dict[str, np.ndarray]:
        views = self.views.items()
        return {name: catalogue(v.clip, v.coordinates, v.usable) for name, v in views}

    def matches(self, view: str, index: int) -> Matches:
        """The frames of each other view that match training frame `index` of `view`."""
        return Matches(self.catalogues, view, *self.views[view].coordinates[index].tolist())

    def save(self, file: str | os.PathLike[str] | BinaryIO) -> None:
        """Write an .npz archive. A path holds either the whole of it or what it held before."""
        from streamgate.gating import archive

        archive.save(self, file)

    @staticmethod
    def load(file: str | os.PathLike[str] | BinaryIO) -> "Reference":
        from streamgate.gating import archive

        return archive.load(file)

    def __repr__(self) -> str:
        views = ", ".join(f"{name!r}: quality {v.quality:.2f}" for name, v in self.views.items())
        return f"Reference({self.id}, {{{views}}})"
