"""Sharpen the slices' common scale with what only a stack knows: who their neighbours are.

Two views may move very differently in mm, so `fit` leans little on that. But neighbouring slices
move almost alike, so where one of them moves less, the person breathed less while it was taken.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamgate.reference import embedding
from streamgate.reference.model import Reference
from streamgate.reference.overlaps import overlaps
from streamgate.reference.scale import common_scale
from streamgate.respiration.breaths import summarise

REACH = 15.0  # mm across the slices over which motion changes little
MM_ERROR = 0.02  # by which a slice's motion differs from that of the slices within reach


def usable(reference: Reference, name: str) -> bool:
    """An inverted slice would put inhale among exhale, so one in doubt is left out."""
    return name in reference.views and reference.views[name].decided


def levelled(reference: Reference, slices: Sequence[str], gap: float) -> Reference:
    """The reference with these slices, `gap` mm apart, rescaled. It serves to sort, not to gate."""
    places = {name: i * gap for i, name in enumerate(slices) if usable(reference, name)}
    views = [reference.views[name] for name in places]
    if reference.method != "anchored" or len(views) < 3 or not all(v.millimetres for v in views):
        return reference
    steady = [view.steady_part() for view in views]
    amplitudes = [view.amplitude for view in steady]
    breaths = [summarise(amplitude) for amplitude in amplitudes]
    levels = [(a - b.exhale) / b.depth for a, b in zip(amplitudes, breaths, strict=True)]
    pairs = overlaps([view.clip for view in steady], amplitudes)
    coincidences = list(embedding.coincidences(embedding.Problem([], [], steady, pairs), levels))
    depths = np.array([b.depth for b in breaths])
    units = np.log([view.millimetres or 1 for view in views])
    apart = np.subtract.outer(*2 * [list(places.values())])
    weights = np.exp(-0.5 * (apart / REACH) ** 2)
    own = np.exp(units - weights @ units / weights.sum(axis=1)) * depths
    motion = [(mm, MM_ERROR * max(1, gap / 5)) for mm in own]
    sizes, offsets = common_scale(breaths, motion, coincidences, np.zeros(len(views), bool))
    # A typical breath still runs from 0 to 1.
    sizes, offsets = sizes / sizes.mean(), (offsets - offsets.mean()) / sizes.mean()
    rescaled = {
        name: replace(
            view, coordinates=(view.coordinates - [b.exhale, 0]) * size / b.depth + [at, 0]
        )
        for name, view, b, size, at in zip(places, views, breaths, sizes, offsets, strict=True)
    }
    return replace(reference, views={**reference.views, **rescaled})
