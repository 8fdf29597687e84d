"""A target as the user marks it, and where it is found."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import msgspec
import numpy as np

from streamgate.data import limits
from streamgate.data.clip import check_view_name
from streamgate.data.errors import InputError


@dataclass(frozen=True, eq=False)
class Target:
    """A `point` in the pixels of training frame `frame` of `view`, or a `mask` of that frame.

    The point is (row, column), or (slice, row, column). `radius` is the mm of tissue around it, or
    around the middle of the mask, that move with it. The frame "exhale" is a typical end-exhale.
    """

    view: str
    point: tuple[float, ...] | None = None
    frame: int | Literal["exhale"] = 0
    radius: float = 15.0
    mask: Any = None

    def __post_init__(self) -> None:
        check_view_name(self.view)
        if (self.point is None) == (self.mask is None):
            raise InputError("a target has either a point or a mask")
        if isinstance(self.frame, Integral) and int(self.frame) >= 0:
            vars(self).update(frame=int(self.frame))
        elif not (isinstance(self.frame, str) and self.frame == "exhale"):
            raise InputError(f"a target's frame is from 0 up, or 'exhale', not {self.frame!r:.60}")
        if not (isinstance(self.radius, Real) and 0 < float(self.radius) <= limits.MAX_RADIUS):
            raise InputError(
                f"a target's radius is in mm, up to {limits.MAX_RADIUS:g}, not {self.radius!r:.60}"
            )
        checked = {"point": _point(self.point)} if self.mask is None else {"mask": _mask(self.mask)}
        vars(self).update(checked, radius=float(self.radius))


def _point(point: Any) -> tuple[float, ...]:
    try:
        numbers = tuple(np.asarray(point, float).tolist())
        if len(numbers) in (2, 3) and all(map(math.isfinite, numbers)):
            return numbers
    except (TypeError, ValueError):
        pass
    raise InputError(f"a point is (row, column) or (slice, row, column), not {point!r:.60}")


def _mask(mask: Any) -> np.ndarray:
    values = np.asarray(mask)
    if values.dtype.kind not in "biuf" or values.ndim not in (2, 3):
        raise InputError("a mask is a 2D or 3D array that is nonzero in the target")
    if not (inside := values > 0).any():
        raise InputError("the mask is empty")
    return inside


class Found(msgspec.Struct, frozen=True, gc=False):
    """Where a target is. Each tuple but `position` runs along the axes of the view that has it."""

    point: tuple[float, ...]  # pixels
    offset: tuple[float, ...]  # mm from its planned place
    predicted: tuple[float, ...]  # that offset, `latency` seconds ahead
    drift: tuple[float, ...]  # that offset at the latest end-exhales
    position: tuple[float, ...] | None  # patient mm (LPS), where the view has an affine
    error: float  # mm within which the true place lies 95 times in 100
    seen: bool  # it was matched in this frame's own pixels
