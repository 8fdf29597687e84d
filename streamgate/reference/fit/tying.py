"""Keep the zero and the scale when a view is learned again."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamgate.data.placing import how_misplaced
from streamgate.imaging.cells import bin_all
from streamgate.reference.fit.overlaps import Overlap, spread
from streamgate.reference.fit.view_model import ViewModel
from streamgate.reference.locator import Locator
from streamgate.reference.rereading import motion_grid, reread, spread_out
from streamgate.reference.view import View


class Tie(NamedTuple):
    """Some `frames` of a model, and their `amplitude` on the old scale."""

    frames: np.ndarray
    amplitude: np.ndarray
    shift: np.ndarray  # pixels by which the whole patient has moved
    old: View

    def carry(self, new: View) -> View:
        """The new view, with what it takes over from the old one."""
        return replace(
            new,
            millimetres=self.old.millimetres or new.millimetres,
            settled=self.old.settled + new.exhale - self.old.exhale,
            shifted=tuple((self.old.shifted + np.r_[0, self.shift][-3:]).tolist()),
        )


def _same_geometry(model: ViewModel, old: View) -> bool:
    then, now = old.clip, model.clip
    return then.frames.shape[1:] == now.frames.shape[1:] and not how_misplaced(then, now)


def _tie(model: ViewModel, sign: float, old: View) -> Tie | str:
    """How the model, turned by `sign`, reads on the scale of `old`, or why it cannot be told."""
    if old.untied or not _same_geometry(model, old):
        return old.untied or "its size, spacing or place has changed"
    landmarks = model.selection.landmarks
    some = landmarks[spread_out(len(landmarks))]
    frames = [np.asarray(model.clip.frames[i]) for i in some.tolist()]
    locator, in_room = Locator(old.embedded), old.clip.affine is not None
    guess = np.array([locator.locate(frame, 0.0)[0] for frame in frames])
    fine, depth = bin_all(frames, motion_grid(old)), sign * model.depth.values[some]
    if not np.isfinite(fine).all():
        return "it holds NaN or infinity where the old view looked"
    reading = reread(old, fine, guess, depth, shifting=in_room)
    if reading.doubt or (reading.moved and not in_room):
        return reading.doubt or "the probe or the patient has moved"
    return Tie(some, reading.amplitude + old.depth_of(reading.shift), reading.shift, old)


def _tie_by_place(model: ViewModel, sign: float, before: Iterable[View]) -> Tie | None:
    """A view under a new name may be an old one, as another file of the same slice is."""
    placed = (
        old for old in before if old.clip.affine is not None and model.clip.affine is not None
    )
    tried = (_tie(model, sign, old) for old in placed if _same_geometry(model, old))
    return next((found for found in tried if isinstance(found, Tie)), None)


def ties(
    models: Mapping[str, ViewModel], signs: Sequence[float], before: Mapping[str, View], alone: bool
) -> list[Tie | str | None]:
    """For each model its tie, or why it has none, or None where there is no zero to keep.

    `alone` says that no view of the old reference stays beside the models.
    """
    zeroed = {name: view for name, view in before.items() if view.decided}
    found: list[Tie | str | None] = [
        _tie(model, sign, zeroed[name])
        if name in zeroed
        else _tie_by_place(model, sign, zeroed.values())
        for (name, model), sign in zip(models.items(), signs, strict=False)
    ]
    if zeroed and alone and not any(isinstance(each, Tie) for each in found):
        return [why or "the previous reference has no view of this name" for why in found]
    return found


def on_old_scale(
    carried: Sequence[np.ndarray], ties: Sequence[Tie | str | None]
) -> list[np.ndarray]:
    """Each model's coordinates. One without a tie of its own was embedded beside those with one."""
    lines = {
        i: np.polyfit(carried[i][found.frames, 0], found.amplitude, 1)
        for i, found in enumerate(ties)
        if isinstance(found, Tie)
    }
    usual = np.mean(list(lines.values()), 0) if lines else np.array([1, 0])
    scales = (lines.get(i, usual) for i in range(len(carried)))
    return [own * scale + [zero, 0] for own, (scale, zero) in zip(carried, scales, strict=True)]


def lost_zeros(
    ties: Sequence[Tie | str | None], fixed: Sequence[View], overlaps: Sequence[Overlap]
) -> list[str]:
    """For each model, why it lacks the zero. Views that were taken together pass it on."""
    known = {i: 1.0 for i, found in enumerate(ties) if isinstance(found, Tie)}
    known |= {len(ties) + i: 1.0 for i, view in enumerate(fixed) if not view.untied}
    reached = spread(known, overlaps)
    return [why if isinstance(why, str) and i not in reached else "" for i, why in enumerate(ties)]
