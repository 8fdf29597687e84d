"""The commands and retrains of a recorded run, and when they happened."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from streamgate.gating.rules import rule_from_table


class Event(NamedTuple):
    name: str
    detail: str
    after: int  # results
    times: Mapping[str, float]  # of each view's frame before it, the newest last


def in_words(message: Mapping[str, Any], retrained: set[str]) -> tuple[str, str] | None:
    """(name, detail) of a recording's event that changes what its results mean.

    `retrained` are the views of the last fit that the reference had already.
    """
    match message:
        case {"kind": "recentre", "detail": detail}:
            return "Recentred", detail
        case {"kind": "retrain", "views": views}:
            return "Retrain asked", ", ".join(views) or "all views"
        case {"kind": "fitted", "failures": failures} if retrained & failures.keys():
            whys = (f"{view}: {why}" for view, (_, why) in failures.items() if view in retrained)
            return "Retrain failed", "; ".join(whys)
        case {"kind": "fitted"} if retrained:
            return "Retrained", ", ".join(sorted(retrained))
        case {"kind": "rule", "rule": rule}:
            return "New rule", str(rule_from_table(rule))
        case {"kind": "confirm" | "flip" as kind, "view": view}:
            return f"Polarity {'confirmed' if kind == 'confirm' else 'flipped'}", view
        case {"kind": "mark" | "unmark" as kind, "name": name}:
            return f"Target {kind}ed", name
    return None
