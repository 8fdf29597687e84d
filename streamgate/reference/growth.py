"""Extend a view by live frames, once end-exhale has drifted to where it has not been.

The training frames keep their amplitudes, and the new ones are read against those. So the zero,
the scale and the matches stay as they are.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from streamgate.imaging import features
from streamgate.imaging.cells import bin_all
from streamgate.imaging.ends import learn_ends
from streamgate.manifold import lle
from streamgate.reference.calibration import calibrate_cells
from streamgate.reference.fit.view_model import cell_weights
from streamgate.reference.rereading import reread
from streamgate.reference.view import Embedded, Extension, View
from streamgate.respiration.breaths import summarise
from streamgate.respiration.heartbeat import without_heartbeat
from streamgate.respiration.sampling import frame_interval

MOST_EXTENSIONS = 5  # of a view, which bounds its memory and the cost of a frame
APART = 10.0  # seconds that are put between windows, so that none seems to run on into the next


@dataclass
class LiveWindow:
    """Trusted frames from a few breaths."""

    times: list[float] = field(default_factory=list)
    coordinates: list[tuple[float, float]] = field(default_factory=list)  # as the gate gave them
    cells: list[np.ndarray] = field(default_factory=list)
    fine: list[np.ndarray] = field(default_factory=list)  # on the `motion_grid`
    exhaled: list[np.ndarray] = field(default_factory=list)  # a few whole frames at rest


def _extension(view: View, window: LiveWindow) -> Extension | None:
    guess, second = np.transpose(window.coordinates)
    reading = reread(view, np.array(window.fine), guess, guess)
    if reading.moved or reading.doubt:
        return None
    cells, times = np.array(window.cells), np.array(window.times)
    basis, projection = view.embedded.basis, view.embedded.projection
    points = (features.normalise_all(cells) - basis.mean) @ basis.axes.T
    amplitude = without_heartbeat(reading.amplitude, points, guess, frame_interval(times))
    # A second coordinate that is the amplitude's lead is not carried by the weights.
    carried = np.c_[amplitude, second * (projection.lead_weight == 0)]
    return Extension(cells, times, carried, summarise(amplitude).exhale)


def _kept(view: View, new: Extension) -> tuple[Extension, ...]:
    """Where there are too many, the one goes that leaves the smallest gap between the levels."""
    parts = [*view.growth, new]
    if len(parts) > MOST_EXTENSIONS:
        levels = [*view.exhales, new.exhale]
        gaps = [np.diff(np.sort(np.delete(levels, i))) for i in range(1, len(parts))]
        del parts[int(np.argmin([gap.max() - gap.sum() for gap in gaps]))]
    return tuple(parts)


def grown(view: View, window: LiveWindow) -> View | None:
    """None where registration does not bear the window out, as when the probe has moved."""
    if (new := _extension(view, window)) is None:
        return None
    grid, own, growth = view.embedded.grid, view.landmarks, _kept(view, new)
    trained = bin_all((view.clip.frames[i] for i in own.tolist()), grid)
    binned = np.vstack([trained, *(part.cells for part in growth)])
    carried = np.vstack([view.embedded.carried[: len(own)], *(part.carried for part in growth)])
    times = view.clip.times[own]
    for part in growth:
        times = np.r_[times, part.times - part.times[0] + times[-1] + APART]

    images, amplitude = features.normalise_all(binned).reshape(-1, *grid.shape), carried[:, 0]
    basis = features.learn_basis(images, cell_weights(images, amplitude, frame_interval(times)))
    points = np.ascontiguousarray(basis.axes @ (images.reshape(len(times), -1) - basis.mean).T)
    projection = view.embedded.projection._replace(neighbours=lle.neighbour_count(points))
    embedded = Embedded(grid, basis, points, carried, projection, learn_ends(images, amplitude))
    rows = np.arange(len(times))
    calibration = calibrate_cells(
        embedded, rows, binned, times, window.exhaled, rows[-len(new.times) :]
    )._replace(trace=view.calibration.trace)
    return replace(view, embedded=embedded, calibration=calibration, growth=growth)


def with_growth_of(grown: View | None, view: View) -> View:
    """The view with what `grown` has learned, where that is the same view further on."""
    if not (grown and grown.growth and grown.identity == view.identity) or grown is view:
        return view
    return replace(
        view, embedded=grown.embedded, calibration=grown.calibration, growth=grown.growth
    )
