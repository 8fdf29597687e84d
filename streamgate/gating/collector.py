"""Collect the frames by which a view can grow."""

import math

import numpy as np

from streamgate.data import limits
from streamgate.gating.tracker import RESTING
from streamgate.imaging.cells import bin_all
from streamgate.reference.calibration import SHIFTED_FRAMES
from streamgate.reference.growth import LiveWindow
from streamgate.reference.rereading import COMPARED, motion_grid
from streamgate.reference.view import View

# Breaths by which end-exhale must lie beyond all levels that were learned, or from the last one.
NEW_LEVEL, OLD_LEVEL = 0.07, 0.25
WINDOW, SPACING = 16.0, 0.15  # seconds: about four breaths, and the least between kept frames
RETRY = 60.0  # seconds after a window that was refused


class Collector:
    """One view's trusted frames, while its end-exhale lies at a new level."""

    def __init__(self, view: View, cells: np.ndarray) -> None:
        """`cells` will hold each frame."""
        self.view, self._cells, levels = view, cells, view.exhales
        self.lowest = max(min(levels) - NEW_LEVEL, levels[-1] - OLD_LEVEL)
        self.highest = min(max(levels) + NEW_LEVEL, levels[-1] + OLD_LEVEL)
        self.window, self.full = LiveWindow(), False
        self._grid, self._refused = motion_grid(view), -math.inf

    def add(
        self, pixels: np.ndarray, time: float, coordinate: tuple[float, float], exhale: float
    ) -> None:
        window = self.window
        step = time - window.times[-1] if window.times else SPACING
        if self.full or 0 <= step < SPACING or abs(time - self._refused) < RETRY:
            return
        if not 0 < step < WINDOW:  # the stream broke off
            window = self.window = LiveWindow()
        window.times.append(time)
        window.coordinates.append(coordinate)
        window.cells.append(self._cells.copy())
        window.fine.append(bin_all([pixels], self._grid)[0])
        if coordinate[0] < exhale + RESTING and len(window.exhaled) < SHIFTED_FRAMES:
            window.exhaled.append(pixels.copy())
        count, long_enough = len(window.times), time - window.times[0] >= WINDOW
        self.full = long_enough and count >= limits.MIN_TRAINING_FRAMES and bool(window.exhaled)
        if count > COMPARED and not self.full:  # no rest is trusted
            self.refuse()

    def refuse(self) -> None:
        self._refused, self.window, self.full = self.window.times[-1], LiveWindow(), False
