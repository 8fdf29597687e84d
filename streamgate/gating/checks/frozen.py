"""Is the picture new?"""

from functools import cache

import numpy as np

from streamgate.data import Fault, Status
from streamgate.imaging.appearance import ROWS, SAME, change
from streamgate.reference.locator import Locator
from streamgate.reference.view import View

FROZEN_SECONDS, FROZEN_REPEATS = 0.5, 3  # a frame grabber repeats frames for less than both


@cache
def prepare() -> None:
    rows = np.ones((ROWS, 1), np.float32)
    change(rows, rows[0], rows[0])


class FrozenCheck:
    def __init__(self, view: View, locator: Locator, earlier: "FrozenCheck | None") -> None:
        self._model, self._cells = view.calibration.appearance, locator.cells
        self._last_new = np.full_like(self._cells, np.inf)
        self._repeats, self._stale = 0, 0.0
        self._amplitudes = np.nan, np.nan  # of the last two frames, newest first
        # A new reference must not make a frozen image look new.
        if earlier and earlier._cells.shape == self._cells.shape:
            self._last_new, self._repeats = earlier._last_new, earlier._repeats
            self._stale = earlier._stale

    def check(self, amplitude: float, step: float) -> tuple[float, Fault | None]:
        """(seconds for which the picture has been the same, the fault) of the frame just placed."""
        # A stuck double buffer shows two images in turn, which have the same two amplitudes.
        stuck, self._amplitudes = amplitude == self._amplitudes[1], (amplitude, self._amplitudes[0])
        if change(self._model, self._last_new, self._cells) > SAME and not stuck:
            self._last_new[:], self._repeats, self._stale = self._cells, 0, 0.0
            return 0.0, None
        self._repeats, stale = self._repeats + 1, self._stale + step
        self._stale = stale
        if self._repeats >= FROZEN_REPEATS and stale + step > FROZEN_SECONDS:
            return stale, Fault(Status.FROZEN, f"the image has not changed for {stale:.1f} s")
        return stale, None
