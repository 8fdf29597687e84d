"""The report's matched frames: one breath of the best view, beside the other views' matches."""

from typing import NamedTuple

import numpy as np

from streamgate.data import Clip
from streamgate.monitor.thumbnail import data_uris
from streamgate.reference.model import Reference
from streamgate.volumes.bins import inhaling

STATES = {  # amplitude, and whether it is rising
    "End-exhale": (0.0, None),
    "Early inhale": (0.33, True),
    "Late inhale": (0.67, True),
    "End-inhale": (1.0, None),
    "Early exhale": (0.67, False),
    "Late exhale": (0.33, False),
}
MOST_VIEWS = 8
SIDE = 256  # pixels along a picture's longer side, at most


class Picture(NamedTuple):
    uri: str
    frame: int
    distance: float | None  # None in the view that the others are matched to
    good: bool


class Gallery(NamedTuple):
    states: list[str]
    rows: dict[str, list[Picture]]


def gallery(reference: Reference) -> Gallery:
    guide = max(reference.views, key=lambda name: reference.views[name].quality)
    view, others = reference.views[guide], [name for name in reference.views if name != guide]
    rising = inhaling(view.amplitude, view.clip.times)
    indices = [
        int(np.argmin(np.abs(view.amplitude - level) + (0 if up is None else rising != up)))
        for level, up in STATES.values()
    ]
    rows = {guide: _pictures(view.clip, [(index, None, True) for index in indices])}
    for name in others[:: -(-len(others) // (MOST_VIEWS - 1)) or 1]:
        best = [reference.matches(guide, index)[name][0] for index in indices]
        rows[name] = _pictures(
            reference.views[name].clip, [(m.index, m.distance, m.good) for m in best]
        )
    return Gallery(list(STATES), rows)


def _pictures(clip: Clip, chosen: list[tuple[int, float | None, bool]]) -> list[Picture]:
    # A video decodes quickly only forwards.
    frames = {index: np.asarray(clip.frames[index]) for index in sorted(c[0] for c in chosen)}
    side = min(SIDE, max(clip.frames.shape[-2:]))
    uris = data_uris([frames[index] for index, *_ in chosen], clip.spacing, side)
    return [
        Picture(uri, index if clip.seq is None else int(clip.seq[index]), distance, good)
        for uri, (index, distance, good) in zip(uris, chosen, strict=True)
    ]
