"""Settle a view's polarity on somebody's word, without a new fit."""

from collections.abc import Mapping
from dataclasses import replace

from streamgate.data import InputError
from streamgate.manifold.lle import neighbour_count
from streamgate.reference.calibration import calibrate
from streamgate.reference.fit.overlaps import overlaps, spread
from streamgate.reference.view import Polarity, View
from streamgate.respiration.breaths import summarise


def _flipped(view: View) -> View:
    """The view with its typical end-exhale and end-inhale exchanged.

    What it grew by was chosen by the wrong end of the breath, and is forgotten.
    """
    breaths = summarise(view.steady_part().amplitude)
    view = replace(view, growth=(), exhale=breaths.inhale).mapped(
        -1, breaths.exhale + breaths.inhale
    )
    steady, own = view.steady_part(), len(view.landmarks)
    points, carried = view.embedded.points[:, :own].copy(), view.embedded.carried[:own]
    projection = view.embedded.projection._replace(neighbours=neighbour_count(points))
    embedded = view.embedded._replace(points=points, carried=carried, projection=projection)
    return replace(
        view, embedded=embedded, calibration=calibrate(embedded, steady.landmarks, steady.clip)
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
