"""Name what is wrong with a frame that does not match. The gate is shut whatever the name."""

import numpy as np

from streamgate.data import Fault, Status
from streamgate.gating.checks.reach import ABOVE, BELOW
from streamgate.imaging import appearance
from streamgate.imaging.smoothing import blur
from streamgate.reference.view import View

FLAT = 0.3  # contrast between cells, as a share of the reference's
GRAINY = 0.8  # variance between neighbouring pixels, as a share of all the variance
ALIKE = 0.55  # correlation of fine detail with the reference, at the best shift
DETAIL_POWER = 0.2  # compresses that detail, so that the outline which all bodies share fades
STILL_AGREES = 1.5  # median mismatch of the cells that breathing does not move
# Places between the knots: where a deep breath can leave the reference, and where it is over.
ENDS, MID_BREATH = (0.1, 0.9), (0.4, 0.8)
MOVED = Fault(
    Status.MOVED, "the probe or the patient has moved since training: move back or retrain"
)


def diagnose(
    view: View,
    pixels: np.ndarray,
    image: np.ndarray,
    errors: np.ndarray,
    place: float,
    before: Status | None,
) -> Fault:
    """`image` is the frame's normalised cells, and `errors` the mismatch of each.

    `before` is the status of the frame before. A breath that has left the reference behind soon
    looks like a moved or foreign image, so it is known by how it began.
    """
    model = view.calibration.appearance
    alive = model[appearance.SHARE] > 0
    expected = model[round(min(max(place, 0), 1) * (appearance.KNOTS - 1))]
    if _grainy(pixels):
        return Fault(Status.NOISE, "the image is noise: check the probe or coil and its cable")
    if image[alive].std() < FLAT * expected[alive].std():
        return Fault(
            Status.BLANK, "the image is blank: check the probe's contact and the video signal"
        )
    out_of_range = BELOW if place <= MID_BREATH[0] else ABOVE
    if before == Status.OUT_OF_RANGE and not MID_BREATH[0] < place < MID_BREATH[1]:
        return out_of_range
    mask = alive.reshape(view.embedded.grid.shape).astype(np.float32)
    if _likeness(_detail(image, mask), _detail(expected, mask)) < ALIKE:
        return Fault(
            Status.UNFAMILIAR, "the image does not show the anatomy that the reference learned"
        )
    still = errors[alive & (model[appearance.MOTION] < model[appearance.VARIANCE])]
    at_an_end = not ENDS[0] < place < ENDS[1]
    if before is None and at_an_end and 2 * (still < STILL_AGREES).sum() >= len(still):
        return out_of_range
    return MOVED


def _grainy(pixels: np.ndarray) -> bool:
    rows = pixels.reshape(-1, pixels.shape[-1])
    rows = rows[:: len(rows) // 16 + 1].astype(float)
    with np.errstate(all="ignore"):  # pixels outside the region of interest may not be finite
        return bool(np.diff(rows).var() / 2 > GRAINY * rows.var())


def _detail(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The spectrum of the image's fine detail."""
    masked = image.reshape(mask.shape) * mask
    smooth, cover = blur(np.array([masked, mask]), 1.0)
    detail = masked - mask * smooth / (cover + 1e-6)
    return np.fft.fftn(np.sign(detail) * abs(detail) ** DETAIL_POWER)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The highest correlation between two spectra's images, over shifts in half cells."""
    padded = np.zeros(2 * np.array(first.shape), complex)
    padded[tuple(map(slice, first.shape))] = np.fft.fftshift(first * second.conj())
    peak = abs(np.fft.fftn(padded)).max()
    return float(peak / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))
