"""Send frames to the service from a lab script."""

from collections import Counter
from collections.abc import Sequence
from time import monotonic
from typing import Any

import numpy as np
import zmq

from streamgate.data import Breathing, Frame, InputError, check_layout
from streamgate.live.network.keys import KeyFile
from streamgate.live.network.sockets import Closing, Sockets
from streamgate.protocols import wire

LINGER_MS = 10_000  # how long closing waits for the last frames to leave


class Publisher(Closing):
    """Binds `url`, to which `streamgate run --frames` connects.

        with streamgate.Publisher() as publisher:
            publisher.wait()
            for pixels in grabber:
                publisher.send("liver", pixels, inhale=(1, 0))

    Frames sent while nobody listens are dropped. So are those for a reader that is over 1000
    frames behind, unless `lossless` is set: `send` then waits for it.
    """

    def __init__(
        self,
        url: str = wire.FRAMES_URL,
        *,
        lossless: bool = False,
        key: KeyFile | None = None,
        allow: Sequence[KeyFile] = (),
        insecure: bool = False,
    ) -> None:
        self._sockets = Sockets(key, insecure=insecure)
        options = {"xpub_nodrop": 1, "sndhwm": 32} if lossless else {}
        try:
            self._socket = self._sockets.bind(
                zmq.XPUB, url, allow, linger=LINGER_MS, xpub_verboser=1, **options
            )
        except BaseException:
            self._sockets.close()
            raise
        self.url = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)  # with a port of * filled in
        self._sent: Counter[str] = Counter()
        self._readers = 0

    def wait(self, timeout: float | None = None, *, readers: int = 1) -> bool:
        """Wait until the service listens, so that no first frame is lost. False on timeout."""
        deadline = monotonic() + (np.inf if timeout is None else timeout)
        while True:
            while self._socket.poll(0):
                self._readers += {b"\1": 1, b"\0": -1}.get(self._socket.recv()[:1], 0)
            left = deadline - monotonic()
            if self._readers >= readers or left <= 0:
                return self._readers >= readers
            self._socket.poll(int(1000 * min(left, 1)) + 1)

    def send(
        self,
        view: str,
        pixels: Any,
        time: float | None = None,
        *,
        spacing: Any = None,
        inhale: Any = None,
        clock: str | None = None,
        affine: Any = None,
        seq: int | None = None,
        breathing: Breathing | None = None,
    ) -> int:
        """Send one grey image, and return its `seq`. `time` is its acquisition, by default now."""
        if not isinstance(view, str):
            raise InputError("send takes the view's name first, and then the pixels")
        time = monotonic() if time is None else time
        seq = self._sent[view] if seq is None else seq
        frame = Frame(view, seq, time, np.asarray(pixels), spacing, inhale, clock, affine)
        frame.breathing = breathing
        check_layout(frame.pixels.shape, frame.pixels.dtype)
        parts = wire.encode_frame(frame)
        wire.decode_frame(parts)  # a mistake is best shown in the script that made it
        self._socket.send_multipart(parts)
        self._sent[view] = seq + 1
        return seq

    def close(self) -> None:
        self._sockets.close()
