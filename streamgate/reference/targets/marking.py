"""Mark targets in a reference."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from streamgate.data import InputError, Target, check_view_name, limits
from streamgate.imaging import template
from streamgate.reference.model import Reference, check_reference
from streamgate.reference.targets import relating
from streamgate.reference.targets.marked import MarkedTarget
from streamgate.reference.targets.registering import Neighbourhood
from streamgate.reference.view import View

RIM = 4.0  # mm around a target, as its outline is what shows where it is
LEAST_RADIUS = 3  # pixels; fewer hold nothing to match


def mark(reference: Reference, targets: Mapping[str, Target | None]) -> Reference:
    """A reference with these targets, by name, beside those that it has. None removes one."""
    if not (isinstance(targets, Mapping) and all(map(_is_target, targets.values()))):
        raise InputError('give targets by name, as in {"tumour": Target("liver", (84, 61.5))}')
    if len({*check_reference(reference).targets, *targets}) > limits.MAX_TARGETS:
        raise InputError(f"a reference holds at most {limits.MAX_TARGETS} targets")
    marked = dict(reference.targets)
    for name, target in targets.items():
        try:
            check_view_name(name)
            if target:
                marked[name] = _mark(reference, target)
            elif marked.pop(name, None) is None:
                raise InputError(f"it is not marked; the targets are {list(marked)}")
        except InputError as error:
            cause = str(error).replace("a view name", "a name")
            raise InputError(f"target {name!r:.60}: {cause}") from None
    return replace(reference, targets=marked) if targets else reference


def _is_target(value: object) -> bool:
    return isinstance(value, Target | None)


def _home(reference: Reference, target: Target) -> View:
    if (view := reference.views.get(target.view)) is None:
        raise InputError(f"there is no view {target.view!r}; the views are {list(reference.views)}")
    shape = tuple(view.clip.frames.shape[1:])
    if view.clip.spacing is None:
        raise InputError(
            f"view {target.view!r} has no spacing, so mm are not known; give `spacing` or --spacing"
        )
    if target.point is None:
        if target.mask.shape != shape:
            raise InputError(f"its mask is {target.mask.shape}, and the frames are {shape}")
    elif len(target.point) != len(shape):
        raise InputError(f"its point needs one number for each axis of {shape}")
    elif not all(-0.5 <= at <= side - 0.5 for at, side in zip(target.point, shape, strict=True)):
        raise InputError(f"its point {target.point} lies outside the image of {shape}")
    return view


def _frame(view: View, frame: int | str) -> int:
    start, stop = view.steady
    if isinstance(frame, str):
        coordinates = view.coordinates[view.landmarks]
        rest = coordinates[coordinates[:, 0] <= np.quantile(coordinates[:, 0], relating.EXHALED)]
        return int(view.landmarks[np.linalg.norm(coordinates - rest.mean(0), axis=1).argmin()])
    if not start <= frame < stop:
        raise InputError(f"its frame is {frame}, and those learned are {start} to {stop - 1}")
    return frame


def _three(values: object, first: float) -> np.ndarray:
    return np.r_[first, np.asarray(values, float)][-3:]


def _ball(
    radius: float, place: np.ndarray, spacing: np.ndarray, sides: Sequence[int]
) -> np.ndarray:
    z, y, x = np.ix_(
        *((np.arange(n) - at) * mm for n, at, mm in zip(sides, place, spacing, strict=True))
    )
    return z**2 + y**2 <= radius**2 - x**2


def _tissue(
    target: Target, place: np.ndarray, spacing: np.ndarray, sides: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The layout of its patch, and which cells of that are the tissue that moves with it."""
    radius = max(target.radius + RIM, LEAST_RADIUS * spacing[1:].max())
    mask = np.zeros(sides, bool) if target.mask is None else target.mask.reshape(sides)
    extent = abs(np.argwhere(mask) - place).max(0, initial=0) * spacing
    if extent.max() > limits.MAX_RADIUS:
        raise InputError(
            f"its mask reaches {extent.max():.0f} mm from its middle, over the limit of "
            f"{limits.MAX_RADIUS:g}; a mask is nonzero only in the target"
        )
    layout = template.make_layout(np.maximum(extent + RIM, radius), spacing, flat=sides[0] == 1)
    cells = template.cell_offsets(layout).T
    inside = np.linalg.norm(cells * spacing, axis=1) <= radius
    if target.mask is not None:
        near = ndimage.maximum_filter(mask, (2 * np.round(RIM / spacing) + 1).astype(int))
        inside |= ndimage.map_coordinates(near, (cells + place).T, order=0)
    in_image = (cells + place >= -0.5) & (cells + place <= np.subtract(sides, 0.5))
    return layout, inside & in_image.all(1)


def _beyond_amplitude(reference: Reference, view: str, place: np.ndarray) -> np.ndarray:
    """What the nearest target knows of the planned places, and the amplitude does not.

    So tissue that is marked again keeps the planned place that it had.
    """
    known = [
        other for other in reference.targets.values() if other.view == view and not other.stale
    ]
    if not known:
        return np.zeros(3)
    near = min(
        known, key=lambda other: math.hypot(*(other.path.places.mean(0) - place) * other.spacing)
    )
    own = near.surrogates[view]
    return near.planned - relating.planned_place(reference.views[view], near.path, own)


def _mark(reference: Reference, target: Target) -> MarkedTarget:
    frame = _frame(view := _home(reference, target), target.frame)
    shape, spacing = view.clip.frames.shape[1:], _three(view.clip.spacing, 1)
    place = _three(target.point or np.mean(np.nonzero(target.mask), 1), 0)
    sides = (1, *shape)[-3:]
    layout, inside = _tissue(target, place, spacing, sides)
    mask = _ball(target.radius, place, spacing, sides) if target.point else target.mask
    around = Neighbourhood(view, layout, place, spacing)
    followed = around.follow_from(inside, place, frame)
    found = around.in_frame(followed, frame)
    relating.check_followed(followed, found.correlations[0], spacing)
    anchor = place - found.places[0]
    path = followed.path._replace(places=followed.path.places + anchor)
    own, noise = relating.own_surrogate(view, followed._replace(path=path), spacing)
    relating.check_breathes(view, path, own, spacing)
    marked = MarkedTarget(
        view=target.view,
        spacing=spacing,
        mask=mask.reshape(shape),
        marked=place,
        planned=relating.planned_place(view, path, own)
        + _beyond_amplitude(reference, target.view, place),
        patch=followed.patch,
        still=followed.still,
        anchor=anchor,
        noise=noise,
        path=path,
        surrogates={target.view: own},
    )
    return relating.related(marked, reference.views)
