"""The lag of each view, and the one clock on which the gate runs."""

from dataclasses import dataclass

from streamgate.data import Frame
from streamgate.live.session.lag import NEW_ORIGIN, Lag

LONGEST_STEP = 1.0  # seconds by which one frame of a fast replay moves the gate's clock
FIRST_FRAMES = 16  # numbers within which a new stream is heard, though its first frames may be lost


@dataclass(slots=True)
class _Stream:
    lag: Lag
    seq: int  # this and the next two are of its last frame
    time: float
    now: float


class Pace:
    """The gate times its pauses and vetoes on one clock over all views.

    For a fast replay to be gated as it would be live, that clock runs `ahead` of the arrivals by
    whatever the replay gains.
    """

    def __init__(self) -> None:
        self.ahead = 0.0
        self._streams: dict[str, _Stream] = {}

    def measure(self, frame: Frame, arrival: float) -> float:
        """Seconds by which the frame came later than its view's quickest."""
        stream = self._streams.get(frame.view)
        # Only a sender that starts again takes both its frame numbers and its time back.
        if stream is None or (
            frame.seq < min(stream.seq, FIRST_FRAMES) and frame.time < stream.time - NEW_ORIGIN
        ):
            stream = self._streams[frame.view] = _Stream(Lag(), frame.seq, frame.time, arrival)
        late = stream.lag.measure(frame.time, arrival)
        if stream.lag.faster_than_real_time:
            step = min(frame.time - stream.time, LONGEST_STEP)
            self.ahead = max(self.ahead, stream.now + step - arrival)
        stream.seq, stream.time, stream.now = frame.seq, frame.time, arrival + self.ahead
        return late

    def counts_frames(self, view: str) -> bool:
        return view in self._streams and self._streams[view].lag.counts_frames

    def forget(self, view: str) -> None:
        """Take the delay of the view's next frame as its least."""
        self._streams.pop(view, None)
