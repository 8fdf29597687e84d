"""One gate from the frames of all views."""

import math


class Vote:
    """The newest frame decides, and any other view whose last frame was at fault vetoes it.

    Only views at fault are remembered, so the cost does not grow with the number of views.
    """

    def __init__(self) -> None:
        self.open = False
        self.now = -math.inf  # of the newest frame
        self._valid_for = 0.0
        self._vetoes: dict[str, tuple[float, float]] = {}  # view: (when, for how many seconds)

    def cast(self, view: str, inside: bool, now: float, valid_for: float) -> bool:
        """Count a trusted frame, and return whether the gate is open."""
        if self._vetoes:
            self._vetoes = {
                other: (when, seconds)
                for other, (when, seconds) in self._vetoes.items()
                if other != view and abs(now - when) <= seconds
            }
        self.open, self.now, self._valid_for = inside and not self._vetoes, now, valid_for
        return self.open

    def veto(self, view: str, now: float, seconds: float) -> None:
        self._vetoes[view] = now, seconds
        self.open, self.now, self._valid_for = False, now, seconds

    def valid_for(self, now: float) -> float:
        left = self._valid_for - abs(now - self.now)
        return left if left > 0 else 0.0
