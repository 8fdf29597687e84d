"""When a decision of the gate runs out. The gate, the service and its clients all use this."""

import math

from msgspec import Struct

VALID_INTERVALS = 2.5  # frame intervals for which a decision holds: one frame may be lost
SILENT_AFTER = 0.5  # seconds without a message from a service, which sends ten a second


class Decision(Struct, frozen=True, gc=False):
    """The gate's state, which holds for `valid_for` seconds from the time `since`."""

    open: bool = False
    since: float = -math.inf
    valid_for: float = 0.0

    @classmethod
    def received(cls, is_open: bool, sent: float, valid_for: float) -> "Decision":
        """A service's decision, which also ends if the service falls silent."""
        return cls(is_open, sent, min(valid_for, SILENT_AFTER))

    def seconds_left(self, now: float) -> float:
        """0 once it has expired. So it is for a `now` far in the past, which is another clock's."""
        left = self.valid_for - abs(now - self.since)
        return left if left > 0 else 0.0

    def is_open(self, now: float) -> bool:
        return self.open and self.seconds_left(now) > 0
