"""What a reference holds of one target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamgate.imaging.patch import Patch, StillLayer
from streamgate.reference.targets.surrogate import Path, Surrogate

LOST = 3.0, 0.05  # times, and plus: what a poor match of training leaves unexplained
LEAST_SHARE = 2 / 3  # of a poor match's correlation, below which it is lost in any case


class Noise(NamedTuple):
    """How far the two witnesses to a target's place can be believed."""

    image: np.ndarray  # (3, 3) covariance of a match, in pixels
    surrogate: np.ndarray  # the same of its own view's surrogate
    correlations: np.ndarray  # of its matches in training: (a poor one, the median)
    slip: np.ndarray  # (1,) mm by which all its matches may be off, most along an edge


@dataclass(frozen=True, eq=False, repr=False)
class MarkedTarget:
    """Arrays of places have three axes, of which a 2D view uses the last two."""

    view: str
    spacing: np.ndarray  # mm per pixel
    mask: np.ndarray  # of the marked frame: the user's own, or the tissue within the radius
    marked: np.ndarray  # its place in that frame
    planned: np.ndarray
    patch: Patch
    still: StillLayer | None  # where something, such as a shadow, would hold the patch back
    anchor: np.ndarray  # from the middle of the patch to the target
    noise: Noise
    path: Path
    surrogates: Mapping[str, Surrogate]  # by view
    stale: str = ""  # why it must be marked again

    @property
    def reach(self) -> float:
        """mm that it moves in training."""
        return float(np.linalg.norm(np.ptp(self.path.places, axis=0) * self.spacing))

    @property
    def least_correlation(self) -> float:
        """Below which it is lost. Behind a still layer, its look changes with where it is."""
        poor = float(self.noise.correlations[0])
        return max(-1.0 if self.still else 1 - LOST[0] * (1 - poor) - LOST[1], LEAST_SHARE * poor)

    def mask_at(self, point: Sequence[float]) -> np.ndarray:
        """The mask, moved to where a result has found the target."""
        shift = np.subtract(point, self.marked[-self.mask.ndim :])
        return ndimage.shift(self.mask, np.round(shift), order=0, mode="constant")

    def recentred(self, zero: float, planned: np.ndarray, bias: np.ndarray) -> "MarkedTarget":
        """With the amplitude `zero` as 0, and a new `planned` place.

        `bias` is what the images have shown beyond the surrogates, which now take it in.
        """
        surrogates = {
            view: own._replace(origin=own.origin - zero).moved(bias)
            for view, own in self.surrogates.items()
        }
        return replace(self, planned=planned, surrogates=surrogates)

    def __repr__(self) -> str:
        planned = tuple(self.planned[-self.mask.ndim :].round(1).tolist())
        return f"MarkedTarget({self.view!r}, planned at {planned})"
