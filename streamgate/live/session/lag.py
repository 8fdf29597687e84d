"""How late a message is, told from the sender's timestamps without a shared clock."""

import math

from streamgate.data import Frame

DRIFT = 2e-3  # two clocks may run apart at this rate: 29.97 frames/s labelled as 30 is 1e-3
ON_TIME = 0.05  # seconds of lag within which drift is followed
FAST_GAIN = 2.0  # seconds gained on our clock that show a sender to be faster than real time
FAST_WITHIN = 8.0  # seconds; a few buffered frames or a clock's step gain less than that
SLIP = 1.0  # seconds; a smaller step back is a frame out of order
STEADY = 1.0  # seconds at real-time pace that show it to be live again
LONGEST_STEP = 1.0  # seconds by which one frame of a fast replay moves the gate's clock


class Lag:
    """The delay of each message beyond that of the quickest so far.

    Arrival minus timestamp is the clocks' offset plus the delay, so its minimum is the baseline. A
    backlog shows wherever it hides, in TCP buffers too. A sender that is faster than real time is
    playing a file: its pauses are not delays, until it has kept real-time pace again.
    """

    def __init__(self) -> None:
        self._time = math.inf  # makes the first message start afresh
        self._baseline = self._mark = self._marked_at = 0.0
        self.faster_than_real_time, self._lag = False, 0.0

    def measure(self, time: float, arrival: float, *, restarted: bool = False) -> float:
        offset, step = arrival - time, time - self._time
        self._time = time
        if step < 0 or restarted:  # a new time origin, or a slip that must not hide a backlog
            backlog = self._lag if step > -SLIP and not restarted else 0.0
            self._baseline = self._mark = offset - backlog
            self._marked_at = arrival
        gained = self._mark - offset
        if self.faster_than_real_time:
            self._baseline = offset
            if gained > 2 * ON_TIME:
                self._mark, self._marked_at = offset, arrival
            self.faster_than_real_time = arrival - self._marked_at < STEADY
        elif gained > FAST_GAIN:
            self.faster_than_real_time, self._mark, self._marked_at = True, offset, arrival
        elif arrival - self._marked_at > FAST_WITHIN:
            self._mark, self._marked_at = self._baseline, arrival
        lag = offset - self._baseline
        if lag < ON_TIME:
            self._baseline += min(lag, DRIFT * max(step, 0.0))
        self._lag = max(lag, 0.0)
        return self._lag


class Pace:
    """The lag of each view, and the gate's clock, which runs `ahead` of the arrivals.

    The gate times its pauses and vetoes on one clock over all views. For a fast replay to be gated
    as it would be live, that clock gains whatever the replay gains.
    """

    def __init__(self) -> None:
        self.ahead = 0.0
        self.views: dict[str, tuple[Lag, int, float, float]] = {}  # with the last seq, time and now

    def measure(self, frame: Frame, arrival: float) -> float:
        lag, seq, time, now = self.views.get(frame.view) or (Lag(), 0, 0.0, 0.0)
        late = lag.measure(frame.time, arrival, restarted=frame.seq < seq)
        if lag.faster_than_real_time:
            self.ahead = max(self.ahead, now + min(frame.time - time, LONGEST_STEP) - arrival)
        self.views[frame.view] = lag, frame.seq, frame.time, arrival + self.ahead
        return late
