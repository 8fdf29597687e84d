"""One breath of the best view, beside the nearest frames of the scan's other views."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamgate.data import Status
from streamgate.monitor.report.film import Film, Shot
from streamgate.reference.matches import GOOD
from streamgate.reference.model import Reference

STATES = {  # amplitude, and the sign of the second coordinate, which is positive while inhaling
    "End-exhale": (0.0, 0),
    "Early inhale": (0.33, 1),
    "Late inhale": (0.67, 1),
    "End-inhale": (1.0, 0),
    "Early exhale": (0.67, -1),
    "Late exhale": (0.33, -1),
}


class Cell(NamedTuple):
    picture: int
    remark: str
    good: bool


def gallery(film: Film, reference: Reference, views: Iterable[str]) -> dict[str, list[Cell]]:
    """A row for each of `views` that has placed frames."""
    shots = {view: own for view in views if (own := _best_shots(film.reels[view].shots))}
    if not shots:
        return {}
    places = {view: np.array([shot.coordinate for shot in own]) for view, own in shots.items()}
    guide = max(shots, key=lambda view: reference.views[view].quality)
    amplitude, lead = places[guide].T
    wanted = places[guide][
        [np.argmin(abs(amplitude - level) + (lead * way < 0)) for level, way in STATES.values()]
    ]
    rows = {}
    for view, own in shots.items():
        distances = np.linalg.norm(places[view] - wanted[:, None], axis=2)
        rows[view] = [_cell(own[row.argmin()], row.min(), view == guide) for row in distances]
    return rows


def _best_shots(shots: list[Shot]) -> list[Shot]:
    placed = [shot for shot in shots if shot.coordinate]
    return [shot for shot in placed if shot.status == Status.OK] or placed


def _cell(shot: Shot, distance: float, guides: bool) -> Cell:
    if shot.status != Status.OK:
        return Cell(shot.picture, f"not trusted: {shot.status}", False)
    if guides:
        return Cell(shot.picture, f"amplitude {shot.amplitude:z.2f}", True)
    good = distance <= GOOD
    return Cell(shot.picture, f"{'distance' if good else 'poor match,'} {distance:.2f}", good)
