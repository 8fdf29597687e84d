"""Find each target of the reference in a frame of any view."""

import struct
from operator import itemgetter

import numpy as np

from streamgate.data import Fault, Found, InputError, Status
from streamgate.gating.targets import fusion
from streamgate.gating.targets.fusion import BIAS, DRIFT, ERROR, OFFSET, POINT, POSITION, PREDICTED
from streamgate.gating.tracker import RESTING, Breath
from streamgate.gating.view_state import Placement
from streamgate.imaging import patch
from streamgate.reference.model import Reference
from streamgate.reference.targets.marked import MarkedTarget

# The amplitude of such a frame does not say where the tissue is now, and nor do its pixels.
_SHOWS_NOTHING = Status.BLANK, Status.NOISE, Status.FROZEN, Status.UNFAMILIAR
_unpack = struct.Struct(f"{fusion.OUTPUTS}d").unpack


class TargetTracker:
    def __init__(self, name: str, reference: Reference, exhale: float) -> None:
        """`exhale` is the amplitude at which the patient rests."""
        fusion.prepare()
        self._name, self.target = name, (target := reference.targets[name])
        home, own = reference.views.get(target.view), target.surrogates[target.view]
        affine = home.clip.affine if home and not target.stale else None
        self._first_axis = 3 - target.mask.ndim
        along_axes = (
            slice(at + self._first_axis, at + 3) for at in (POINT, OFFSET, PREDICTED, DRIFT)
        )
        position = slice(POSITION, POSITION if affine is None else POSITION + 3)
        self._fields = itemgetter(*along_axes, position, ERROR)
        self._home = None if target.stale else target.view
        self._views = {}
        for view, learned in reference.views.items():
            weights = target.surrogates[view].weights if view in target.surrogates else np.empty(0)
            if weights.shape != (3, len(learned.embedded.basis.mean) + 1):
                raise InputError(f"target {name!r} does not belong to these views")
            self._views[view] = fusion.make_model(target, view, affine), weights

        self.state = np.zeros((fusion.STATES, 3))
        self.state[fusion.RESTED_AT, 0] = exhale
        self.state[fusion.RESTED] = own.at(np.array([[exhale, 0.0]]))[0]
        self._box = np.empty(patch.box_shape(target.patch.layout), np.float32)
        self._middle, self._out = np.zeros(3), np.zeros(fusion.OUTPUTS)
        self._bytes = self._out.data
        self._model = self._views[next(iter(reference.views))][0]
        self._model["expected"] = self.state[fusion.RESTED]
        self._lost = Fault(
            Status.TARGET_LOST,
            f"target {name!r} must be marked again: {target.stale}"
            if target.stale
            else f"target {name!r} is not where it should be: it has left the plane, or is hidden",
        )
        self.fault: Fault | None = None

    def follow(self, view: str, placement: Placement, breath: Breath, step: float) -> Found:
        """`step` is the seconds that the frame counts for, which is 0 if it is not trusted."""
        (model, weights), state, target = self._views[view], self.state, self.target
        (amplitude, lead), fault, middle = placement.coordinate, placement.fault, self._middle
        fusion.expect(
            model, state, weights, placement.image, middle, amplitude, lead, breath.exhale
        )
        ahead = breath.predicted - amplitude
        rest = step if amplitude < breath.exhale + RESTING else 0.0
        if view == self._home and not (fault and fault.status in _SHOWS_NOTHING):
            (layout, template), box = target.patch, self._box
            patch.fill(placement.volume, layout, target.still, middle, box)
            seen = fusion.conclude(
                model, state, layout, template, box, middle, self._out, step, ahead, rest
            )
            lost = not seen
        else:
            seen, lost = False, self._home is None
            fusion.report(model, state, self._out, ahead, rest, not (lost or fault))
        self._model, self.fault = model, self._lost if lost else None
        return self._found(seen)

    def last_known(self) -> Found:
        """For a frame that cannot be placed."""
        fusion.report(self._model, self.state, self._out, 0.0, 0.0, False)
        return self._found(False)

    def _found(self, seen: bool) -> Found:
        point, offset, predicted, drift, position, error = self._fields(_unpack(self._bytes))
        return Found(point, offset, predicted, drift, position or None, error, seen)

    @property
    def slope(self) -> np.ndarray:
        """mm that it moves for a breath, along its view's axes, at the last frame."""
        return self._out[fusion.SLOPE + self._first_axis : fusion.SLOPE + 3]

    def take_over(self, old: "TargetTracker", anew: bool) -> None:
        """Go on from the tracker of the same target under the reference before."""
        then, now = old.target, self.target
        if np.array_equal(then.marked, now.marked) and then.view == now.view:
            # A surrogate that was learned again or recentred has taken the bias in.
            if np.array_equal(then.surrogates[now.view].terms, now.surrogates[now.view].terms):
                self.state[BIAS] = old.state[BIAS]
            if anew:
                self.state[fusion.RESTED] += self.state[BIAS]
            else:
                self.state[fusion.RESTED :] = old.state[fusion.RESTED :]

    def recentred(self, zero: float) -> MarkedTarget:
        """The target under a new zero, from which this tracker's state then counts too."""
        target, state = self.target, self.state
        levels = np.array([[state[fusion.RESTED_AT, 0], 0], [zero, 0]])
        then, now = target.surrogates[target.view].at(levels)
        state[fusion.RESTED] += now - then  # a running mean lags an end-exhale that has just moved
        state[fusion.RESTED_AT] = 0
        return target.recentred(zero, state[fusion.RESTED].copy(), state[BIAS])


class Targets:
    def __init__(self) -> None:
        self.trackers: dict[str, TargetTracker] = {}

    def swap(self, reference: Reference, exhale: float, *, anew: bool) -> None:
        """With `anew`, the place at which each target rests follows from `exhale` alone."""
        old = self.trackers
        self.trackers = {name: TargetTracker(name, reference, exhale) for name in reference.targets}
        for name in old.keys() & self.trackers.keys():
            self.trackers[name].take_over(old[name], anew)

    def follow(
        self, view: str, placement: Placement, breath: Breath, step: float
    ) -> tuple[dict[str, Found], Fault | None]:
        """(each target, the first that is lost)."""
        found, lost = {}, None
        for name, tracker in self.trackers.items():
            found[name] = tracker.follow(view, placement, breath, step)
            lost = lost or tracker.fault
        return found, lost

    def last_known(self) -> dict[str, Found]:
        return {name: tracker.last_known() for name, tracker in self.trackers.items()}
