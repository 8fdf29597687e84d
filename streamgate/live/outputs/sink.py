"""The contract between the service and its outputs, such as a recording or an OpenIGTLink server.

A sink overrides what it needs. It is built in the service's thread, where it raises InputError or
OSError if it cannot start. All its methods are then called in order from one thread of its own, so
they may block. Frames, results and references are shared, and must not be changed.
"""

import threading
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from streamgate.data import Frame, Result

if TYPE_CHECKING:
    from streamgate.reference.model import Reference

_CALL_BYTES = 2048  # what a waiting call takes beside its pixels


class Sink:
    name = "output"  # in the status message
    max_backlog = 512 * 2**20  # bytes that may wait for it; beyond them, frames are left out

    def on_frame(self, frame: Frame, result: Result | None) -> None:
        """A frame arrived. There is no result if a newer frame was gated in its place."""

    def on_status(self, status: dict[str, Any]) -> None:
        """The status message of docs/wire.md: ten a second, and one at once when the gate changes.

        `open` holds for `valid_for` seconds from `sent`, which is on time.monotonic(). `reason` is
        a short word and `detail` a sentence. The last status before `close` says closed.
        """

    def on_reference(self, reference: "Reference") -> None:
        """The reference to which the match indices of later results belong."""

    def on_event(self, event: dict[str, Any]) -> None:
        """Anything else that changed the session, as plain data for `Session.apply`."""

    def on_loss(self, frames: int) -> None:
        """This many frames were left out here, because the sink was too slow."""

    def close(self) -> None:
        """The service has stopped, or a method has raised and none will be called again."""


class Outlet:
    """Feeds one sink from a thread of its own. No method but `close` ever waits."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink
        self._calls: SimpleQueue[tuple[str, tuple[Any, ...], int] | None] = SimpleQueue()
        self._queued = self._done = 0  # bytes; each is written by one thread only
        self._lost = self._unreported = 0
        self.failure: str | None = None
        self._thread = threading.Thread(target=self._feed, daemon=True)
        self._thread.start()

    @property
    def state(self) -> str:
        if self.failure:
            return f"stopped: {self.failure}"
        return f"too slow: {self._lost} frames left out" if self._lost else "ok"

    def frame(self, frame: Frame, result: Result | None) -> None:
        if self._is_full():
            self._lost += 1
            self._unreported += 1
        else:
            self.call("on_frame", frame, result, size=frame.pixels.nbytes)

    def status(self, status: dict[str, Any]) -> None:
        if not (self._is_full() and status["open"]):
            self.call("on_status", status)

    def event(self, event: dict[str, Any]) -> None:
        if not (self._is_full() and event["kind"] == "fault"):  # faults can come in floods
            self.call("on_event", event)

    def call(self, method: str, *arguments: Any, size: int = 0) -> None:
        if self.failure:
            return
        self._report_loss()
        self._queued += size + _CALL_BYTES
        self._calls.put((method, arguments, size + _CALL_BYTES))

    def _is_full(self) -> bool:
        return self._queued - self._done > self.sink.max_backlog

    def _report_loss(self) -> None:
        if self._unreported:
            self._calls.put(("on_loss", (self._unreported,), 0))
            self._unreported = 0

    def _feed(self) -> None:
        try:
            try:
                for method, arguments, size in iter(self._calls.get, None):
                    getattr(self.sink, method)(*arguments)
                    self._done += size
            finally:
                self.sink.close()
        except Exception as error:  # shown in the status message, while gating goes on
            self.failure = str(error) or repr(error)
            self._calls, self._done = SimpleQueue(), self._queued

    def close(self, timeout: float = 30.0) -> None:
        """Wait for the sink to take what is left."""
        self._report_loss()
        self._calls.put(None)
        self._thread.join(timeout)
        if self._thread.is_alive():
            self.failure = f"still busy after {timeout:g} s, so its end is missing"
