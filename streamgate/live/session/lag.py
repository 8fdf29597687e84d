"""How late a message is, told from the sender's timestamps without a shared clock."""

import math

from streamgate.respiration.sampling import next_interval

DRIFT = 2e-4  # two quartz clocks run apart by less than this rate
MOST_DRIFT = 0.25  # seconds in all that are put down to it: over an hour of ordinary clocks
ON_TIME = 0.05  # seconds of lag that are only jitter
JUMP = 1.5  # frame intervals; a longer step of time that took no longer to arrive is a clock's jump
NEW_ORIGIN = 1.0  # seconds; a smaller step back is a frame out of order
# A sender that gains so many seconds on its best, within so many, is faster than real time.
FAST_GAIN, FAST_WITHIN = 2.0, 8.0
STEADY = 1.0  # seconds at real-time pace that show a sender to be live
EVEN, LEAST_EVEN = 1e-4, 10  # steps of time that differ by under this share were counted, not timed
GRADUAL = 3.0  # times its largest rise in one frame, beyond which a lag has grown gradually


class Lag:
    """The delay of each message beyond that of the quickest so far.

    Arrival minus timestamp is the clocks' offset plus the delay, so its minimum is the baseline. A
    backlog shows wherever it hides, in TCP buffers too, and ends only when messages catch up: a
    clock that jumps takes the backlog with it. A sender that is faster than real time is playing a
    file, and its pauses are not delays, as long as it stays ahead of where it was when it was live.
    """

    def __init__(self, most_drift: float = MOST_DRIFT) -> None:
        self._drift_left = most_drift
        self._time = self._arrival = math.nan  # of the last message
        self._interval = self._step = self.lag = self._largest_rise = 0.0
        self._even_steps = 0
        self._baseline = math.inf
        self._before_jump = math.nan  # the baseline then
        self._live_baseline = math.inf  # the last one at which the sender kept real time
        self._mark = self._paced = (math.inf, -math.inf)  # (offset, arrival)
        self.faster_than_real_time = False

    def measure(self, time: float, arrival: float) -> float:
        offset, step, waited = arrival - time, time - self._time, arrival - self._arrival
        if math.isnan(step):
            self._baseline, self._mark, self._paced = offset, (offset, arrival), (offset, arrival)
        else:
            self._follow_clock(offset, step, step - waited)
            self._follow_pace(offset, arrival)
        self._time, self._arrival = time, arrival
        lag = offset - self._baseline
        if lag < 0:
            self._baseline, lag = offset, 0.0
        elif lag < ON_TIME and step > 0:
            drift = min(lag, DRIFT * step, self._drift_left)
            self._baseline, self._drift_left = self._baseline + drift, self._drift_left - drift
        self._largest_rise = max(self._largest_rise, lag - self.lag) if lag else 0.0
        self.lag = lag
        return lag

    def _follow_clock(self, offset: float, step: float, gained: float) -> None:
        """Keep the lag as it is across a jump of the sender's clock."""
        jumped_ahead = step > JUMP * self._interval > 0 and gained > 0 and self.lag > ON_TIME
        if step < 0 or jumped_ahead:
            if math.isnan(self._before_jump):
                self._before_jump = self._baseline
            self._baseline -= gained
            self._mark = self._mark[0] - gained, self._mark[1]
            if step < -NEW_ORIGIN:
                self._live_baseline = math.inf
            return
        if abs(offset - self._before_jump) < ON_TIME:  # it was no jump: frames were dropped
            self._baseline = self._before_jump
        if offset - self._baseline < ON_TIME:
            self._before_jump = math.nan
        self._even_steps = self._even_steps + 1 if abs(step - self._step) < EVEN * step else 0
        self._interval, self._step = next_interval(self._interval, step), step

    def _follow_pace(self, offset: float, arrival: float) -> None:
        """Tell a file that is played fast from a live source."""
        paced_offset, paced_since = self._paced
        if offset < paced_offset - 2 * ON_TIME:
            self._paced = offset, arrival
        elif (
            arrival - paced_since > STEADY
            and self.lag + ON_TIME > offset - self._baseline > -ON_TIME
        ):
            self._paced, self.faster_than_real_time = (offset, arrival), False
            self._live_baseline = self._baseline
        if self.faster_than_real_time:
            self._baseline = min(offset, self._live_baseline)
            if offset > paced_offset + 2 * ON_TIME:  # a pause, which shows no pace
                self._paced = offset, arrival
        elif self._mark[0] - offset > FAST_GAIN:
            self.faster_than_real_time, self._mark = True, (offset, arrival)
        if self.faster_than_real_time or arrival - self._mark[1] > FAST_WITHIN:
            self._mark = self._baseline, arrival

    @property
    def counts_frames(self) -> bool:
        """Whether the lag comes from times that are counted, as i / fps, and that run slow."""
        return self._even_steps >= LEAST_EVEN and self.lag > GRADUAL * self._largest_rise
