"""A view's key images, from which it is rebuilt at any breathing state.

A key image is the blend of the frames near its state, with each pixel first moved to where its
tissue lies in that very state. So noise averages out, and edges do not. Frames catch an edge at
different places within a pixel, so a slice's keys keep it on a finer grid than its own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from streamgate.volumes.motion import Motion
from streamgate.volumes.sector import nearest_inside
from streamgate.volumes.warping import Readings, add_warped, deposit, own_readings

MOST_KEYS = 12
KEY_STEP = 0.15  # in breaths, from any frame to a key: 2 to 3 mm, over which tissue hardly slides
WIDTH = 0.14  # in breaths, of the Gaussian by which frames share in a key
FEWEST, MOST = 6, 80  # frames in a key
LEAST_SHARE = 0.1  # of the nearest frame's, below which a frame is not worth its time
MIXED = 3  # keys in an image
FARTHEST = 1.0  # breaths from a key, past which it is moved no further
FINE = 1.0  # mm, about the width of the sharpest edge: the fine grid's pitch, within these zooms
ZOOMS = 2, 3  # of a slice's keys. A volume's would take eight times the memory, so they have none.
TRACE = 1e-3  # share of a frame left unmoved, for tissue that no frame shows beside a sector's edge
BORROWED = 0.1  # from its neighbours by a pixel of the fine grid, for where no tissue passes it
# Times the Laplacian: the blur of one linear writing and one reading. A fine grid has little.
SHARPENING = 1 / 6


class Keys(NamedTuple):
    images: np.ndarray  # (K, D, H, W) float32; outside the sector, the nearest value inside it
    states: np.ndarray  # (K, 2)
    zoom: int

    def add(
        self, state: np.ndarray, readings: Readings, matrix: np.ndarray, out: np.ndarray
    ) -> None:
        """Add the view at `state` to `out`, as `add_warped` does."""
        steps = state - self.states
        apart = (steps**2).sum(axis=1)
        nearest = apart.argsort()[:MIXED]
        # A share falls to nothing as its key gives way to the next, so the volume never jumps.
        beyond = np.sort(np.r_[apart, np.full(MIXED, apart.max() + 1)])[MIXED]
        shares = (beyond - apart[nearest] + 1e-12) / (apart[nearest] + WIDTH**2)
        for key, share in zip(nearest, shares / shares.sum(), strict=True):
            step = steps[key].clip(-FARTHEST, FARTHEST)
            add_warped(self.images[key], readings, step, share, out, matrix, self.zoom)


def learn_keys(
    frame: Callable[[int], np.ndarray],
    states: np.ndarray,
    sector: np.ndarray,
    motion: Motion,
    pixel: float,
) -> Keys:
    """`frame(i)` is the float32 (D, H, W) image of `states[i]`. `pixel` is in mm."""
    zoom = int(np.clip(np.ceil(pixel / FINE), *ZOOMS)) if len(sector) == 1 else 1
    fine = sector[np.ix_(*(np.arange(zoom * (n - 1) + 1) // zoom for n in sector.shape))]
    readings = own_readings(sector, motion.at(np.array(sector.nonzero())))
    shares, nearest = _shares(states), nearest_inside(fine)
    keys = Keys(np.empty((len(shares), *fine.shape), np.float32), shares @ states, zoom)
    for image, state, own in zip(keys.images, keys.states, shares, strict=True):
        sums = np.zeros((*fine.shape, 2), np.float32)
        deposit(frame(int(own.argmax())), readings, np.zeros(2), TRACE, sums, zoom)
        for i in np.flatnonzero(own).tolist():
            deposit(frame(i), readings, state - states[i], own[i], sums, zoom)
        if zoom > 1:
            tent = (zoom - abs(np.arange(1 - zoom, zoom))) / zoom**2
            sums += BORROWED * ndimage.correlate1d(ndimage.correlate1d(sums, tent, 1), tent, 2)
        blend = (sums[..., 0] / (sums[..., 1] + 1e-30)).take(nearest)
        image[:] = (blend - SHARPENING / zoom**2 * ndimage.laplace(blend)).clip(
            blend.min(), blend.max()
        )
    return keys


def _shares(states: np.ndarray) -> np.ndarray:
    """(K, frames) each frame's share in each key. A new key goes where keys are farthest."""
    apart = [((states - np.median(states, axis=0)) ** 2).sum(axis=1)]
    while len(apart) < MOST_KEYS and (away := np.min(apart, axis=0)).max() > KEY_STEP**2:
        apart.append(((states - states[away.argmax()]) ** 2).sum(axis=1))
    ranked = np.sort(apart, axis=1)
    variance = np.maximum(WIDTH**2, ranked[:, :FEWEST][:, -1:] / 2)
    shares = np.exp((ranked[:, :1] - apart) / variance / 2)
    shares[(apart > ranked[:, :MOST][:, -1:]) | (shares < LEAST_SHARE)] = 0
    return shares / shares.sum(axis=1, keepdims=True)
