"""Find each target of the reference in a frame of any view."""

from typing import Any

import numpy as np

from streamgate.data import Fault, Found, InputError, Status
from streamgate.gating import target_filter as kernels
from streamgate.gating.target_filter import BIAS, DRIFT, ERROR, OFFSET, POINT, POSITION, PREDICTED
from streamgate.gating.tracker import Breath
from streamgate.gating.view_state import Placement
from streamgate.imaging import patch
from streamgate.imaging.cells import as_volume
from streamgate.reference.model import Reference
from streamgate.reference.targets.marked import MarkedTarget

# The amplitude of such a frame does not say where the tissue is now, and nor do its pixels.
_SHOWS_NOTHING = Status.BLANK, Status.NOISE, Status.FROZEN, Status.UNFAMILIAR


class TargetTracker:
    def __init__(self, name: str, reference: Reference, exhale: float) -> None:
        """`exhale` is the amplitude at which the patient rests."""
        kernels.prepare()
        self._name, self.target = name, (target := reference.targets[name])
        home, own = reference.views.get(target.view), target.surrogates[target.view]
        affine = home.clip.affine if home and not target.stale else None
        self._has_position, self._first_axis = affine is not None, 3 - target.mask.ndim
        self._views = {}
        for view, learned in reference.views.items():
            weights = target.surrogates[view].weights if view in target.surrogates else np.empty(0)
            if weights.shape != (3, len(learned.embedded.basis.mean) + 1):
                raise InputError(f"target {name!r} does not belong to these views")
            self._views[view] = kernels.make_model(target, view, affine), weights

        self.state = np.zeros((2, 3))
        at_zero, at_rest = own.at(np.array([[0, 0], [exhale, 0]], float))
        self.state[kernels.RESTED] = target.planned + at_rest - at_zero
        self._box = np.empty(patch.box_shape(target.patch.layout), np.float32)
        self._middle, self._out = np.zeros(3), np.zeros(kernels.OUTPUTS)
        self._model = self._views[next(iter(reference.views))][0]
        self._model["expected"] = self.state[kernels.RESTED]
        self._lost = Fault(
            Status.TARGET_LOST,
            f"target {name!r} must be marked again: {target.stale}"
            if target.stale
            else f"target {name!r} is not where it should be: it has left the plane, or is hidden",
        )
        self.fault: Fault | None = None

    def follow(
        self, view: str, placement: Placement, breath: Breath, step: float, trusted: bool
    ) -> Found:
        """`step` is the seconds since the view's last frame. Only a `trusted` one counts."""
        (model, weights), state, target = self._views[view], self.state, self.target
        kernels.expect(model, state, weights, placement.image, self._middle, *placement.coordinate)
        fault, seen = placement.fault, False
        lost, step = bool(target.stale), step if trusted else 0.0
        if view == target.view and not (lost or (fault and fault.status in _SHOWS_NOTHING)):
            layout, template = target.patch
            patch.fill(as_volume(placement.pixels), layout, target.still, self._middle, self._box)
            seen = kernels.observe(model, state, layout, template, self._box, self._middle, step)
            lost = not seen
        known = seen or not (lost or fault)
        rest = step if known and breath.amplitude < breath.exhale + kernels.RESTING else 0.0
        kernels.report(model, state, self._out, breath.predicted - breath.amplitude, rest, known)
        self._model, self.fault = model, self._lost if lost else None
        return self._found(seen)

    def last_known(self) -> Found:
        """For a frame that cannot be placed."""
        kernels.report(self._model, self.state, self._out, 0.0, 0.0, False)
        return self._found(False)

    def _found(self, seen: bool) -> Found:
        values: Any = tuple(self._out.tolist())
        first = self._first_axis
        return Found(
            values[POINT + first : POINT + 3],
            values[OFFSET + first : OFFSET + 3],
            values[PREDICTED + first : PREDICTED + 3],
            values[DRIFT + first : DRIFT + 3],
            values[POSITION : POSITION + 3] if self._has_position else None,
            values[ERROR],
            seen,
        )

    @property
    def slope(self) -> np.ndarray:
        """mm that it moves for a breath, along its view's axes, at the last frame."""
        return self._out[kernels.SLOPE + self._first_axis : kernels.SLOPE + 3]

    def take_over(self, old: "TargetTracker") -> None:
        """Go on from the tracker of the same target under the reference before."""
        then, now = old.target, self.target
        if np.array_equal(then.marked, now.marked) and then.view == now.view:
            self.state[kernels.RESTED] = old.state[kernels.RESTED]
            # A surrogate that was learned again or recentred has taken the bias in.
            if np.array_equal(then.surrogates[now.view].terms, now.surrogates[now.view].terms):
                self.state[BIAS] = old.state[BIAS]

    def recentred(self, zero: float) -> MarkedTarget:
        return self.target.recentred(zero, self.state[kernels.RESTED].copy(), self.state[BIAS])


class Targets:
    def __init__(self) -> None:
        self.trackers: dict[str, TargetTracker] = {}

    def swap(self, reference: Reference, exhale: float) -> None:
        old = self.trackers
        self.trackers = {name: TargetTracker(name, reference, exhale) for name in reference.targets}
        for name in old.keys() & self.trackers.keys():
            self.trackers[name].take_over(old[name])

    def follow(
        self, view: str, placement: Placement, breath: Breath, step: float, trusted: bool
    ) -> tuple[dict[str, Found], Fault | None]:
        """(each target, the first that is lost)."""
        found, lost = {}, None
        for name, tracker in self.trackers.items():
            found[name] = tracker.follow(view, placement, breath, step, trusted)
            lost = lost or tracker.fault
        return found, lost

    def last_known(self) -> dict[str, Found]:
        return {name: tracker.last_known() for name, tracker in self.trackers.items()}
