"""The anatomy at any breathing state, on one grid: MR slices stacked, or ultrasound compounded."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from streamgate.data import InputError, Result
from streamgate.data.volume import Volume
from streamgate.reference.model import Reference
from streamgate.reference.view import View
from streamgate.volumes import levelling
from streamgate.volumes.compounding import compound
from streamgate.volumes.cycle import Cycle, learn_cycle
from streamgate.volumes.grid import Box, find_grid, slice_gap
from streamgate.volumes.levelling import Level
from streamgate.volumes.meetings import meetings
from streamgate.volumes.selection import box_of, choose_views, is_believed, is_same

log = logging.getLogger("streamgate.volumes")

NEAR = 0.1  # in breaths: the frames within this of an amplitude say how the breath passes it


class Volumes:
    """Rebuilds the volume for a result of any view, or for a stated amplitude.

    `views` defaults to all that have an affine. `voxel` is mm, one number or one for each axis, and
    defaults to the views' own spacing. The grid has the first view's axes. `like` is an earlier
    Volumes, whose work is kept for the views that the reference has not changed.
    """

    def __init__(
        self,
        reference: Reference,
        views: Sequence[str] | None = None,
        voxel: float | Sequence[float] | None = None,
        *,
        like: "Volumes | None" = None,
        grid: Box | None = None,
    ) -> None:
        self._sources = sources = choose_views(reference, views)
        if grid is None:
            find_grid(list(map(box_of, sources.values())), voxel)  # to refuse it before any work
        self.cycles: dict[str, Cycle] = {}
        self.notes: dict[str, str] = {}  # by view: what was left out, and why
        for name, view in sources.items():
            self._learn(name, view, like)
        if not self.cycles:
            raise InputError("; ".join(f"view {n!r} is {note}" for n, note in self.notes.items()))
        boxes = {name: Box(c.pose.affine, c.sector.shape) for name, c in self.cycles.items()}
        grid, gap = grid or find_grid([*boxes.values()], voxel), slice_gap([*boxes.values()])
        self.affine, self.shape = grid
        self._readings, self._blank = compound(grid, self.cycles, gap)
        normal = next(iter(boxes.values())).normal
        places = {name: box.affine[:3, 3] @ normal for name, box in boxes.items() if gap}
        sound = {name: cycle.sound for name, cycle in self.cycles.items()}
        met = [] if gap else list(meetings(self.cycles, self._readings))
        self._levels = levelling.levels(reference, places, sound, met)
        self._states = np.vstack([self.level(n).common(c.states) for n, c in self.cycles.items()])

    def _learn(self, name: str, view: View, like: "Volumes | None") -> None:
        known = like.cycles.get(name) if like and is_same(like._sources.get(name), view) else None
        try:
            self.cycles[name] = cycle = known or learn_cycle(view)
            note = cycle.note and f"{cycle.note}, which are left out"
        except InputError as error:
            note = f"left out, as {error}"
        if note:
            self.notes[name] = note
        if note and not known:
            log.warning("view %r: %s", name, note)

    def level(self, view: str) -> Level:
        return self._levels.get(view, Level())

    def at(
        self, result: Result | None = None, *, amplitude: float | None = None, direction: int = 0
    ) -> Volume:
        """The volume for a `result`, or at an `amplitude` while inhaling (1) or exhaling (-1).

        With a `direction` of 0, it lies midway between those two.
        """
        if not isinstance(result, Result | None) or (result is None) == (amplitude is None):
            raise InputError("give a result, or else an amplitude, as amplitude=0.5")
        if result is None:
            return self.of_state(self.state(amplitude, direction))
        if result.coordinate is None:
            raise InputError(f"a result with the status {result.status} has no breathing state")
        state = self.level(result.view).common(np.array(result.coordinate))
        volume = self.of_state(state, believed=is_believed(result))
        return replace(volume, view=result.view, time=result.time)

    def state(self, amplitude: Any, direction: int) -> np.ndarray:
        """The coordinates with which the breath usually passes `amplitude`."""
        if not (isinstance(amplitude, Real) and math.isfinite(amplitude)):
            raise InputError(f"amplitude is a finite number, not {amplitude!r:.60}")
        if direction not in (-1, 0, 1):
            raise InputError(f"direction is 1, -1 or 0, not {direction!r:.60}")
        away = abs(self._states[:, 0] - amplitude)
        leads = self._states[away <= away.min() + NEAR, 1]
        exhaling, inhaling = np.percentile(leads, [20, 80])
        return np.array([amplitude, np.interp(direction, (-1, 1), (exhaling, inhaling))])

    def of_state(self, state: np.ndarray, *, believed: bool = True) -> Volume:
        """The volume at coordinates on the views' common scale."""
        voxels = self._blank.copy()
        for name, cycle in self.cycles.items():
            cycle.add(self.level(name).own(state), self._readings[name], voxels)
        seen = self.seen(state) if believed else dict.fromkeys(self.cycles, False)
        return Volume(voxels, self.affine, float(state[0]), seen)

    def seen(self, state: np.ndarray) -> dict[str, bool]:
        return {name: c.has_seen(self.level(name).own(state)) for name, c in self.cycles.items()}
