"""Settle a view's polarity on somebody's word, without a new fit."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamgate.data import InputError
from streamgate.reference.calibration import calibrate
from streamgate.reference.overlaps import overlaps, spread
from streamgate.reference.view import Polarity, View
from streamgate.respiration.breaths import summarise


def _flipped(view: View) -> View:
    """The view with its typical end-exhale and end-inhale exchanged."""
    steady = view.steady_part()
    breaths = summarise(steady.amplitude)
    mirror = np.array([breaths.exhale + breaths.inhale, 0])
    embedded = view.embedded._replace(carried=mirror - view.embedded.carried)
    return replace(
        view,
        embedded=embedded,
        calibration=calibrate(embedded, steady.landmarks, steady.clip),
        coordinates=mirror - view.coordinates,
        direction=-view.direction,
    )


def settle(views: Mapping[str, View], name: str, sign: float, by: Polarity) -> dict[str, View]:
    """The views with that one turned by `sign` and decided.

    Views that overlap it in time follow, unless they have evidence of their own.
    """
    if name not in views:
        raise InputError(f"there is no learned view {name!r:.60}; the views are {list(views)}")
    following = Polarity.UNKNOWN, Polarity.OVERLAP
    names = [name, *(n for n, view in views.items() if n != name and view.polarity in following)]
    steady = [views[n].steady_part() for n in names]
    pairs = overlaps([view.clip for view in steady], [view.amplitude for view in steady])
    settled = dict(views)
    for number, turn in ({0: sign} | spread({0: sign}, pairs)).items():
        view, polarity = views[names[number]], Polarity.OVERLAP if number else by
        if turn < 0 or view.polarity != polarity:
            view = _flipped(view) if turn < 0 else view
            settled[names[number]] = replace(view, polarity=polarity, doubt=None)
    return settled
