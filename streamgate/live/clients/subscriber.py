"""Read the service's results and its gate from a lab script."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any

import zmq

from streamgate.data import InputError, Result, Status
from streamgate.data.expiry import SILENT_AFTER, Decision
from streamgate.live.network.keys import KeyFile
from streamgate.live.network.sockets import Closing, Sockets
from streamgate.live.session.lag import Lag
from streamgate.protocols import wire

RECONNECT_AFTER = 3.0  # ZeroMQ does not retry by itself after a refused key
MAX_UNREAD = 10_000  # results; the oldest are dropped


def _votes(result: dict[str, Any]) -> bool:
    """A view in training, or of unknown polarity, says nothing about the gate."""
    return bool(result["reference"]) and result["status"] != Status.POLARITY_UNKNOWN


class Subscriber(Closing):
    """Connects to `streamgate run --results`, and listens from a thread of its own.

        with streamgate.Subscriber() as gate:
            for result in gate:
                print(result.amplitude, gate.open)

    Act on `open`, which can be read at any moment. It is False as soon as the service is silent or
    its word has expired. `on_decision` is called from that thread with each `Decision`.
    """

    def __init__(
        self,
        url: str = wire.RESULTS_URL,
        *,
        key: KeyFile | None = None,
        server: KeyFile | None = None,
        on_decision: Callable[[Decision], object] = lambda _: None,
    ) -> None:
        self._url, self._server, self._on_decision = url, server, on_decision
        self._sockets = Sockets(key)
        try:
            self._socket = self._connect()
        except BaseException:
            self._sockets.close()
            raise
        self._unread: deque[tuple[dict[str, Any], float]] = deque(maxlen=MAX_UNREAD)
        self._news = threading.Condition()
        self._status: dict[str, Any] | None = None
        self._decision = Decision()
        self._heard = self._last_closed = -math.inf
        self._closed = False
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    @property
    def open(self) -> bool:
        """The gate, now."""
        return self._decision.is_open(monotonic())

    @property
    def status(self) -> dict[str, Any] | None:
        """The newest status message, or None while the service is silent."""
        return self._status if monotonic() < self._heard + SILENT_AFTER else None

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until the service is heard, after which no result is missed. False on timeout."""
        with self._news:
            return self._news.wait_for(lambda: self.status is not None, timeout)

    def receive(self, timeout: float | None = None) -> Result | None:
        """The next result, or None on timeout.

        Its `open` is False if it expired, or the gate closed, while it waited to be read.
        """
        with self._news:
            self._news.wait_for(lambda: self._unread or self._closed, timeout)
            if not self._unread:
                return None
            message, sent = self._unread.popleft()
        result = wire.decode_result(message)
        current = Decision(result.open, sent, result.valid_for).is_open(monotonic())
        result.open = current and self._last_closed < sent and self.open
        return result

    def __iter__(self) -> Iterator[Result]:
        return iter(self.receive, None)

    def _connect(self) -> zmq.Socket:
        return self._sockets.connect(zmq.SUB, self._url, self._server, subscribe=b"", rcvtimeo=50)

    def _listen(self) -> None:
        lag, tried = Lag(math.inf), monotonic()  # it may run for days, so drift has no bound
        while not self._closed:
            try:
                topic, *_, body = self._socket.recv_multipart()
                message = wire.unpack(body)
                now = tried = monotonic()
                sent = now - lag.measure(message.get("sent") or now, now)
                self._take(topic, message, sent)
            except zmq.Again:
                if monotonic() > tried + RECONNECT_AFTER:
                    self._socket.close()
                    self._socket, lag, tried = self._connect(), Lag(math.inf), monotonic()
            except (InputError, ValueError, KeyError, TypeError):  # not a service of our version
                self._decision = Decision()
            self._on_decision(self._decision)

    def _take(self, topic: bytes, message: dict[str, Any], sent: float) -> None:
        with self._news:
            if message["open"] is True:
                self._decision = Decision.received(True, sent, message["valid_for"])
            elif topic == wire.STATUS_TOPIC or _votes(message):
                self._decision, self._last_closed = Decision(), sent
            self._heard = sent
            if topic == wire.STATUS_TOPIC:
                self._status = message
            elif topic.startswith(b"result/"):
                self._unread.append((message, sent))
            self._news.notify_all()

    def close(self) -> None:
        with self._news:
            self._closed = True
            self._news.notify_all()
        self._thread.join()
        self._decision = Decision()
        self._sockets.close()
