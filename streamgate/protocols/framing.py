"""What a Frame needs and a scanner's protocol may lack: a name, a number, a time."""

from secrets import token_hex
from typing import Any

import numpy as np

from streamgate.data import Frame, InputError, limits


class Framer:
    """Makes the frames of one connection, which has a clock of its own."""

    def __init__(self) -> None:
        self._clock = f"connection {token_hex(6)}"
        self._counts: dict[str, int] = {}
        self._origin: float | None = None
        self._stamp = 0.0

    def time(self, stamp: float, arrival: float) -> float:
        """The stamp, or from a sender that leaves them all at zero, the time of arrival.

        Arrival counts from the first frame, so stamps that merely start at zero lose nothing.
        """
        if self._origin is None:
            self._origin = arrival
        previous, self._stamp = self._stamp, stamp
        return stamp if stamp or previous else arrival - self._origin

    def frame(
        self, view: str, time: float, pixels: np.ndarray, arrival: float, **geometry: Any
    ) -> Frame:
        seq = self._counts.get(view, 0)
        if not seq and len(self._counts) >= limits.MAX_VIEWS:
            raise InputError(f"one connection has named over {limits.MAX_VIEWS} views")
        self._counts[view] = seq + 1
        if not (pixels.dtype.isnative and pixels.flags.aligned):
            pixels = pixels.astype(pixels.dtype.newbyteorder("="))
        return Frame(view, seq, time, pixels, clock=self._clock, arrival=arrival, **geometry)


def view_from(label: str) -> str:
    """A sender's label as a view's name, which cannot hold the wire's separator."""
    return label.strip().replace("/", "_")
