"""Does one view's time run forwards, and at what frame interval?"""

import math

from streamgate.status import Fault, Status

RESET_SECONDS = 1.0  # for which a clock that jumped back must run forwards to be believed


class TimeCheck:
    def __init__(self, interval: float) -> None:
        self.interval = interval  # running mean seconds between frames
        self.step = interval  # seconds from the frame before to this one
        self.time = -math.inf
        self._doubted_until = -math.inf

    def check(self, time: float) -> Fault | None:
        last, self.time = self.time, time
        step = time - last
        if step <= 0:
            self.step = self.interval
            # A few stale frames end when time passes the newest one; a reset clock never does.
            self._doubted_until = min(max(self._doubted_until, last), time + RESET_SECONDS)
            return Status.TIME_REVERSED, f"time went from {last:.3f} s to {time:.3f} s"
        if step < math.inf:
            # A gap counts for little; a new frame rate takes over within a few frames.
            self.step = step if step < 2.5 * self.interval else 2.5 * self.interval
            self.interval += 0.2 * (self.step - self.interval)
        if time <= self._doubted_until:
            return Status.TIME_REVERSED, "time jumped back a moment ago"
        return None
