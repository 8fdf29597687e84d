"""One gate from the frames of all views."""

from msgspec.structs import replace

from streamgate.data import Fault, Status
from streamgate.data.expiry import Decision


class Vote:
    """The newest frame decides, and any other view whose last frame was at fault vetoes it.

    A frame looks only at the views at fault, so the cost does not grow with the number of views.
    """

    def __init__(self) -> None:
        self.decision = Decision()
        self.heard: dict[str, float] = {}  # the time of each view's last trusted frame
        self._vetoes: dict[str, tuple[Decision, dict[str, Decision]]] = {}  # also by voter's clock

    def cast(
        self, view: str, fault: Fault | None, inside: bool, now: float, valid_for: float
    ) -> bool:
        """Count a frame, and return whether it finds the gate open."""
        if fault is None:
            if self._vetoes:
                self._vetoes.pop(view, None)
                self._lapse(view, now)
            self.heard[view], is_open = now, inside and not self._vetoes
            self.decision = Decision(is_open, now, valid_for)
            return is_open
        if fault.status != Status.POLARITY_UNKNOWN:  # such a view has no vote
            self.decision = Decision(False, now, valid_for)
            self._vetoes[view] = self.decision, {}
        return False

    def close(self) -> None:
        """Until the next trusted frame."""
        self.decision = replace(self.decision, open=False)

    def _lapse(self, voter: str, now: float) -> None:
        for view, (veto, by_voter) in list(self._vetoes.items()):
            if voter not in by_voter:
                # The fault came between the voter's last frame and this one. If its time says
                # otherwise, it is on another clock, and counts from now.
                agrees = self.heard[voter] - veto.valid_for <= veto.since <= now + veto.valid_for
                by_voter[voter] = veto if agrees else replace(veto, since=now)
            if not by_voter[voter].seconds_left(now):
                del self._vetoes[view]
