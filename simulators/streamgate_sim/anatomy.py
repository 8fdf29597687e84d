"""A torso, cut in sagittal planes, and how its tissue moves.

Positions are patient mm in DICOM's LPS axes: x to the left, y to the back, z to the head. The
right dome of the diaphragm is near z = 30 at end-exhale.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

TOP, FRONT = 230.0, -190.0  # z of a section's first row, and y of its first column
HEIGHT, WIDTH = 460.0, 380.0


class Tissue(NamedTuple):
    mr: float  # brightness, from 0 to 1
    echo: float


FAT, MUSCLE, BONE = Tissue(0.9, 0.5), Tissue(0.25, 0.3), Tissue(0.42, 0.7)
LUNG, LIVER, BOWEL = Tissue(0.04, 0.1), Tissue(0.42, 0.33), Tissue(0.6, 0.55)
KIDNEY, BLOOD, HEART = Tissue(0.66, 0.17), Tissue(0.85, 0.03), Tissue(0.33, 0.25)
DIAPHRAGM = Tissue(0.3, 1.5)


def inside(mm: np.ndarray, edge: float = 1.5) -> np.ndarray:
    """1 where `mm` is well above zero, 0 where it is well below."""
    return np.clip(0.5 + mm / (2 * edge), 0, 1)


class Torso:
    """One person's anatomy."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        rng = np.random.default_rng([seed, 1])
        self.girth, self.fat, self.dome, self.curve, self.liver = rng.uniform(
            (100, 6, 15, 130, 105), (122, 16, 45, 220, 140)
        ).tolist()
        self.heart = (25.0, -35.0, self.dome + 18)
        self.kidney = rng.normal((-65, 48, self.dome - self.liver - 5), 6).tolist()

    def texture(self, x: float, pitch: float, grain: tuple[float, ...], kind: int) -> np.ndarray:
        """A random field of unit variance over a section. `grain` is its size in mm on x, z, y."""
        layer, part = divmod(x / grain[0], 1)
        shape = round(HEIGHT / pitch), round(WIDTH / pitch)
        near, far = (
            np.random.default_rng([self.seed, 2, kind, int(layer + i) % 2**16]).standard_normal(
                shape, np.float32
            )
            for i in (0, 1)
        )
        field = gaussian_filter((1 - part) * near + part * far, np.divide(grain[1:], pitch))
        return field / field.std()

    def section(self, x: float, pitch: float, contrast: str) -> np.ndarray:
        """The plane at `x` at end-exhale, in a contrast of `Tissue`, every `pitch` mm."""
        z = TOP - pitch * np.arange(round(HEIGHT / pitch), dtype=np.float32)[:, None]
        y = FRONT + pitch * np.arange(round(WIDTH / pitch), dtype=np.float32)
        image = np.zeros((len(z), len(y)), np.float32)

        def paint(mask: np.ndarray, tissue: Tissue, shade: np.ndarray | float = 1) -> None:
            image[:] += mask * (getattr(tissue, contrast) * shade - image)

        def ball(centre: tuple[float, ...], *radii: float) -> np.ndarray:
            dx, dy, dz = x - centre[0], y - centre[1], z - centre[2]
            reach = (dx / radii[0]) ** 2 + (dy / radii[1]) ** 2 + (dz / radii[2]) ** 2
            return inside((1 - np.sqrt(reach)) * min(radii))

        def pattern(grain: float, kind: int) -> np.ndarray:
            coarse = self.texture(x, 2.0, (4 * grain, grain, grain), kind)
            rows, columns = (np.arange(n) * pitch / 2 for n in image.shape)
            coarse = coarse.take(rows.astype(int), 0, mode="clip")
            return coarse.take(columns.astype(int), 1, mode="clip")

        skin, below = self.below_skin(x, y, z), self.diaphragm(x, y) - z
        cavity, vessels = inside(skin - self.fat - 12), pattern(4, 0)
        paint(inside(skin), FAT)
        paint(inside(skin - self.fat), MUSCLE)
        paint(cavity, BOWEL, 1 + 0.45 * np.tanh(2 * pattern(7, 1)))
        paint(cavity * inside(-below), LUNG, 1 + 4 * inside(vessels - 1.7, 0.4))
        liver = cavity * inside(below) * inside(self.liver - 0.5 * max(x + 40, 0) - 0.3 * y - below)
        paint(liver, LIVER, 1 + 0.05 * vessels)
        paint(liver * inside(vessels - 1.6, 0.25) * inside(below - 10, 4), BLOOD)
        paint(cavity * inside(2 - abs(below)), DIAPHRAGM)
        paint(cavity * ball(self.kidney, 42, 29, 56), FAT)
        paint(cavity * ball(self.kidney, 37, 24, 50), KIDNEY)
        paint(cavity * ball(self.kidney, 18, 9, 24), FAT)
        paint(cavity * inside(-below) * ball(self.heart, 70, 48, 52), HEART)
        paint(cavity * inside(-below - 6) * ball(self.heart, 58, 36, 40), BLOOD)
        ribs = inside(4 - np.hypot(skin - self.fat - 6, (z + 0.1 * x) % 30 - 15))
        paint(ribs * inside(z + 60 + 0.4 * y), FAT)
        paint(self.spine(x, y), BONE, 1 - 0.6 * inside(z % 32 - 26))
        return image

    def below_skin(self, x: Any, y: np.ndarray, z: np.ndarray | float) -> np.ndarray:
        """mm from the skin, positive inside the body."""
        half = self.girth * np.maximum(1 - (x / 185) ** 4, 0.01) ** 0.5
        return np.minimum(half - y, half * (1 - 0.5 * (np.maximum(z, 0) / 230) ** 2) + y)

    def diaphragm(self, x: float, y: np.ndarray | float) -> np.ndarray | float:
        """Its z at end-exhale."""
        return self.dome - (y + 12) ** 2 / self.curve - (x + 55) ** 2 / 700

    def spine(self, x: Any, y: np.ndarray) -> np.ndarray:
        return inside(20 - np.hypot(x, y - 0.55 * self.girth))

    def motion(self, x: Any, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """(3, 2, ...) mm along z and y, per mm of diaphragm, per mm of belly, and per heartbeat."""
        # Organs slide along the wall. The lung stretches from its apex, and the bowel gives way.
        free = inside(self.below_skin(x, y, z) - self.fat - 16, 5) * (1 - self.spine(x, y))
        stretch = np.interp(z - self.dome, (-260, -90, 15, 170), (0.35, 1, 1, 0))
        descent = free * stretch * (1 - 0.3 * np.minimum(abs(x + 55) / 110, 1) ** 2)
        rise = np.interp(y, (-self.girth + 30, 60), (1, 0)) * np.interp(z, (-40, 150), (1, 0.25))
        dx, dy, dz = x - self.heart[0], y - self.heart[1], z - self.heart[2]
        squeeze = 0.28 * free * np.exp(-(0.5 * dx**2 + dy**2 + dz**2) / (2 * 36**2))
        return np.array(
            [(-descent, -0.1 * descent), (0 * rise, -rise), (-squeeze * dz, -squeeze * dy)]
        )
