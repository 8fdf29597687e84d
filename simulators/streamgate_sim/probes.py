"""Tracked ultrasound probes, 2D or 3D, held at any angle. They look into one 3D picture."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation

from streamgate.data.geometry import from_affine, make_affine
from streamgate_sim.anatomy import FRONT, TOP, Torso
from streamgate_sim.imaging import Camera, Shift

PITCH = 2.0  # mm between the samples of the 3D picture
RIGHT, SECTIONS = -150.0, 90  # x of its first section, and their number
DEPTH, WIDTH = 150.0, 170.0  # mm of a frame
RIDE = 0.7  # mm by which a probe rises for each mm of belly
JITTER = 0.15  # mm, of the tracker


@lru_cache(maxsize=2)
def _echoes(seed: int) -> np.ndarray:
    """(x, z, y) the torso at end-exhale, with its speckle, as displayed."""
    torso, rng = Torso(seed), np.random.default_rng([seed, 5])
    echo = np.array([torso.section(RIGHT + PITCH * i, PITCH, "echo") for i in range(SECTIONS)])
    speckle = gaussian_filter(rng.standard_normal(echo.shape, np.float32), 0.9)
    return gaussian_filter(105 * np.log1p(5 * echo * np.exp(0.3 * speckle / speckle.std())), 0.6)


def echo_at(torso: Torso, points: np.ndarray, state: np.ndarray) -> np.ndarray:
    """What a probe without noise shows at (3, N) patient mm, in a state as for a Camera."""
    return _read(torso, points, torso.motion(*points), state)


def _read(torso: Torso, points: np.ndarray, motion: np.ndarray, state: np.ndarray) -> np.ndarray:
    x, y, z = points
    along_z, along_y = np.tensordot(state, motion, 1)
    rest = np.array([x - RIGHT, TOP - (z - along_z), y - along_y - FRONT]) / PITCH
    return map_coordinates(_echoes(torso.seed), rest, order=1, mode="nearest")


@dataclass(frozen=True)
class TrackedProbe:
    """A sector, or a pyramid of them, under the ribs. It rides on the belly."""

    torso: Torso
    shape: tuple[int, ...]
    x: float
    angles: tuple[float, float, float]  # radians: about its beam, to the side, and towards the head
    noise: float = 0.025

    @cached_property
    def affine(self) -> np.ndarray:
        """At end-exhale. Unturned, its rows run to the back and its columns to the feet."""
        turn = Rotation.from_euler("yzx", self.angles).as_matrix()
        sides = np.array((1, *self.shape)[-3:])
        across = WIDTH / sides[0] if sides[0] > 1 else 4.0
        steps = np.diag([across, DEPTH / sides[1], -WIDTH / sides[2]]) @ turn.T
        skin = -float(self.torso.below_skin(self.x, np.zeros(()), 0))
        face = np.array([self.x, skin + 6, self.torso.dome - 80])
        return make_affine(steps, face - (sides - 1) * [0.5, 0, 0.5] @ steps)

    @property
    def geometry(self) -> dict[str, Any]:
        return from_affine(self.affine, len(self.shape))

    def poses(self, times: np.ndarray, belly: np.ndarray, shift: Shift) -> np.ndarray:
        """(T, 4, 4) as the tracker reports them."""
        poses = np.tile(self.affine, (len(times), 1, 1))
        poses[:, :3, 3] += shift + JITTER * np.sin(np.outer(times, (997, 1409, 1801)))
        poses[:, 1, 3] -= RIDE * belly
        return poses

    def camera(self, shift: Shift) -> Camera:
        sides = np.array((1, *self.shape)[-3:])
        index, spacing = np.indices(sides.tolist()), np.linalg.norm(self.affine[:3, :3], axis=0)
        side, along, across = ((index.T - (sides - 1) * [0.5, 0, 0.5]) * spacing).T
        reach = np.sqrt(side**2 + (along + 25) ** 2 + across**2) - 28
        within = np.maximum(abs(side), abs(across)) < 0.58 * (along + 25)
        sector = within & (reach > 0) & (reach < DEPTH - 8)
        points = self.affine[:3, :3] @ index[:, sector] + self.affine[:3, 3:] + np.c_[list(shift)]
        motion = self.torso.motion(*points)
        motion[1, 1] += RIDE

        def frame(state: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            echo, pixels = _read(self.torso, points, motion, state), np.zeros(sides, np.uint8)
            echo *= 1 + 4 * self.noise * rng.standard_normal(len(echo), np.float32)
            pixels[sector] = np.clip(echo + 0.5, 1, 255)
            return pixels.reshape(self.shape)

        return frame
