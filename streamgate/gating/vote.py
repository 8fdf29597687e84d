"""One gate from the frames of all views."""

import math


class Vote:
    """The newest frame decides, and any other view whose last frame was at fault vetoes it.

    A frame looks only at the views at fault, so the cost does not grow with the number of views.
    """

    def __init__(self) -> None:
        self.open = False
        self.now = -math.inf  # of the newest frame
        self._valid_for = 0.0
        self.heard: dict[str, float] = {}  # the time of each view's last trusted frame
        # view: (when, for how many seconds, when that was on each voter's own clock)
        self._vetoes: dict[str, tuple[float, float, dict[str, float]]] = {}

    def cast(self, view: str, inside: bool, now: float, valid_for: float) -> bool:
        """Count a trusted frame, and return whether the gate is open."""
        if self._vetoes:
            self._vetoes.pop(view, None)
            self._lapse(view, now)
        self.heard[view] = now
        self.open, self.now, self._valid_for = inside and not self._vetoes, now, valid_for
        return self.open

    def _lapse(self, voter: str, now: float) -> None:
        for view, (when, seconds, since) in list(self._vetoes.items()):
            # The fault came between the voter's last frame and this one. If its time says
            # otherwise, it is on another clock, and counts from now.
            agrees = self.heard[voter] - seconds <= when <= now + seconds
            if abs(now - since.setdefault(voter, when if agrees else now)) > seconds:
                del self._vetoes[view]

    def veto(self, view: str, now: float, seconds: float) -> None:
        self._vetoes[view] = now, seconds, {}
        self.open, self.now, self._valid_for = False, now, seconds

    def valid_for(self, now: float) -> float:
        left = self._valid_for - abs(now - self.now)
        return left if left > 0 else 0.0
