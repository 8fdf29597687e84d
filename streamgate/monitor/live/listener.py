"""Listen to the service, and say what the page should show now."""

import threading
from collections.abc import Mapping
from time import monotonic
from typing import Any, NamedTuple

from streamgate.data import Result, Status
from streamgate.live.clients.subscriber import Subscriber
from streamgate.live.network.sockets import Closing
from streamgate.monitor.live.columns import columns
from streamgate.monitor.live.history import History

# How a reason or a view's state is coloured. Any other is a fault.
TONES = {"open": "open", "outside": "closed", Status.OK: "ok"} | dict.fromkeys(
    ("waiting", Status.TRAINING, Status.HELD, Status.STOPPED), "waiting"
)


class GateState(NamedTuple):
    tone: str  # open, closed, waiting, fault or lost
    reason: str = ""
    detail: str = ""


class Listener(Closing):
    def __init__(self, results: str, **keys: Any) -> None:
        self.url = results
        self._subscriber = Subscriber(results, **keys)
        self._history, self._lock = History(), threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    @property
    def status(self) -> dict[str, Any] | None:
        return self._subscriber.status

    def gate(self) -> GateState:
        """Open only on the subscriber's word, which expires by itself."""
        status = self.status
        if status is None:
            return GateState("lost")
        if self._subscriber.open:
            return GateState("open")
        if status["open"]:
            return GateState("closed", "expired", "no newer result has confirmed it")
        return GateState(TONES.get(status["reason"], "fault"), status["reason"], status["detail"])

    def _listen(self) -> None:
        while not self._closed:
            result, status = self._subscriber.receive(0.05), self.status
            with self._lock:
                if result:
                    self._history.add(result, monotonic())
                self._history.mark(
                    self.gate().tone, status["window"] if status else None, monotonic()
                )

    def newest(self, views: list[str]) -> Result | None:
        with self._lock:
            return self._history.newest(views)

    def result(self, view: str, seq: int) -> Result | None:
        with self._lock:
            return self._history.result(view, seq)

    def age(self, view: str, time: float) -> float | None:
        with self._lock:
            return self._history.age(view, time, monotonic())

    def columns(
        self, status: dict[str, Any], colours: Mapping[str, str], followed: str | None
    ) -> dict[str, Any]:
        with self._lock:
            return columns(self._history, status, colours, followed, monotonic())

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        self._subscriber.close()


def follow(status: dict[str, Any], wanted: str | None) -> str | None:
    """The view to show: the user's choice, or else the first that gates, or else one that runs."""
    views = status["views"]
    if wanted in views:
        return wanted
    idle = (Status.STOPPED, Status.TOO_FEW_FRAMES)
    return min(
        views, key=lambda v: (views[v]["state"] in idle, not views[v]["learned"]), default=None
    )
