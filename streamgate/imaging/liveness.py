"""Tell a live picture from a frozen one, whatever a frame grabber or a codec adds to it.

Gain, offset and a shift of the whole picture are taken out of each change. What is left of a frozen
picture is noise that is alike in all cells. A live one changes most in the cells where it did so in
training: in the heart, in vessels, and at edges that never quite rest.
"""

from typing import Any

import numpy as np

from streamgate.imaging.appearance import floored
from streamgate.manifold.jit import kernel

MOMENT = 0.4  # seconds over which even a still patient's image changes: a heart's systole
SAME = 0.3  # of a resting patient's change, up to which a picture is a repeat
CAP = 1.5  # on one cell's change, so that a running clock or ECG counts for little
QUIET = 20  # percentile of the rests' least changes in the lively cells, which counts as 1
TISSUE = 0.3  # of that, from which tissue has changed
TISSUE_CAP = 4.0  # on one cell's share in that
LIVELY, CALM = 0.1, 0.5  # shares of the cells that change most, and least, at rest
BREATHED = 0.2  # share of a cell's variance that follows the breath, which that of an ECG does not
OUTLIER = 4.4  # times the mean change, which Gaussian noise passes in one cell of 2000
UNEVEN = 0.006  # share of such cells that shows a pulse
SIGNATURE = 16  # numbers that tell a picture from the hundreds before it

# The model's rows. SHIFTS and FITTERS have one for each of the last two axes.
SHIFTS, FITTERS = 0, 2
SCALE, SHARE, LIVELY_WEIGHT, CALM_WEIGHT, SIGNING, ROWS = range(4, 10)


@kernel
def standardise(model: np.ndarray, cells: np.ndarray, picture: np.ndarray) -> None:
    """Write the cells to `picture` without their gain, their offset and any small shift."""
    f4: Any = np.float32
    mean = square = down = across = f4(0)
    for i in range(len(cells)):
        mean += cells[i] * model[SHARE, i]
    for i in range(len(cells)):
        picture[i] = cells[i] - mean
        square += picture[i] * picture[i] * model[SHARE, i]
        down += picture[i] * model[FITTERS, i]
        across += picture[i] * model[FITTERS + 1, i]
    scale = f4(1) / np.sqrt(square) if square > 0 else f4(0)
    for i in range(len(cells)):
        picture[i] = scale * (picture[i] - down * model[SHIFTS, i] - across * model[SHIFTS + 1, i])


@kernel
def change(model: np.ndarray, before: np.ndarray, picture: np.ndarray) -> float:
    """How much all cells have changed, where a resting patient's change is about 1."""
    f4: Any = np.float32
    total = f4(0)
    for i in range(len(picture)):
        moved = abs(picture[i] - before[i]) * model[SCALE, i]
        total += (moved if moved < f4(CAP) else f4(CAP)) * model[SHARE, i]
    return total


@kernel
def tissue_change(model: np.ndarray, before: np.ndarray, picture: np.ndarray) -> float:
    """How much more the lively cells have changed than the calm ones: 1 at rest, 0 for noise."""
    f4: Any = np.float32
    noise = total = lively = f4(0)
    for i in range(len(picture)):
        noise += (picture[i] - before[i]) ** 2 * model[CALM_WEIGHT, i]
    for i in range(len(picture)):
        excess = ((picture[i] - before[i]) ** 2 - noise) * model[LIVELY_WEIGHT, i]
        total += excess if excess < f4(TISSUE_CAP) else f4(TISSUE_CAP)
        lively += f4(1) if model[LIVELY_WEIGHT, i] > 0 else f4(0)
    return total / lively if lively > 0 else 1.0


@kernel
def is_uneven(model: np.ndarray, before: np.ndarray, picture: np.ndarray) -> bool:
    """Whether more cells stand out of the change than noise would make, wherever they lie."""
    f4: Any = np.float32
    usual = share = f4(0)
    for i in range(len(picture)):
        usual += abs(picture[i] - before[i]) * model[SHARE, i]
    for i in range(len(picture)):
        share += model[SHARE, i] if abs(picture[i] - before[i]) > f4(OUTLIER) * usual else f4(0)
    return share > UNEVEN


@kernel
def sign(model: np.ndarray, picture: np.ndarray, signature: np.ndarray) -> None:
    """Sum each band of cells with random signs. At rest, each sum changes by about 1."""
    f4: Any = np.float32
    band = len(picture) // SIGNATURE
    for k in range(SIGNATURE):
        cells, scales = picture[k * band : (k + 1) * band], model[SIGNING, k * band :]
        total = f4(0)
        for i in range(band):
            total += cells[i] * scales[i]
        signature[k] = total


