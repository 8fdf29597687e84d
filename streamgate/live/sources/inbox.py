"""The contract between a scanner bridge and whatever takes its frames.

A bridge is a module with a blocking `receive(config, inbox)`, listed under its URL scheme in
`sources.BRIDGES`. It runs in a thread of its own, reconnects by itself, and
returns within about 0.2 s of `inbox.stopping` being set. It raises InputError or OSError only for
what cannot mend itself, such as a bad URL or a port in use: that ends the command with the text.

`Sources` runs bridges, for the service and for commands without a gate.
"""

import threading
from collections.abc import Callable, Mapping
from secrets import token_hex
from time import monotonic
from typing import Any, NamedTuple

from streamgate.data import Breathing, Frame, InputError, Status, check_layout, check_view_name
from streamgate.live.config import SourceConfig, ViewConfig


class Problem(NamedTuple):
    """A message that could not become a frame. Where it names a view, that view is at fault."""

    source: str
    detail: str
    view: str | None
    status: Status
    arrival: float

    @property
    def event(self) -> dict[str, Any]:
        """The same, for `Session.apply`."""
        fault = {"view": self.view, "status": self.status, "detail": self.detail}
        return {"kind": "fault", **fault, "now": self.arrival}


class Inbox:
    """Where one source leaves its frames, its state and its problems."""

    def __init__(
        self,
        config: SourceConfig,
        views: Mapping[str, ViewConfig],
        deliver: Callable[[Frame | Problem], None],
        stopping: threading.Event,
        breathing: Breathing | None = None,
    ) -> None:
        self.config, self.stopping = config, stopping
        self._views, self._deliver, self._breathing = views, deliver, breathing
        self._checked: tuple[object, ...] = ()
        self.connected("starting")

    def report(self, state: str) -> None:
        """Say what the source is doing, such as "waiting for an OpenIGTLink server"."""
        self.state = state

    def connected(self, state: str = "connected") -> None:
        """Report a new peer. It may count time from another origin, so it gets a new clock."""
        self.state = state
        self._clock = f"source {token_hex(6)}"

    def problem(
        self, detail: str, view: str | None = None, status: Status = Status.MALFORMED
    ) -> None:
        """Report a message that was refused. `view`, if given, must be a valid name."""
        self._deliver(Problem(self.config.shown, detail, view, status, monotonic()))

    def put(self, frame: Frame) -> None:
        """Hand over a frame and its pixels, which the bridge must not change afterwards.

        `time` is on the source's clock. `arrival` is set to now, unless the bridge has set it from
        time.monotonic(). `clock` is best left None. A frame that breaks the limits becomes a
        problem. This waits only while hundreds of MiB are still unread.
        """
        if frame.arrival is None:
            frame.arrival = monotonic()
        layout = (frame.view, frame.pixels.shape, frame.pixels.dtype)
        if layout != self._checked:
            view = None
            try:
                view = check_view_name(frame.view)
                check_layout(frame.pixels.shape, frame.pixels.dtype)
            except InputError as error:
                return self.problem(str(error), view)
            self._checked = layout
        self.put_checked(frame)

    def put_checked(self, frame: Frame) -> None:
        """Apply the source's and the view's settings to a valid frame, and pass it on."""
        frame.clock = self.config.clock or frame.clock or self._clock
        if frame.breathing != "controlled":  # a setting for all views never overrules that warning
            frame.breathing = self._breathing or frame.breathing
        if view := self._views.get(frame.view):
            axes = view.inhale or view.spacing or view.roi
            if axes and len(axes) != frame.pixels.ndim:
                detail = f"its settings are for {len(axes)} axes, but it is {frame.pixels.shape}"
                return self.problem(detail, frame.view)
            frame.time -= view.delay
            frame.inhale = view.inhale or frame.inhale
            frame.spacing = view.spacing or frame.spacing
            frame.breathing = view.breathing or frame.breathing
        self._deliver(frame)
