"""What is learned from a training window."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from streamgate.data import FitError, InputError, Match
from streamgate.reference.matches import Catalogue, Matcher
from streamgate.reference.settling import settle
from streamgate.reference.storage import archive
from streamgate.reference.targets.marked import MarkedTarget
from streamgate.reference.targets.relating import turned
from streamgate.reference.view import Doubt, Polarity, View


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """The joint embedding of all views. It holds the training frames: patient images."""

    views: Mapping[str, View]
    method: str
    rejected: Mapping[str, FitError] = field(default_factory=dict)  # views that were left out
    targets: Mapping[str, MarkedTarget] = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        """A digest of the embedding and the targets. It is the same everywhere, and as it grows."""
        digest = hashlib.blake2b(digest_size=6)
        for name, view in self.views.items():
            digest.update(name.encode() + view.coordinates.tobytes() + view.clip.times.tobytes())
        for name, target in self.targets.items():
            digest.update(name.encode() + target.planned.tobytes())
        return digest.hexdigest()

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue.of(self.views)

    @property
    def geometry(self) -> dict[str, tuple[tuple[int, ...], np.ndarray | None]]:
        """Each view's shape and affine."""
        clips = {name: view.clip for name, view in self.views.items()}
        return {name: (tuple(clip.frames.shape[1:]), clip.affine) for name, clip in clips.items()}

    def matches(self, view: str, index: int) -> dict[str, list[Match]]:
        """The frames of each other view that match training frame `index` of `view`."""
        return Matcher(self.catalogue, view).find(*self.views[view].coordinates[index].tolist())

    def confirm(self, view: str) -> "Reference":
        """A reference in which the view's guess of which end is inhale is taken as right."""
        return self._with(settle(self.views, view, 1.0, Polarity.CONFIRMED))

    def flip(self, view: str) -> "Reference":
        """A reference in which the view's inhale and exhale are exchanged, and taken as right."""
        return self._with(settle(self.views, view, -1.0, Polarity.CONFIRMED))

    def breathing_freely(self, *views: str) -> "Reference":
        """The reference as if these views had been learned with `breathing="free"`."""
        settled = self.views
        for name in views:
            if name in settled and settled[name].doubt == Doubt.NOT_STATED:
                settled = settle(settled, name, 1.0, Polarity.DWELL)
        return self if settled is self.views else self._with(settled)

    def grown(self, name: str, view: View) -> "Reference":
        """With a view that has grown. That changes no match, so the catalogue is kept."""
        new = replace(self, views={**self.views, name: view})
        vars(new)["catalogue"] = self.catalogue
        return new

    def _with(self, settled: Mapping[str, View]) -> "Reference":
        flipped = {n for n, view in settled.items() if view.identity != self.views[n].identity}
        targets = {name: turned(target, settled, flipped) for name, target in self.targets.items()}
        return replace(self, views=settled, targets=targets)

    def save(self, file: archive.File) -> None:
        """Write an .npz archive. A path holds either the whole of it or what it held before."""
        archive.save(file, self.views, self.method, self.rejected, self.targets)

    @classmethod
    def load(cls, file: archive.File) -> "Reference":
        return cls(*archive.load(file))

    def __repr__(self) -> str:
        views = ", ".join(f"{name!r}: quality {v.quality:.2f}" for name, v in self.views.items())
        return f"Reference({self.id}, {{{views}}})"


def check_reference(given: object) -> Reference:
    if not isinstance(given, Reference):
        raise InputError(f"give a Reference, from fit or Reference.load, not {given!r:.60}")
    return given
