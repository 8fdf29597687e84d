"""Keep the frames that show the anatomy where their state puts it, and even out their flicker."""

import numpy as np

from streamgate.volumes.motion import find_field, warped

LIKENESS = 0.5  # of the median frame's correlation with the usual image; blanks and noise have none
# A frame is faulty where its squared misfit passes this many times the median frame's, plus this
# share of the squared change that its motion made, as deep breaths are modelled less well.
MISFIT, UNMODELLED = 4.0, 0.25
FEW = 0.05  # share of faulty frames that cannot have bent the motion, or hidden other faults
MEDIAN_FRAMES = 50  # at most, in a median image


def screen(
    images: np.ndarray, states: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(the indices of the sound ones of (T, D, H, W) cells, their gains, their motion's field)."""
    values = images[:, inside]
    brightness = values.mean(axis=1, dtype=float)
    values = values - brightness[:, None]
    likeness = values @ _median(values) / (np.linalg.norm(values, axis=1) + 1e-30)
    sound = np.flatnonzero(likeness >= LIKENESS * np.median(likeness))
    while True:
        gains = _flicker(brightness[sound], states[sound])
        even = images[sound] / gains[:, None, None, None].astype(np.float32)
        field = find_field(even, states[sound], inside)
        moved = warped(even, states[sound].mean(axis=0) - states[sound], field)[:, inside]
        misfit = np.mean((moved - _median(moved)) ** 2, axis=1)
        change = np.mean((even[:, inside] - moved) ** 2, axis=1)
        fits = misfit <= MISFIT * np.median(misfit) + UNMODELLED * change
        sound = sound[fits]
        if fits.mean() > 1 - FEW:
            return sound, gains[fits], field


def _median(rows: np.ndarray) -> np.ndarray:
    """Of a sample that no rhythm in the frames can keep in step with."""
    return np.median(rows[np.random.default_rng(0).permutation(len(rows))[:MEDIAN_FRAMES]], axis=0)


def _flicker(brightness: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Each frame's gain: its brightness over that which is usual in its state."""
    if brightness.min() <= 0:  # such pixels have no natural zero
        return np.ones(len(brightness))
    causes = np.c_[np.ones(len(states)), states]
    return brightness / (causes @ np.linalg.lstsq(causes, brightness)[0]).clip(brightness.min())
