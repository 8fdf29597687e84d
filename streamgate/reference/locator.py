"""Place one view's live frames in the embedding."""

from functools import cache

import numpy as np

from streamgate.imaging import cells
from streamgate.imaging.ends import Ends, beyond_ends
from streamgate.imaging.features import COMPONENTS, extract, normalise
from streamgate.manifold.jit import kernel
from streamgate.manifold.lle import NEIGHBOURS
from streamgate.manifold.project import project
from streamgate.reference.view import Embedded
from streamgate.respiration.lead import follow_lead, new_memory


@kernel
def _locate(
    time: float,
    binned: np.ndarray,
    image: np.ndarray,
    memory: np.ndarray,
    mean: np.ndarray,
    axes: np.ndarray,
    points: np.ndarray,
    carried: np.ndarray,
    neighbours: int,
    regulariser: float,
    lead_lag: float,
    lead_weight: float,
    end_weights: np.ndarray,
    end_offsets: np.ndarray,
    end_levels: np.ndarray,
) -> tuple[float, float]:
    if not np.isfinite(normalise(binned, image)):
        return np.nan, np.nan
    point = np.empty(len(axes), np.float32)
    extract(image, mean, axes, point)
    if len(point) == COMPONENTS and neighbours == NEIGHBOURS:  # constants let the loops unroll
        amplitude, second = project(point[:COMPONENTS], points, carried, NEIGHBOURS, regulariser)
    else:
        amplitude, second = project(point, points, carried, neighbours, regulariser)
    amplitude = beyond_ends(amplitude, image, end_weights, end_offsets, end_levels)
    return amplitude, second + lead_weight * follow_lead(memory, amplitude, time, lead_lag)


@cache
def prepare() -> None:
    """Compile, or load from the cache, every kernel that locating will call."""
    cells.prepare()
    row, square = np.ones(1, np.float32), np.ones((1, 1), np.float32)
    embedded = row, square, square, np.ones((1, 2)), 1, 1.0, 1.0, 1.0, *Ends.none(1)
    _locate(0.0, row, row, new_memory(), *embedded)


class Locator:
    """After `locate`, `cells` and `image` hold that frame, for the gate's checks."""

    def __init__(self, embedded: Embedded) -> None:
        prepare()
        self._grid, basis, points, carried, projection, ends = embedded
        self.cells = np.zeros_like(basis.mean)  # the binned pixels, in C order
        self.image = np.zeros_like(self.cells)  # the same, normalised
        self._memory = new_memory()
        learned = *basis, points, carried, *projection, *ends
        self._arguments = self.cells, self.image, self._memory, *learned

    def forget(self) -> None:
        """Keep the last frame, which showed no breath, out of the next one's second coordinate."""
        self._memory[:] = new_memory()

    def locate(self, pixels: np.ndarray, time: float) -> tuple[float, float]:
        """(amplitude, second coordinate).

        Both are NaN where a pixel is not finite. The caller has checked the shape of `pixels`.
        """
        return self.locate_volume(cells.as_volume(pixels), time)

    def locate_volume(self, volume: np.ndarray, time: float) -> tuple[float, float]:
        """The same, of what `as_volume` gives."""
        cells.bin_volume(volume, *self._grid, self.cells)
        return _locate(time, *self._arguments)
