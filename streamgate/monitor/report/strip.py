"""One line of a view's pixels through time, laid across the edge that moves most."""

import math
from typing import Any

import numpy as np
from scipy import ndimage

from streamgate.monitor.thumbnail import Painter
from streamgate.reference.view import View
from streamgate.respiration.sampling import PAUSE, frame_interval

SAMPLES = 64  # along the line
LENGTH = 0.3  # of the line, as a share of the image: several times the motion
AVERAGED = 5  # frames at each end of the breath, against noise and speckle
CELLS = 128  # along the longer side, to which a frame is thinned when looking for the edge
MOST_COLUMNS = 30_000  # in all views; a browser cannot draw a much wider picture


class Strip:
    def __init__(self, view: View, count: int) -> None:
        """`count` is the number of frames in all views."""
        exhaled, inhaled = (_mean_frame(view, level) for level in (0, 1))
        self._shape, self._line = exhaled.shape, _line(view, exhaled, inhaled)
        self._edge, self._travel = _edge(exhaled[self._line], inhaled[self._line])
        self._every, self._seen = math.ceil(count / MOST_COLUMNS), 0
        self._times: list[float] = []
        self._columns: list[np.ndarray] = []

    def add(self, time: float, pixels: np.ndarray) -> None:
        if self._seen % self._every == 0 and pixels.shape == self._shape:
            self._times.append(time)
            self._columns.append(pixels[self._line])
        self._seen += 1

    def plotted(self, origin: float) -> dict[str, Any] | None:
        """The picture, and its edges in seconds from `origin` and in amplitude."""
        times, order = np.unique(self._times, return_index=True)
        if len(times) < 2:
            return None
        interval = frame_interval(times)
        width = min(round(np.ptp(times) / interval) + 1, MOST_COLUMNS)
        moments, step = np.linspace(times[0], times[-1], width, retstep=True)
        nearest = np.interp(moments, times, np.arange(len(times))).round().astype(int)
        image = np.array(self._columns, np.float32)[order[nearest]]
        image[abs(times[nearest] - moments) > PAUSE * interval / 2] = np.nan
        image = image.T[::-1]  # inhaling is up, as in the trace
        return {
            "uri": Painter(image, image.shape).data_uri(image),
            "left": times[0] - origin - step / 2,
            "width": width * step,
            "top": (SAMPLES - 0.5 - self._edge) / self._travel,
            "height": SAMPLES / self._travel,
        }


def _mean_frame(view: View, level: float) -> np.ndarray:
    usable = np.flatnonzero(view.usable)
    nearest = usable[np.argsort(abs(view.amplitude[usable] - level))[:AVERAGED]]
    mean = np.mean([view.clip.frames[int(i)] for i in np.sort(nearest)], axis=0, dtype=np.float32)
    return np.divide(mean, abs(mean).mean() or 1)  # so that flicker is not taken for motion


def _line(view: View, exhaled: np.ndarray, inhaled: np.ndarray) -> tuple[np.ndarray, ...]:
    """Indices along the motion, through the place that differs most between the two frames."""
    shape = np.array(exhaled.shape)
    steps = np.maximum(shape // CELLS, 1)
    change = (inhaled - exhaled)[tuple(slice(None, None, step) for step in steps)]
    change = abs(ndimage.gaussian_filter(change, np.divide(change.shape, 50), mode="constant"))
    middle = steps * np.unravel_index(change.argmax(), change.shape)
    way = view.direction / (view.clip.spacing or 1)
    along = np.linspace(-0.5, 0.5, SAMPLES) * LENGTH / np.linalg.norm(way / shape)
    return tuple(np.clip(middle + np.outer(along, way), 0, shape - 1).round().astype(int).T)


def _edge(exhaled: np.ndarray, inhaled: np.ndarray) -> tuple[float, float]:
    """In samples: where the strongest moving edge lies at end-exhale, and how far it travels."""
    before, after = (ndimage.gaussian_filter1d(p, 1.5, order=1) for p in (exhaled, inhaled))
    middle, shifts = SAMPLES // 2, np.arange(1, SAMPLES // 2, 0.25)
    places = np.arange(middle - SAMPLES // 4, middle + 2)  # it crosses the middle of the line
    edge = places[abs(before[places]).argmax()]
    around = np.arange(edge - 4, edge + 5)
    moved = np.interp(around + shifts[:, None], np.arange(SAMPLES), after)
    return float(edge), float(shifts[(moved @ before[around]).argmax()])
