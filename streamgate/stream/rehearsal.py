"""Run a frame's whole path on a stand-in, just before the real frame is due.

Between frames the processor idles and its caches go cold, which makes the path about ten times
slower than in a loop. A rehearsal warms them. Its results go nowhere.
"""

import math

import zmq

from streamgate.data import Frame
from streamgate.errors import InputError
from streamgate.gating.reference import Reference
from streamgate.gating.session import Session
from streamgate.stream import wire

LEAD = 0.0016  # seconds before the frame; a poll's timeout may end a millisecond late
SHORTEST_GAP = 0.005  # seconds between a view's frames, below which nothing has time to cool
MOST_BYTES = 4 * 2**20  # a larger frame's rehearsal could still be running when the real one comes


class Rehearsal:
    def __init__(self, stand_in: Session) -> None:
        self._stand_in = stand_in
        self._context = zmq.Context(io_threads=0)
        self._sender, self._receiver = (self._context.socket(zmq.PAIR) for _ in range(2))
        self._sender.bind("inproc://rehearsal")
        self._receiver.connect("inproc://rehearsal")
        self._last: dict[str, Frame] = {}
        self._due: dict[str, float] = {}

    def expect_after(self, frame: Frame) -> None:
        """The view's next frame is likely to follow this one as this one did the last."""
        last, self._last[frame.view] = self._last.get(frame.view, frame), frame
        arrival = frame.arrival or 0.0
        gap = arrival - (last.arrival or 0.0)
        if gap > SHORTEST_GAP and frame.pixels.nbytes <= MOST_BYTES:
            self._due[frame.view] = arrival + gap - LEAD

    @property
    def due(self) -> float:
        return min(self._due.values(), default=math.inf)

    def run(self, reference: Reference, now: float) -> None:
        """Rehearse one frame that is due, unless it is by now more likely to be in the way."""
        view = min(self._due, key=self._due.__getitem__)
        late = now - self._due[view]
        self._due = {other: due for other, due in self._due.items() if due > now}
        if late > LEAD:
            return
        if self._stand_in.reference is not reference:
            self._stand_in.swap(reference)
        try:
            frame = wire.decode_frame(wire.encode_frame(self._last[view]))
        except InputError:  # a bridge's frame need not fit our wire format
            return
        frame.arrival = now
        self._stand_in.arrive(frame)
        self._sender.send(wire.encode_result(self._stand_in.process(frame))[1])
        self._receiver.recv(copy=False).buffer.release()

    def close(self) -> None:
        self._context.destroy(linger=0)
