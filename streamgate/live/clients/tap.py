"""Feed a sink from the outside of a service: from its results and its control socket."""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import zmq

from streamgate.live.clients.control import Control, reachable
from streamgate.live.network.keys import KeyFile
from streamgate.live.network.sockets import Closing, Sockets
from streamgate.live.outputs.sink import Outlet
from streamgate.protocols import wire


class Tap(Closing):
    """Passes on the results, status and references of the service at `url`."""

    def __init__(self, url: str, key: KeyFile | None, server: KeyFile | None) -> None:
        self._url, self._key, self._server = url, key, server
        self._sockets = Sockets(key)
        self._socket = self._sockets.connect(zmq.SUB, url, server, subscribe=b"")
        self._thread = ThreadPoolExecutor(1)
        self._reference: str | None = None
        self._fetch: Future[Any] | None = None
        self.results = 0
        self.problem: str | None = None

    def drain(self, outlet: Outlet) -> None:
        while self._socket.poll(0):
            topic, *_, body = self._socket.recv_multipart()
            message = wire.unpack(body)
            if topic == wire.STATUS_TOPIC:
                outlet.status(message)
                if not self._fetch and message["reference"] not in (None, self._reference):
                    self._reference = message["reference"]
                    self._fetch = self._thread.submit(
                        self._get, reachable(message["control"], self._url)
                    )
            elif topic.startswith(b"result/"):
                outlet.call("on_result", wire.decode_result(message))
                self.results += 1
        if self._fetch and self._fetch.done():
            self.finish(outlet)

    def _get(self, url: str) -> Any:
        with Control(url, key=self._key, server=self._server) as control:
            return control.reference()

    def finish(self, outlet: Outlet) -> None:
        """Wait for a reference that is on its way."""
        if fetch := self._fetch:
            self._fetch = None
            if error := fetch.exception():
                self.problem = f"reference {self._reference} is missing: {error}"
            else:
                outlet.call("on_reference", fetch.result())

    def close(self) -> None:
        self._thread.shutdown()
        self._sockets.close()
