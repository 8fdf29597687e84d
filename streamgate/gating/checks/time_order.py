"""Is the frame's time a number, and later than that of the view's last frame?"""

import math
from typing import Any

from msgspec import Struct

from streamgate.data import Fault, Status
from streamgate.respiration.sampling import PAUSE, next_interval

RESET_SECONDS = 1.0  # for which a clock that jumped back must run forwards to be believed
_NOT_SECONDS = Fault(Status.MALFORMED, "time and age must be finite numbers of seconds")


class Timing(Struct, frozen=True, gc=False):
    """When a frame was taken, in seconds. With a fault, the last sound values stand in."""

    time: float  # on its view's clock
    age: float
    now: float  # on the one clock over all views
    step: float  # since the view's last frame, with a pause cut short
    fault: Fault | None
    restarted: bool = False  # its clock went far back, as that of a new stream does


class TimeOrderCheck:
    def __init__(self, interval: float) -> None:
        self.interval = interval  # running mean seconds between frames
        self._time = self._doubted_until = -math.inf

    def check(self, time: Any, age: Any, now: Any, last_now: float) -> Timing:
        """`now` is None where `time` stands for it. `last_now` is that of the last decision."""
        try:
            time, age = float(time), float(age)
            at = time if now is None else float(now)
        except (TypeError, ValueError, OverflowError):
            time = age = at = math.nan
        if not math.isfinite(time + age + at):
            last = self._time if math.isfinite(self._time) else 0.0
            return Timing(last, 0.0, at if math.isfinite(at) else last_now, 0.0, _NOT_SECONDS)

        last, self._time = self._time, time
        step, fault = time - last, None
        if step <= 0:
            # A few stale frames end when time passes the newest one; a reset clock never does.
            self._doubted_until = min(max(self._doubted_until, last), time + RESET_SECONDS)
            fault = Fault(Status.TIME_REVERSED, f"time went from {last:.3f} s to {time:.3f} s")
        elif time <= self._doubted_until:
            fault = Fault(Status.TIME_REVERSED, "time jumped back a moment ago")
        if 0 < step < math.inf:
            step = min(step, PAUSE * self.interval)
            self.interval = next_interval(self.interval, step)
        else:
            step = self.interval
        at = last_now if fault and now is None else at
        return Timing(time, age, at, step, fault, time < last - RESET_SECONDS)
