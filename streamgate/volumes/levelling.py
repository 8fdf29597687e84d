"""Sharpen the views' common scale with what only a volume knows: who their neighbours are.

Two views may move very differently in mm, so `fit` leans little on that. But neighbouring slices
move almost alike, so where one of them moves less, the person breathed less while it was taken.
And views that overlap show the same tissue, which is in one place in one state.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamgate.reference.fit import embedding
from streamgate.reference.fit.overlaps import overlaps
from streamgate.reference.fit.scale import Coincidence, common_scale
from streamgate.reference.model import Reference
from streamgate.reference.view import View
from streamgate.respiration.breaths import Breaths, summarise
from streamgate.volumes.meetings import Meeting

REACH = 60.0  # mm across the slices over which motion changes little
MM_ERROR = 0.007  # by which a slice's motion differs from that of the slices within reach
USUAL_GAP = 5.0  # mm between slices, beyond which that error grows as a random walk does
VARIATIONS = 3.0  # times the spread between breaths, by which a slice's breaths may be unusual
MEETING_ERROR = 0.02  # in breaths, of the amplitudes at which two images are most alike


class Level(NamedTuple):
    """From a view's own coordinates to those that the views have in common, and back."""

    scale: float = 1.0
    offset: float = 0.0

    def common(self, states: np.ndarray) -> np.ndarray:
        return states * self.scale + (self.offset, 0)

    def own(self, state: np.ndarray) -> np.ndarray:
        return (state - (self.offset, 0)) / self.scale


def levels(
    reference: Reference,
    places: Mapping[str, float],
    sound: Mapping[str, np.ndarray],
    meetings: Sequence[Meeting] = (),
) -> dict[str, Level]:
    """Of slices at these mm along their normal, of views that meet, and of those tied by time.

    A view that has none keeps its scale. `sound` marks frames, for the views that were screened.
    """
    decided = {name: view for name, view in reference.views.items() if view.decided}
    slices = [name for name in places if name in decided and decided[name].millimetres]
    meetings = [m for m in meetings if m.a in decided and m.b in decided]
    members = slices if len(slices) > 2 else sorted({v for m in meetings for v in (m.a, m.b)})
    if reference.method != "anchored" or not members:
        return {}
    count, names = len(members), [*members, *(name for name in decided if name not in members)]
    breaths, ties = _breaths_and_ties([_mended(decided[name], sound.get(name)) for name in names])
    exhales, depths = np.array([(b.exhale, b.depth) for b in breaths]).T
    for meeting in meetings:
        a, b = names.index(meeting.a), names.index(meeting.b)
        x, y = (np.array([meeting.x, meeting.y]) - exhales[[a, b]]) / depths[[a, b]]
        ties.append(Coincidence(a, x, b, y, MEETING_ERROR))

    motion: list[tuple[float, float] | None] = [None] * len(names)
    if members is slices:
        at, units = np.array([(places[n], np.log(decided[n].millimetres or 1)) for n in slices]).T
        motion[:count] = _motion(at, units, breaths[:count])
    sizes, offsets = common_scale(breaths, motion, ties, np.zeros(len(names), bool))

    # On the whole, they stay on the reference's scale.
    stretch = depths[:count].mean() / sizes[:count].mean()
    scales = sizes * stretch / depths
    offsets = (offsets - offsets[:count].mean()) * stretch + exhales[:count].mean()
    tied = {*range(count), *(max(t.a, t.b) for t in ties if min(t.a, t.b) < count)}
    return {names[i]: Level(scales[i], offsets[i] - exhales[i] * scales[i]) for i in tied}


def _mended(view: View, sound: np.ndarray | None) -> View:
    """From its first sound frame to its last, with the faulty ones' coordinates interpolated."""
    frames, times = np.flatnonzero(view.usable if sound is None else sound), view.clip.times
    coordinates = [np.interp(times, times[frames], each) for each in view.coordinates[frames].T]
    steady = frames[0], frames[-1] + 1
    return replace(view, coordinates=np.transpose(coordinates), steady=steady).steady_part()


def _motion(
    places: np.ndarray, units: np.ndarray, breaths: Sequence[Breaths]
) -> list[tuple[float, float]]:
    """Each slice's typical breath beside its neighbours', and the error of that.

    `units` are the logs of their mm per unit of amplitude.
    """
    near = np.exp(-0.5 * (np.subtract.outer(places, places) / REACH) ** 2)
    error = MM_ERROR * max(1, np.ptp(places) / (len(places) - 1) / USUAL_GAP) ** 0.5
    variation = np.sqrt(np.mean([b.depth_spread**2 for b in breaths]))
    # What the breaths cannot account for is the slice's own anatomy, as at the spine.
    unlike = (abs(units - np.median(units)) - VARIATIONS * variation).clip(0)
    weights = near / (error + unlike) ** 2
    own = np.exp(units - weights @ units / weights.sum(axis=1)) * [b.depth for b in breaths]
    return list(zip(own, error + unlike, strict=True))


def _breaths_and_ties(views: Sequence[View]) -> tuple[list[Breaths], list[Coincidence]]:
    amplitudes = [view.amplitude for view in views]
    breaths = [summarise(amplitude) for amplitude in amplitudes]
    depths = [(a - b.exhale) / b.depth for a, b in zip(amplitudes, breaths, strict=True)]
    pairs = [p for p in overlaps([view.clip for view in views], amplitudes) if p.correlation > 0]
    return breaths, list(embedding.coincidences(embedding.Problem([], [], views, pairs), depths))
