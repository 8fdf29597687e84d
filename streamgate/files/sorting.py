"""Choose, for each volume of a 4D stack, a frame of each slice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamgate.errors import InputError
from streamgate.gating.reference import UNKNOWN, Reference, View

EMPTY = -1  # in place of a frame index
MAX_BINS = 100
SLOPE_SECONDS = 0.25  # before and after a frame, over which its direction is judged


@dataclass(frozen=True)
class Sorting:
    labels: list[str]  # of the volumes
    frames: np.ndarray  # (volumes, slices) indices into each slice's training clip, or EMPTY
    good: np.ndarray  # (volumes, slices) False where the slice never showed the volume's state
    interval: float | None = None  # seconds between volumes, where they follow in time


def usable(reference: Reference, name: str) -> bool:
    """An inverted slice would put inhale among exhale, so one in doubt is left out."""
    return name in reference.views and reference.views[name].polarity != UNKNOWN


def by_matches(reference: Reference, slices: Sequence[str], guide: str) -> Sorting:
    """A volume for each frame of `guide`, from its best match in each other slice."""
    if not usable(reference, guide):
        raise InputError(f"the breathing in {guide!r} is not known; choose another --slice")
    times = reference.views[guide].clip.times
    frames = np.full((len(times), len(slices)), EMPTY)
    good = np.zeros(frames.shape, bool)
    known = [(place, name) for place, name in enumerate(slices) if usable(reference, name)]
    for index in range(len(times)):
        matches = reference.matches(guide, index)
        for place, name in known:
            best = None if name == guide else matches[name][0]
            frames[index, place], good[index, place] = (
                (best.index, best.good) if best else (index, 1)
            )
    labels = [f"{time:.3f} s" for time in times - times[0]]
    return Sorting(labels, frames, good, float(np.median(np.diff(times))))


def check_bins(count: int) -> None:
    if count % 2 or not 2 <= count <= MAX_BINS:
        raise InputError(
            f"--bins is an even number from 2 to {MAX_BINS}, half inhaling and half exhaling, "
            f"not {count}"
        )


def by_bins(reference: Reference, slices: Sequence[str], count: int) -> Sorting:
    """Equal steps of amplitude, up from exhale and then down again.

    A slice gives each bin the frame nearest to its middle, of those that lie inside it.
    """
    check_bins(count)
    levels = count // 2
    steps = np.r_[np.arange(levels), np.arange(levels)[::-1]]
    rising = np.arange(count) < levels
    frames = np.full((count, len(slices)), EMPTY)
    for place, name in enumerate(slices):
        if usable(reference, name):
            view = reference.views[name]
            away = np.abs(view.amplitude * levels - (steps[:, None] + 0.5))  # in bin widths
            away[inhaling(view) != rising[:, None]] = np.inf
            frames[:, place] = np.where(away.min(axis=1) <= 0.5, away.argmin(axis=1), EMPTY)
    labels = [
        f"{'inhaling' if up else 'exhaling'} {100 * step / levels:.0f}-{(step + 1) / levels:.0%}"
        for step, up in zip(steps, rising, strict=True)
    ]
    return Sorting(labels, frames, frames != EMPTY)


def inhaling(view: View) -> np.ndarray:
    times = view.clip.times
    before, after = (
        np.interp(times + shift, times, view.amplitude) for shift in (-SLOPE_SECONDS, SLOPE_SECONDS)
    )
    return after > before
