"""Name what is wrong with a frame that does not match. The gate is shut whatever the name."""

import numpy as np

from streamgate.gating.reference import View
from streamgate.manifold import appearance
from streamgate.status import Fault, Status

FLAT = 0.3  # contrast between cells, as a share of the reference's
GRAINY = 0.8  # variance between neighbouring pixels, as a share of all the variance
ALIKE = 0.5  # correlation of fine detail with the reference, at the best shift


def diagnose(
    view: View, pixels: np.ndarray, image: np.ndarray, errors: np.ndarray, place: float
) -> Fault:
    """`image` is the frame's normalised cells, and `errors` the mismatch of each."""
    model = view.calibration["appearance"]
    alive = model[appearance.SHARE] > 0
    expected = model[round(min(max(place, 0), 1) * (appearance.KNOTS - 1))]
    if _grainy(pixels):
        return Status.NOISE, "the image is noise: check the probe or coil and its cable"
    if image[alive].std() < FLAT * expected[alive].std():
        return Status.BLANK, "the image is blank: check the probe's contact and the video signal"
    if _likeness(*((alive * x).reshape(view.grid.shape) for x in (image, expected))) < ALIKE:
        return Status.UNFAMILIAR, "the image does not show the anatomy that the reference learned"
    still = alive & (model[appearance.MOTION] < model[appearance.VARIANCE])
    usual = view.calibration["mismatch"][1]
    if not 0.05 < place < 0.95 and errors[still].sum() <= 2 * usual * still.sum():
        return Status.OUT_OF_RANGE, "the breath is deeper than the reference can follow"
    return Status.MOVED, "the probe or the patient has moved since training: move back or retrain"


def _grainy(pixels: np.ndarray) -> bool:
    rows = pixels.reshape(-1, pixels.shape[-1])
    rows = rows[:: len(rows) // 16 + 1].astype(float)
    with np.errstate(all="ignore"):  # pixels outside the region of interest may not be finite
        return bool(np.diff(rows).var() / 2 > GRAINY * rows.var())


def _likeness(image: np.ndarray, expected: np.ndarray) -> float:
    """The highest correlation, over all shifts, between the two images' edges."""
    frequencies = np.meshgrid(*map(np.fft.fftfreq, image.shape), sparse=True, indexing="ij")
    sharpen = np.sqrt(sum(f**2 for f in frequencies)).clip(0, 0.2)
    first, second = np.fft.fftn(image) * sharpen, np.fft.fftn(expected) * sharpen
    peak = np.fft.ifftn(first * second.conj()).real.max() * image.size
    return float(peak / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-12))
