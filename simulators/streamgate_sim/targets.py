"""A vessel to mark in a simulated view, and where it truly is."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from streamgate.data import Target
from streamgate_sim.imaging import MR, Ultrasound
from streamgate_sim.scan import Scan

BELOW_DOME, ASIDE = (30.0, 75.0), 45.0  # mm within which the vessel lies: well inside the liver
SIZE, CLEARANCE = 3.0, 22.0  # mm: of a vessel, and from it to the edge of an ultrasound sector
ROUNDS = 12  # of solving for where tissue has gone, each of which gains a digit


class Vessel:
    """The spot that stands out most in the middle of the liver, in an mr, vol or us view."""

    def __init__(self, scan: Scan, view: str) -> None:
        scanner = scan.views[view]
        assert isinstance(scanner, MR | Ultrasound)
        self._scan, self._view, self._scanner = scan, view, scanner
        unshaded = scanner if isinstance(scanner, MR) else replace(scanner, shadow=np.pi)
        at_rest = unshaded.camera((0, 0, 0))(np.zeros(3), np.random.default_rng(0))
        self._slice = [len(at_rest) // 2] * (at_rest.ndim == 3)
        picture, pixel = at_rest[tuple(self._slice)].astype(float), scanner.geometry["spacing"][-2:]
        rows, columns = np.indices(picture.shape).reshape(2, -1)
        y, z, _ = scanner.tissue(rows, columns)
        below = scanner.torso.dome - z
        liver = (BELOW_DOME[0] < below) & (below < BELOW_DOME[1]) & (abs(y) < ASIDE)
        clear = (
            ndimage.distance_transform_edt(ndimage.maximum_filter(picture, 3), pixel) > CLEARANCE
        )
        spots = ndimage.gaussian_filter(picture, np.divide(SIZE, pixel)).ravel()
        candidates = np.flatnonzero(liver & clear.ravel())
        best = candidates[np.argmax(abs(spots[candidates] - np.median(spots[candidates])))]
        self._rest = np.array([[rows[best]], [columns[best]]], float)
        steps = np.array([z, y])[:, [picture.shape[1], 1]] - [[z[0]], [y[0]]]
        self._to_pixels = np.linalg.inv(steps)

    def at(self, times: ArrayLike) -> np.ndarray:
        """(T, axes) in the view's pixels."""
        times = np.atleast_1d(np.asarray(times, float))
        states = np.c_[self._scan.truth(times), self._scan.breathing.heart(times)]
        place = np.tile(self._rest, len(times))
        for _ in range(ROUNDS):
            motion = self._scanner.tissue(*place)[2]
            place = self._rest + self._to_pixels @ np.einsum("sat,ts->at", motion, states)
        return np.c_[np.tile(self._slice, (len(times), 1)), place.T]

    def target(self, time: float, frame: int = 0) -> Target:
        """As a user would mark it in training frame `frame`, which was taken at `time`."""
        return Target(self._view, tuple(self.at(time)[0]), frame)
