"""A vessel to mark in a simulated MR view, and where it truly is."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from streamgate.data import Target
from streamgate_sim.imaging import MR
from streamgate_sim.scan import Scan

BELOW_DOME = 35.0, 80.0  # mm between which the vessel lies: well inside the liver
ROUNDS = 12  # of solving for where tissue has gone, each of which gains a digit


class Vessel:
    """The brightest spot in the middle of the liver, in the middle slice of `view`."""

    def __init__(self, scan: Scan, view: str) -> None:
        scanner = scan.views[view]
        assert isinstance(scanner, MR)
        self._scan, self._view, self._scanner = scan, view, scanner
        pixels = np.indices((1, *scanner.shape[-2:])).reshape(3, -1)
        pixels[0] = (1, *scanner.shape)[-3] // 2
        x, y, z = scanner.affine[:3, :3] @ pixels + scanner.affine[:3, 3:]
        self._x = float(x[0])
        at_rest = scanner.camera((0, 0, 0))(np.zeros(3), np.random.default_rng(0))
        picture = np.array(at_rest, float, ndmin=3)[pixels[0, 0]]
        below = scanner.torso.dome - z
        liver = (BELOW_DOME[0] < below) & (below < BELOW_DOME[1]) & (abs(y) < 45)
        best = np.argmax(ndimage.gaussian_filter(picture, 1).ravel() * liver)
        self._rest = np.array([z[best], y[best]])

    def at(self, times: ArrayLike) -> np.ndarray:
        """(T, axes) in the view's pixels."""
        times = np.atleast_1d(np.asarray(times, float))
        states = np.c_[self._scan.truth(times), self._scan.breathing.heart(times)]
        z, y = np.tile(self._rest[:, None], len(times))
        for _ in range(ROUNDS):
            motion = self._scanner.torso.motion(self._x, y, z)
            z, y = self._rest[:, None] + np.einsum("sat,ts->at", motion, states)
        patient = np.array([np.full_like(y, self._x), y, z, np.ones_like(y)])
        return np.linalg.solve(self._scanner.affine, patient)[3 - len(self._scanner.shape) : 3].T

    def target(self, time: float, frame: int = 0) -> Target:
        """As a user would mark it in training frame `frame`, which was taken at `time`."""
        return Target(self._view, tuple(self.at(time)[0]), frame)