def standardise_all(model: np.ndarray, cells: np.ndarray) -> np.ndarray:
    pictures = np.empty_like(cells)
    for row, picture in zip(cells, pictures, strict=True):
        standardise(model, row, picture)
    return pictures


def _quietest(pictures: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The third of the pairs, and at least two, between which the picture changes least."""
    sizes = abs(pictures[pairs[:, 1]] - pictures[pairs[:, 0]]).sum(1)
    return pairs[np.argsort(sizes)[: max(len(pairs) // 3, 2)]]


def _at_rest(pictures: np.ndarray, amplitude: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each cell's variance of change within the `pairs`, less what the breath still moved."""
    moved, changes = (np.diff(values[pairs], axis=1)[:, 0] for values in (amplitude, pictures))
    changes -= np.outer(moved, moved @ changes / (moved @ moved + 1e-12)).astype(np.float32)
    return np.square(changes).mean(0)


def _least_change(model: np.ndarray, pictures: np.ndarray, rest: np.ndarray) -> float:
    """The most that tissue changes within the quietest moment of a rest."""
    return min(
        max(
            tissue_change(model, pictures[first], other) for other in pictures[first + 1 : last + 1]
        )
        for first, last in rest.tolist()
    )


def _with_lively_cells(
    model: np.ndarray,
    pictures: np.ndarray,
    amplitude: np.ndarray,
    pairs: np.ndarray,
    rests: list[np.ndarray],
    breathed: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The model with the lively and calm cells of these pairs, and its margin over noise."""
    model, alive = model.copy(), model[SHARE] > 0
    # Cells are picked on half of the pairs and measured on the rest, or chance would pick them.
    picking, measured = (_at_rest(pictures, amplitude, half) for half in np.array_split(pairs, 2))
    lively = np.argsort(-picking * breathed)[: max(round(LIVELY * alive.sum()), 1)]
    calm = alive & (picking <= np.quantile(picking[alive], CALM))
    model[CALM_WEIGHT] = calm / calm.sum()
    typical, noise = measured[lively].mean(), measured[calm].mean()
    if not typical > noise:
        return model, 0.0
    model[LIVELY_WEIGHT, lively] = weights = 1 / (np.maximum(measured[lively], typical) - noise)
    least = np.percentile([_least_change(model, pictures, rest) for rest in rests], QUIET)
    model[LIVELY_WEIGHT] /= np.clip(least, 1e-3, 1)
    by_chance = noise * np.linalg.norm(weights) * np.sqrt(2) / len(lively)
    return model, float(TISSUE * least / (by_chance + 1e-30))


def learn(
    cells: np.ndarray, amplitude: np.ndarray, rests: list[np.ndarray], shifts: np.ndarray
) -> np.ndarray:
    """The model, from the `rests` of the breath: in each, (n, 2) frames that lie a moment apart.

    `shifts` (2, cells) is how the cells change when the picture moves by a pixel.
    """
    alive = np.ptp(cells, axis=0) > 0
    model = np.zeros((ROWS, cells.shape[1]), np.float32)
    model[SHARE] = alive / alive.sum()
    pictures = standardise_all(model, cells)
    pairs = np.vstack([_quietest(pictures, rest) for rest in rests])
    noise = floored(_at_rest(pictures, amplitude, pairs), alive)
    model[SHIFTS : SHIFTS + 2] = shifts * alive
    weighted = model[SHIFTS : SHIFTS + 2] / noise
    model[FITTERS : FITTERS + 2] = np.linalg.pinv(weighted @ shifts.T) @ weighted

    pictures = standardise_all(model, cells)
    model[SCALE] = alive / np.sqrt(floored(_at_rest(pictures, amplitude, pairs), alive))
    state = np.linalg.qr(np.vander(amplitude, 4))[0].astype(np.float32)
    centred = pictures - pictures.mean(0)
    breathed = np.square(state.T @ centred).sum(0) > BREATHED * np.square(centred).sum(0)
    # The quietest pairs show where noise differs, as in ultrasound, and all pairs where it pulses.
    options = (
        _with_lively_cells(model, pictures, amplitude, some, rests, breathed)
        for some in (pairs, np.vstack(rests))
    )
    model, margin = max(options, key=lambda option: option[1])
    model[LIVELY_WEIGHT] *= margin > 1  # or noise alone could pass for tissue

    # The calm cells are left out of the signature, as a grabber's noise would swamp them.
    signed = (
        np.random.default_rng(0).choice([-1, 1], len(alive)) * alive * (model[CALM_WEIGHT] == 0)
    )
    model[SIGNING] = signed * model[SCALE] / np.sqrt(max(abs(signed).sum() / SIGNATURE, 1))
    return model
