"""Scanners. Each paints its plane once, and then warps that picture for every frame."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from streamgate.manifold.jit import kernel
from streamgate_sim.anatomy import FRONT, TOP, Torso, inside

Shift = tuple[float, float, float]  # mm by which the scanner has moved over the patient: x, y, z


class Camera(Protocol):
    def __call__(self, state: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One frame, for a state of (diaphragm mm, belly mm, heart)."""


class Plane:
    """A section seen at the points (y, z), which its tissue moves through."""

    def __init__(
        self, section: np.ndarray, pitch: float, y: np.ndarray, z: np.ndarray, motion: np.ndarray
    ) -> None:
        self.section, self.shape = section.astype(np.float32), y.shape
        rest = np.array([[TOP - z, y - FRONT]])
        looks_back = motion * np.array([1, -1])[:, None, None]  # to where the tissue came from
        self.terms = (np.concatenate([rest, looks_back]) / pitch).astype(np.float32).reshape(4, -1)

    def __call__(self, state: np.ndarray) -> np.ndarray:
        points = np.array([1, *state], np.float32) @ self.terms
        return _sample(self.section, points.reshape(2, -1)).reshape(self.shape)


@kernel
def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Bilinear interpolation, several times faster than SciPy's."""
    out = np.empty(points.shape[1], np.float32)
    for n in range(len(out)):
        row = min(max(points[0, n], 0.0), image.shape[0] - 1.001)
        column = min(max(points[1, n], 0.0), image.shape[1] - 1.001)
        i, j = np.uint32(row), np.uint32(column)
        upper = image[i, j] + (column - j) * (image[i, j + 1] - image[i, j])
        lower = image[i + 1, j] + (column - j) * (image[i + 1, j + 1] - image[i + 1, j])
        out[n] = upper + (row - i) * (lower - upper)
    return out


@dataclass(frozen=True)
class MR:
    """A sagittal slice, or a slab of them, with the feet down and the belly to the left."""

    torso: Torso
    shape: tuple[int, ...]
    x: float  # of the first slice; the others follow towards the right
    thickness: float
    noise: float = 0.025  # of the brightness of fat
    flicker: float = 0.03

    @property
    def affine(self) -> np.ndarray:
        rows, columns = self.shape[-2:]
        down, back = 320 / rows, 320 / columns
        return np.array(
            [
                [-self.thickness, 0, 0, self.x],
                [0, 0, back, (back - 320) / 2],
                [0, -down, 0, (320 - down) / 2],
                [0, 0, 0, 1],
            ]
        )

    @property
    def geometry(self) -> dict[str, Any]:
        axes = slice(-len(self.shape), None)
        spacing = tuple(np.linalg.norm(self.affine[:3, :3], axis=0)[axes])
        return {"spacing": spacing, "inhale": (0, 1, 0)[axes], "affine": self.affine}

    def tissue(
        self, rows: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (y, z) of these pixels of the middle slice, and the motion there."""
        middle, ones = (1, *self.shape)[-3] // 2, np.ones_like(rows)
        x, y, z, _ = self.affine @ [middle * ones, rows, columns, ones]
        return y, z, self.torso.motion(x[0], y, z)

    def camera(self, shift: Shift) -> Camera:
        index = np.indices((1, *self.shape)[-3:])
        x, y, z = (index.T @ self.affine[:3, :3].T + self.affine[:3, 3] + shift).T
        y, z = y[0], z[0]
        planes = [
            Plane(self.torso.section(at, 2.0, "mr"), 2.0, y, z, self.torso.motion(at, y, z))
            for at in x[:, 0, 0].tolist()
        ]
        coil = (0.75 + 0.3 * (y / 160) ** 2 - 0.2 * (z / 160) ** 2).astype(np.float32)

        def frame(state: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            signal = np.array([plane(state) for plane in planes]) * coil
            signal *= 1 + self.flicker * rng.normal()
            noise = self.noise * rng.standard_normal(signal.shape, np.float32)
            # Rician. One draw serves both channels, in another order.
            other = np.roll(noise, rng.integers(1, noise.size))
            magnitude = np.sqrt((signal + noise) ** 2 + other**2)
            return (1000 * magnitude).astype(np.uint16).reshape(self.shape)

        return frame


@dataclass(frozen=True)
class Ultrasound:
    """A curved probe under the ribs, which rides on the belly and looks up at the diaphragm."""

    torso: Torso
    shape: tuple[int, ...]
    x: float
    tilt: float  # radians from straight back towards the head
    shadow: float  # radians from the middle of the sector to a rib's shadow
    noise: float = 0.025

    @property
    def geometry(self) -> dict[str, Any]:
        return {"spacing": (180 / self.shape[0], 220 / self.shape[1])}

    def _beam(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """mm along the probe's axis, and across it."""
        return 180 * (rows + 0.5) / self.shape[0], 220 * ((columns + 0.5) / self.shape[1] - 0.5)

    def tissue(
        self, rows: np.ndarray, columns: np.ndarray, shift: Shift = (0, 0, 0)
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (y, z) of these pixels, and the motion there as the probe sees it."""
        along, across = self._beam(rows, columns)
        face_y = -float(self.torso.below_skin(self.x, np.zeros(()), 0)) + 6 + shift[1]
        face_z = self.torso.dome - 95 + shift[2]
        y = face_y + along * np.cos(self.tilt) + across * np.sin(self.tilt)
        z = face_z + along * np.sin(self.tilt) - across * np.cos(self.tilt)
        motion = self.torso.motion(self.x + shift[0], y, z)
        motion[1, 1] += 0.7  # the probe rises with the belly, and presses it in a little
        return y, z, motion

    def camera(self, shift: Shift) -> Camera:
        torso, x, pitch = self.torso, self.x + shift[0], 0.8
        rows, columns = np.indices(self.shape)
        (along, across), (y, z, motion) = (
            self._beam(rows, columns),
            self.tissue(rows, columns, shift),
        )
        speckle = np.hypot(*(torso.texture(x, pitch, (4, 1.1, 0.6), kind) for kind in (2, 3)))
        plane = Plane(torso.section(x, pitch, "echo") * speckle, pitch, y, z, motion)

        depth, angle = np.hypot(along + 25, across) - 32, np.arctan2(across, along + 25)
        sector = ((abs(angle) < 0.56) & (depth > 0) & (depth < 170)).astype(np.float32)
        shadow = 1 - 0.9 * inside(0.05 - abs(angle - self.shadow), 0.03) * inside(depth - 18, 5)
        beam = (shadow * np.exp(-depth / 300)).astype(np.float32)

        def frame(state: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            echo = plane(state) * beam + self.noise * rng.standard_normal(self.shape, np.float32)
            return np.minimum(105 * sector * np.log1p(5 * abs(echo)), 255).astype(np.uint8)

        return frame
