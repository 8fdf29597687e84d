"""A target as it is given on the command line or in a config, where a mask is still a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from streamgate.data import InputError, Target

Geometry = tuple[tuple[int, ...], np.ndarray | None]  # a view's shape and affine


class TargetSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    view: str | None = None
    point: tuple[float, ...] | None = None
    mask: Path | None = None
    frame: int | Literal["exhale"] | None = None
    radius: float = Target.radius

    def __post_init__(self) -> None:
        if self.mask and not self.mask.is_file():
            raise InputError(f"there is no mask file {self.mask}")
        mask = self.mask and [[1]]
        Target(self.view or "any", self.point, self._frame, self.radius, mask)

    @property
    def _frame(self) -> int | Literal["exhale"]:
        return Target.frame if self.frame is None else self.frame

    def target(self, views: Mapping[str, Geometry]) -> Target:
        """Without a `view`, it is the only one, or the one that cuts most of a mask."""
        if self.view is not None and self.view not in views:
            raise InputError(f"there is no view {self.view!r}; the views are {list(views)}")
        names = list(views) if self.view is None else [self.view]
        placed = self.mask and all(views[name][1] is not None for name in names)
        if len(names) > 1 and not placed:
            raise InputError(f"say in which of the views {names} the target is marked")
        if self.mask is None:
            return Target(names[0], self.point, self._frame, self.radius)
        from streamgate.files.masks import Mask  # brings SciPy

        mask = Mask(self.mask)
        areas = {name: int(mask.in_view(*views[name]).sum()) for name in names}
        best = [name for name in names if areas[name] == max(areas.values())]
        if not areas[best[0]]:
            raise InputError(f"{self.mask}: the mask is empty, or lies outside {', '.join(names)}")
        if len(best) > 1:
            raise InputError(f"say in which of the views {best} the target is marked")
        if self.frame is None and not mask.is_drawn_on(*views[best[0]]):
            raise InputError(
                f"{self.mask} was drawn on another image, so give the frame whose breath it shows: "
                "@exhale after its name for end-exhale, or a number such as @0"
            )
        return Target(best[0], None, self._frame, self.radius, mask.in_view(*views[best[0]]))
