"""The report's matched frames: one breath of the best view, beside the other views' matches."""

import base64
import io
from typing import NamedTuple

import numpy as np

from streamgate.data import Clip
from streamgate.extras import require
from streamgate.files.sorting import inhaling
from streamgate.gating.reference import Reference

STATES = {  # amplitude, and whether it is rising
    "End-exhale": (0.0, None),
    "Early inhale": (0.33, True),
    "Late inhale": (0.67, True),
    "End-inhale": (1.0, None),
    "Early exhale": (0.67, False),
    "Late exhale": (0.33, False),
}
MOST_VIEWS = 8
GAMMA = 0.75  # organs are dim beside fat
SIDE = 256  # pixels along a picture's longer side, at most


class Picture(NamedTuple):
    jpeg: str  # base64
    frame: int
    distance: float | None  # None in the view that the others are matched to
    good: bool


class Gallery(NamedTuple):
    states: list[str]
    rows: dict[str, list[Picture]]


def gallery(reference: Reference) -> Gallery:
    guide = max(reference.views, key=lambda name: reference.views[name].quality)
    view, others = reference.views[guide], [name for name in reference.views if name != guide]
    rising = inhaling(view)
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
    image = require("PIL.Image", "monitor")
    frames = {index: np.asarray(clip.frames[index]) for index in sorted(c[0] for c in chosen)}
    frames = {
        i: frame[len(frame) // 2] if frame.ndim == 3 else frame for i, frame in frames.items()
    }
    first = frames[chosen[0][0]]
    black, white = np.percentile(first[::2, ::2].astype(float), [0.5, 99.7])
    extent = np.array(first.shape) * (clip.spacing or (1, 1))[-2:]
    height, width = np.maximum(extent / extent.max() * min(SIDE, max(first.shape)), 1).round()
    pictures = []
    for index, distance, good in chosen:
        grey = (frames[index].astype(np.float32) - float(black)) * float(1 / (white - black or 1))
        picture = image.fromarray((255 * grey.clip(0, 1) ** GAMMA).astype(np.uint8))
        picture.resize((int(width), int(height))).save(file := io.BytesIO(), "JPEG", quality=85)
        frame = index if clip.seq is None else int(clip.seq[index])
        pictures.append(Picture(base64.b64encode(file.getvalue()).decode(), frame, distance, good))
    return pictures
