"""One line of a view's pixels through time, laid across the edge that moves most."""

import math
from typing import Any

import numpy as np
from scipy import ndimage

from streamgate.monitor.thumbnail import data_uri, grey_scale
from streamgate.reference.view import View
from streamgate.respiration.sampling import PAUSE, frame_interval

SAMPLES = 64  # along the line
LENGTH = 0.3  # of the line, as a share of the image: several times the motion
LEVELS = 0.0, 0.5, 1.0  # amplitudes at which the edge is looked for
AVERAGED = 5  # frames at each of those, against noise and speckle
CELLS = 128  # along the longer side, to which a frame is thinned when looking for the edge
MOST_COLUMNS = 30_000  # in all views; a browser cannot draw a much wider picture


class Strip:
    def __init__(self, view: View, count: int) -> None:
        """`count` is the number of frames in all views."""
        exhaled, _, inhaled = frames = [_mean_frame(view, level) for level in LEVELS]
        self._shape, self._line = exhaled.shape, _line(view, exhaled, inhaled)
        self._edge, self._travel = _edge([frame[self._line] for frame in frames])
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
            "uri": data_uri(image, grey_scale(image)),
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
    """Indices along the motion, through the place where the strongest edge moves that way."""
    shape, way = np.array(exhaled.shape), view.direction / (view.clip.spacing or 1)
    steps = np.maximum(shape // CELLS, 1)
    before, after = (
        f[tuple(slice(None, None, step) for step in steps)] for f in (exhaled, inhaled)
    )
    blur = np.divide(before.shape, 50)  # about half of a breath's motion
    slope = sum(
        part * ndimage.sobel(ndimage.gaussian_filter(before + after, blur), axis)
        for axis, part in enumerate(way)
    )
    moving = ndimage.gaussian_filter((before - after) * slope, blur, mode="constant")
    middle = steps * np.unravel_index(moving.argmax(), moving.shape)
    along = np.linspace(-0.5, 0.5, SAMPLES) * LENGTH / np.linalg.norm(way / shape)
    return tuple(np.clip(middle + np.outer(along, way), 0, shape - 1).round().astype(int).T)


def _edge(profiles: list[np.ndarray]) -> tuple[float, float]:
    """In samples: where the edge lies at end-exhale, and how far it travels in a breath.

    Of the straight paths through the profiles, it is the one along which all slope most, and alike.
    """
    starts = np.arange(SAMPLES // 4, SAMPLES // 2 + 4, 0.5)[:, None]  # it crosses the middle
    travels = np.arange(2, SAMPLES // 2, 0.5)
    slopes = np.array(
        [
            np.interp(
                starts + level * travels,
                np.arange(SAMPLES),
                ndimage.gaussian_filter1d(own, 1.5, order=1),
            )
            for level, own in zip(LEVELS, profiles, strict=True)
        ]
    )
    steepness = (slopes * np.sign(slopes[0])).clip(0).prod(0)
    start, travel = np.unravel_index(steepness.argmax(), steepness.shape)
    return float(starts[start, 0]), float(travels[travel])
