"""Choose, for each volume of a 4D stack, a frame of each slice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from streamgate.data import InputError
from streamgate.reference.model import Reference
from streamgate.reference.view import View
from streamgate.respiration.sampling import frame_interval
from streamgate.volumes.levelling import usable

EMPTY = -1  # in place of a frame index
MAX_BINS = 100
CANDIDATES = 16  # frames of a slice that are considered for a bin
SLOPE_SECONDS = 0.25  # before and after a frame, over which its direction is judged


@dataclass(frozen=True)
class Sorting:
    labels: list[str]  # of the volumes
    frames: np.ndarray  # (volumes, slices) indices into each slice's training clip, or EMPTY
    good: np.ndarray  # (volumes, slices) False where the slice never showed the volume's state
    interval: float | None = None  # seconds between volumes, where they follow in time

    def gaps(self, slices: Sequence[str]) -> Iterator[str]:
        """In words, where a slice is blank or a poor match."""
        empty = self.frames == EMPTY
        for place, name in enumerate(slices):
            if empty[:, place].all():
                yield f"Slice {place} ({name}) could not be sorted, and is blank throughout"
        missed = ~self.good & ~empty.all(axis=0)
        if self.interval is None:
            for volume in missed.any(axis=1).nonzero()[0]:
                names = ", ".join(slices[place] for place in missed[volume].nonzero()[0])
                yield f"Bin {volume} ({self.labels[volume]}) is unfilled, so blank, in: {names}"
        elif missed.any():
            yield (
                f"{missed.any(axis=1).sum()} volumes hold a slice that never showed their "
                f"breathing state and gives its nearest frame ({missed.mean():.1%} of all slices)"
            )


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
    return Sorting(labels, frames, good, frame_interval(times))


def check_bins(count: int) -> None:
    if count % 2 or not 2 <= count <= MAX_BINS:
        raise InputError(
            f"--bins is an even number from 2 to {MAX_BINS}, half inhaling and half exhaling, "
            f"not {count}"
        )


def by_bins(reference: Reference, slices: Sequence[str], count: int) -> Sorting:
    """Equal steps of amplitude, up from exhale and then down again.

    Of its frames inside a bin, a slice gives one near the middle that agrees with its neighbours.
    """
    check_bins(count)
    levels = count // 2
    steps = np.r_[np.arange(levels), np.arange(levels)[::-1]]
    rising = np.arange(count) < levels
    frames = np.full((count, len(slices)), EMPTY)
    views = {i: reference.views[name] for i, name in enumerate(slices) if usable(reference, name)}
    directions = {place: inhaling(view) for place, view in views.items()}
    for volume, (step, up) in enumerate(zip(steps, rising, strict=True)):
        places, indices, offsets = [], [], []
        for place, view in views.items():
            away = view.amplitude * levels - (step + 0.5)  # in bin widths
            inside = np.flatnonzero((np.abs(away) <= 0.5) & (directions[place] == up) & view.usable)
            if len(inside := inside[np.argsort(np.abs(away[inside]))[:CANDIDATES]]):
                places.append(place)
                indices.append(inside)
                offsets.append(away[inside])
        frames[volume, places] = [
            own[i] for own, i in zip(indices, _smoothest(offsets), strict=True)
        ]
    labels = [
        f"{'inhaling' if up else 'exhaling'} {100 * step / levels:.0f}-{(step + 1) / levels:.0%}"
        for step, up in zip(steps, rising, strict=True)
    ]
    return Sorting(labels, frames, frames != EMPTY)


def _smoothest(offsets: Sequence[np.ndarray]) -> list[int]:
    """One of each slice's offsets x: the least sum of (x - next x)^2 + x^2 (Viterbi)."""
    if not offsets:
        return []
    cost, choices = offsets[0] ** 2, []
    for before, here in pairwise(offsets):
        ways = cost + np.subtract.outer(here, before) ** 2
        choices.append(ways.argmin(axis=1))
        cost = ways.min(axis=1) + here**2
    path = [int(cost.argmin())]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return path[::-1]


def inhaling(view: View) -> np.ndarray:
    times = view.clip.times
    before, after = (
        np.interp(times + shift, times, view.amplitude) for shift in (-SLOPE_SECONDS, SLOPE_SECONDS)
    )
    return after > before
