"""What is drawn over a view's picture, in mm from its top left corner."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from streamgate.data import Found


class Mark(NamedTuple):
    name: str
    planned: list[float]  # (down, right)
    found: list[float] | None
    margin: list[float]  # none, the radius of a circle, or half the sides of a box


class Overlay(NamedTuple):
    size: list[float]  # (height, width)
    marks: list[Mark]
    inhale: float | None  # degrees clockwise from the right, while that is only a guess


def margin_of(target: str, status: dict[str, Any]) -> list[float]:
    """mm; none where the gate does not go by this target."""
    rule = status["rule"]
    names = [target, ""] if len(status["targets"]) == 1 else [target]  # an only one needs no name
    gates = rule["rule"] == "target" and rule["target"] in names
    return np.ravel(rule["margin"]).tolist() if gates else []


def overlay(
    view: str,
    description: dict[str, Any],
    status: dict[str, Any],
    found: Mapping[str, Found],
    undecided: bool,
) -> Overlay:
    learned = description["views"][view]
    spacing = np.array(learned["spacing"] or (1, 1))[-2:]

    def place(pixel: Any) -> list[float]:
        return (np.add(pixel[-2:], 0.5) * spacing).tolist()

    marks = [
        Mark(
            name,
            place(target["planned"]),
            place(found[name].point) if name in found else None,
            margin_of(name, status)[-2:],
        )
        for name, target in description["targets"].items()
        if target["view"] == view
    ]
    down, right = learned["direction"][-2:]
    inhale = math.degrees(math.atan2(down, right)) if undecided else None
    return Overlay((learned["shape"][-2:] * spacing).tolist(), marks, inhale)
