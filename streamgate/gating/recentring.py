"""Take the present end-exhale as the zero, and each target's place there as its planned one."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamgate.gating.targets.tracker import TargetTracker
from streamgate.gating.view_state import ViewState
from streamgate.reference.model import Reference


class Recentring(NamedTuple):
    """How far a recentre has moved things."""

    amplitude: float  # the old amplitude that is now 0
    millimetres: float | None  # the same in mm, where a view has spacing
    targets: dict[str, float]  # mm by which each planned place has moved
    untied: list[str]  # views that had lost the old zero, so that for them it is not known

    def __str__(self) -> str:
        mm = "" if self.millimetres is None else f" ({self.millimetres:+.1f} mm)"
        parts = [f"The zero has moved by {self.amplitude:+.2f} breaths{mm}"]
        parts += [
            f"the planned place of {name} by {far:.1f} mm" for name, far in self.targets.items()
        ]
        unknown = f"; in {', '.join(self.untied)} by an unknown amount" * bool(self.untied)
        return ", ".join(parts) + unknown


def recentred(
    reference: Reference,
    exhale: float,
    states: Mapping[str, ViewState],
    trackers: Mapping[str, TargetTracker],
) -> tuple[Reference, Recentring]:
    """`exhale` is its amplitude in the views that share the old zero. The others have their own."""
    untied = [name for name, view in reference.views.items() if view.untied]
    zeros = dict.fromkeys(reference.views, exhale) | {n: states[n].tracker.exhale for n in untied}
    views = {n: replace(v.mapped(1, -zeros[n]), untied="") for n, v in reference.views.items()}
    targets, moves = {}, {}
    for name, tracker in trackers.items():
        old, new = tracker.target, tracker.recentred(exhale)
        targets[name] = new
        moves[name] = math.hypot(*(new.planned - old.planned) * old.spacing)
    units = [view.millimetres for view in reference.views.values() if view.millimetres]
    moved = Recentring(exhale, exhale * float(np.mean(units)) if units else None, moves, untied)
    return replace(reference, views=views, targets=targets), moved
