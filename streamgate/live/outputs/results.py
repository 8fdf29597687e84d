"""Everything that leaves the service: the results socket, and the sinks."""

from time import monotonic
from typing import Any

import zmq

from streamgate.data import Result
from streamgate.live.config import Config
from streamgate.live.network.sockets import Sockets
from streamgate.live.outputs.sink import Outlet
from streamgate.protocols import wire

MAX_UNREAD = 10_000  # messages for each reader, beyond which that reader loses some
_MORE = int(zmq.SNDMORE)


class Outputs:
    def __init__(self, config: Config, sockets: Sockets) -> None:
        readers = *config.security.readers, *config.security.controllers
        socket = sockets.bind(
            zmq.PUB, config.results, readers, sndhwm=MAX_UNREAD, linger=500, maxmsgsize=4096
        )
        self.url = socket.getsockopt_string(zmq.LAST_ENDPOINT)
        self.outlets: list[Outlet] = []
        self._send = socket.send

    def result(self, result: Result) -> None:
        topic, body = wire.encode_result(result, monotonic())
        self._send(topic, _MORE)
        self._send(body)

    def status(self, status: dict[str, Any]) -> None:
        """Publish it, with the state of each sink added."""
        status["outputs"] = {outlet.sink.name: outlet.state for outlet in self.outlets}
        body = wire.pack(status)
        self._send(wire.STATUS_TOPIC, _MORE)
        self._send(body)
        for outlet in self.outlets:
            outlet.status(status)
