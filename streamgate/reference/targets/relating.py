"""Relate a target to each view of a reference, also once the views have changed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamgate.data import InputError
from streamgate.imaging import template
from streamgate.imaging.patch import WEIGHT
from streamgate.reference.targets import surrogate
from streamgate.reference.targets.marked import MarkedTarget, Noise
from streamgate.reference.targets.registering import Followed, Neighbourhood
from streamgate.reference.targets.surrogate import Path, Surrogate
from streamgate.reference.view import View

EXHALED = 0.25  # share of the frames, the lowest, that are at end-exhale
POOR = 5  # percentile of the matches' correlations
LEAST_CORRELATION = 0.6  # of the median match; noise reaches 0.5 with a template made from it
LEAST_EVENNESS = 0.04  # below which a patch holds only a straight edge
SLIP = 0.006  # share of its travel by which stretching misleads a match whose detail is half even
STILL_SLIP = 0.04  # the share that what is left of a still layer adds
MOST_ERROR = 5.0  # mm by which breathing leaves a target's place open, 95 times in 100
BREATHED = 0.75  # least share of a path's variance that breathing explains; noise reaches 0.7
MARKED_SHARE = 0.6  # of the usual correlation, which the marked frame must reach


def check_followed(followed: Followed, marked: float, spacing: np.ndarray) -> None:
    """`marked` is the correlation in the frame in which it was marked."""
    usual = np.median(followed.correlations)
    remedy = "mark a vessel or an outline that moves with it, or widen the radius"
    if not usual >= LEAST_CORRELATION:
        raise InputError(f"the tissue there has no features that stay in view; {remedy}")
    if not template.evenness(followed.patch, followed.samples, spacing) >= LEAST_EVENNESS:
        raise InputError(f"the tissue there has no features but a straight edge; {remedy}")
    if not marked >= MARKED_SHARE * usual:
        raise InputError("its frame does not show that tissue as the others do; choose another")


def check_breathes(home: View, path: Path, own: Surrogate, spacing: np.ndarray) -> None:
    """A match also holds on to noise, or to what stands still, and the gate would never close."""
    missed = path.places - own.at(home.coordinates[path.frames])
    left, whole = ((places * spacing).var(0).sum() for places in (missed, path.places))
    if not left < (1 - BREATHED) * whole:
        raise InputError(
            "what is there does not move with the breath: it has no features but noise, or it "
            "stands still; mark a vessel or an outline that moves with the target"
        )


def planned_place(home: View, path: Path, own: Surrogate) -> np.ndarray:
    """Its place at end-exhale when the zero was set, which may be before these frames."""
    amplitude, shift = home.amplitude[path.frames], np.array(home.shifted)
    rest = path.places[amplitude <= np.quantile(amplitude, EXHALED)].mean(0)
    settled = home.settled - home.depth_of(shift)  # the amplitude holds a part of the shift
    then, now = own.at(np.array([[home.exhale - settled, 0], [home.exhale, 0]]))
    return rest + (then - now) - shift


def own_surrogate(home: View, followed: Followed, spacing: np.ndarray) -> tuple[Surrogate, Noise]:
    own, missed = surrogate.of_home(home, followed.path, spacing)
    if not own.error <= MOST_ERROR:
        raise InputError(
            f"its place scatters by {own.error:.0f} mm at one depth of breath: the tissue there "
            "has no features to hold on to, or does not move with the breath"
        )
    image = followed.scatter
    sizes, axes = np.linalg.eigh(missed.T @ missed / len(missed) - image)
    correlations = np.percentile(followed.correlations, [POOR, 50])
    reach = np.linalg.norm(np.ptp(followed.path.places, axis=0) * spacing)
    evenness = max(template.evenness(followed.patch, followed.samples, spacing), LEAST_EVENNESS)
    slip = np.array([reach * (SLIP * (1 / evenness - 1) + STILL_SLIP * bool(followed.still))])
    return own, Noise(image, axes * sizes.clip(0) @ axes.T, correlations, slip)


def related(target: MarkedTarget, views: Mapping[str, View]) -> MarkedTarget:
    """With a surrogate for each of the views, and no other. Those that it has stay."""
    own, levels = target.surrogates[target.view], surrogate.level_errors(views, target.view)
    found = {
        name: target.surrogates.get(name)
        or _fresh(target, view, views)
        or surrogate.by_embedding(view, own, target.spacing, levels[name])
        for name, view in views.items()
    }
    return replace(target, surrogates={target.view: own, **found})


def _fresh(target: MarkedTarget, view: View, views: Mapping[str, View]) -> Surrogate | None:
    if target.stale:  # its path belongs to frames that are gone
        return None
    own = target.surrogates[target.view]
    return surrogate.by_time(view, views[target.view], target.path, own, target.spacing)


def _found_again(target: MarkedTarget, home: View, shift: np.ndarray) -> MarkedTarget:
    """In its view's new frames, in which the whole patient has moved by `shift` pixels."""
    own, inside = target.surrogates[target.view], target.patch.model[WEIGHT] > 0
    usual = own.at(np.median(home.coordinates, 0)[None])[0]
    around = Neighbourhood(home, target.patch.layout, usual, target.spacing)
    around.still = target.still
    # The amplitude holds the part of the shift that runs along the breathing.
    expected = own.at(around.coordinates - [home.depth_of(shift), 0]) + np.r_[0, shift][-3:]
    followed = around.follow(target.patch, inside, expected - target.anchor)
    path = followed.path._replace(places=followed.path.places + target.anchor)
    if not np.median(followed.correlations) >= target.least_correlation:
        raise InputError("it was not found again in the new training frames")
    new, noise = own_surrogate(home, followed._replace(path=path), target.spacing)
    moved = np.median(path.places - expected, 0) + np.r_[0, shift][-3:]
    surrogates = {name: old.moved(moved) for name, old in target.surrogates.items()}
    surrogates[target.view] = new
    return replace(target, patch=followed.patch, noise=noise, path=path, surrogates=surrogates)


def carried_over(
    target: MarkedTarget, views: Mapping[str, View], shifts: Mapping[str, np.ndarray | None]
) -> MarkedTarget:
    """`shifts` has each view that was learned anew: its tie's shift, or None without a tie."""
    if not target.stale and (target.view in shifts or target.view not in views):
        try:
            if (shift := shifts.get(target.view)) is None:
                raise InputError("its view was learned anew, and could not be tied to the old one")
            target = _found_again(target, views[target.view], shift)
        except InputError as error:
            target = replace(target, stale=str(error))
    surrogates = dict(target.surrogates)
    for name, shift in shifts.items():
        if name == target.view and not target.stale:
            continue
        old = surrogates.get(name)
        if name != target.view:
            surrogates.pop(name, None)
        if old and (name == target.view or (shift is not None and not shift.any())):
            surrogates[name] = _fresh(target, views[name], views) or old.plain(views[name])
        elif shift is not None and shift.any() and target.view not in shifts:
            target = replace(target, stale="the patient has moved, and its view has not seen that")
    return related(replace(target, surrogates=surrogates), views)


def turned(target: MarkedTarget, views: Mapping[str, View], names: set[str]) -> MarkedTarget:
    """Once inhale and exhale have been exchanged in these views."""
    kept = {name: own for name, own in target.surrogates.items() if name not in names}
    if target.view in names:
        if target.stale:
            return target
        home = views[target.view]
        kept = {target.view: surrogate.of_home(home, target.path, target.spacing)[0]}
        target = replace(target, planned=planned_place(home, target.path, kept[target.view]))
    return related(replace(target, surrogates=kept), views)
