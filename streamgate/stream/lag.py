"""How late a message is, told from the sender's timestamps without a shared clock."""

import math

DRIFT = 2e-3  # two clocks may run apart at this rate: 29.97 frames/s labelled as 30 is 1e-3
ON_TIME = 0.05  # seconds of lag within which drift is followed
RACING = 0.25  # seconds gained on our clock that show a sender to be faster than real time
STEADY = 1.0  # seconds at real-time pace that show it to be live again


class Lag:
    """The delay of each message beyond that of the quickest so far.

    Arrival minus timestamp is the clocks' offset plus the delay, so its minimum is the baseline. A
    backlog shows wherever it hides, in TCP buffers too. A sender that is faster than real time is
    playing a file: its pauses are not delays, until it has kept real-time pace again.
    """

    def __init__(self) -> None:
        self._time = math.inf  # makes the first message start afresh
        self._baseline = self._mark = self._marked_at = 0.0
        self._racing = False

    def measure(self, time: float, arrival: float, *, restarted: bool = False) -> float:
        offset, step = arrival - time, time - self._time
        self._time = time
        if step < 0 or restarted:  # a new time origin
            self._baseline, self._mark, self._marked_at = offset, offset, arrival
        gained = self._mark - offset
        if self._racing:
            self._baseline = offset
            if abs(gained) > 2 * ON_TIME:
                self._mark, self._marked_at = offset, arrival
            self._racing = arrival - self._marked_at < STEADY
        elif gained > RACING:
            self._racing, self._mark, self._marked_at = True, offset, arrival
        elif arrival - self._marked_at > STEADY:
            self._mark, self._marked_at = self._baseline, arrival
        lag = offset - self._baseline
        if lag < ON_TIME:
            self._baseline += min(lag, DRIFT * max(step, 0.0))
        return max(lag, 0.0)
