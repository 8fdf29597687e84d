"""Place one view's live frames in the embedding."""

from functools import cache

import numpy as np

from streamgate.gating.reference import View
from streamgate.manifold import cells
from streamgate.manifold.lle import neighbour_count
from streamgate.manifold.project import ENTRY, closest, project


@cache
def prepare() -> None:
    """Compile, or load from the cache, every kernel that locating and matching will call."""
    cells.prepare()
    row, square = np.ones(1, np.float32), np.ones((1, 1), np.float32)
    model = row, square, square, np.ones((1, 2)), 0.0
    project(row, *model, 0.0, np.zeros(3), row, np.zeros(1, np.int64), np.ones(1))
    closest(np.zeros(3, ENTRY), 0.0, 0.0, 0.0)


class Locator:
    """After `locate`, the attributes describe that frame, for the gate's checks."""

    def __init__(self, view: View) -> None:
        prepare()
        self.cells = np.zeros_like(view.basis.mean)  # the binned pixels, in C order
        self.image = np.zeros_like(self.cells)  # the same, normalised
        near = np.zeros(neighbour_count(view.points), np.int64)
        self._grid = view.grid
        self._model = *view.basis, view.points, view.carried, view.lead_weight
        self._work = np.array([np.nan, 0, 0]), self.image, near, np.zeros(len(near))

    def forget(self) -> None:
        """Keep the last frame, which showed no breath, out of the next one's second coordinate."""
        self._work[0][0] = np.nan

    def locate(self, pixels: np.ndarray, time: float) -> tuple[float, float]:
        """(amplitude, second coordinate).

        Both are NaN where a pixel is not finite. The caller has checked the shape of `pixels`.
        """
        cells.bin_frame(pixels, self._grid, self.cells)
        return project(self.cells, *self._model, time, *self._work)
