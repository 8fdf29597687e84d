"""Follow a breath beyond the two ends of what was learned.

LLE weights can only mix what they have seen, so the amplitude saturates there, within a millimetre
in ultrasound speckle. But the picture at each end tells how it will change as the tissue moves on:
by its own slope along the motion. Each end reads the amplitude from that, with one dot product.
"""

from typing import NamedTuple

import numpy as np

from streamgate.imaging.features import tone_changes, without
from streamgate.imaging.registration import damped_inverse, pooled_over, slopes, trust
from streamgate.imaging.smoothing import blur
from streamgate.manifold.jit import kernel

BAND, LEAST_FRAMES = 0.3, 16  # share of the amplitudes' range, and frames, that show an end
SMOOTHING = 0.7  # cells; it keeps the reading straight over about 4 mm
WINDOW = 2.5  # cells over which motion is taken to be uniform
NEAR = 0.3  # breaths from an end, within which a saturated amplitude stays
HANDOVER = 0.05  # breaths beyond an end, over which its reading takes over


class Ends(NamedTuple):
    """The lowest end, then the highest. Each reads  weights @ image + offset."""

    weights: np.ndarray  # (2, cells)
    offsets: np.ndarray
    levels: np.ndarray  # the amplitudes at which they lie

    @classmethod
    def none(cls, cells: int) -> "Ends":
        return cls(np.zeros((2, cells), np.float32), np.zeros(2), np.array([-np.inf, np.inf]))

    def mapped(self, scale: float, offset: float) -> "Ends":
        """For the amplitudes  scale a + offset."""
        parts = np.float32(scale) * self.weights, *(scale * a + offset for a in self[1:])
        return Ends(*(part[:: 1 if scale > 0 else -1].copy() for part in parts))


@kernel
def beyond_ends(
    amplitude: float,
    image: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    levels: np.ndarray,
) -> float:
    """The amplitude of a normalised image, to which LLE weights have given `amplitude`."""
    end = 0 if amplitude - levels[0] < levels[1] - amplitude else 1
    outwards = 2 * end - 1
    if outwards * (levels[end] - amplitude) > NEAR:
        return amplitude
    total = np.float32(0)
    for i in range(len(image)):
        total += weights[end, i] * image[i]
    reading = total + offsets[end]
    share = min(max(outwards * (reading - levels[end]) / HANDOVER, 0.0), 1.0)
    return amplitude + share * (reading - amplitude)


def _end(images: np.ndarray, amplitude: np.ndarray, level: float) -> tuple[np.ndarray, float]:
    """(weights, offset) from the images around one end."""
    shape, line = images.shape[1:], np.vander(amplitude - level, 2).astype(np.float32)
    smooth = blur(images, SMOOTHING).reshape(len(images), -1)
    change, picture = fitted = np.linalg.pinv(line) @ smooth
    root = np.sqrt(trust((smooth - line @ fitted).var(0)))
    # The measured change is a chord, which looks back into the breath. The slope looks both ways.
    slope = slopes(picture.reshape(shape))
    lever = root**2 * slope
    inverse = damped_inverse(pooled_over(lever * slope[:, None], shape, WINDOW), len(slope))
    field = np.einsum("cij,jc->ic", inverse, pooled_over(lever * change, shape, WINDOW))
    weights = root * without(root * (slope * field).sum(0), tone_changes(picture, root))
    weights /= weights @ change or np.inf
    return blur(weights.reshape(1, *shape), SMOOTHING).ravel(), level - float(weights @ picture)


def learn_ends(images: np.ndarray, amplitude: np.ndarray) -> Ends:
    """From normalised `images` (T, D, H, W)."""
    order, levels, ends = np.argsort(amplitude), [], []
    for inwards in order, order[::-1]:
        levels.append(float(amplitude[inwards[1]]))  # the farthest frame of all may be an outlier
        within = abs(amplitude - levels[-1]) <= BAND * np.ptp(amplitude)
        some = inwards[: max(within.sum(), LEAST_FRAMES)]
        ends.append(_end(images[some], amplitude[some], levels[-1]))
    weights, offsets = zip(*ends, strict=True)
    return Ends(np.array(weights, np.float32), np.array(offsets), np.array(levels))
