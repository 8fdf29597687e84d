"""Read the service's live volume from a lab script."""

from collections.abc import Iterator

import zmq

from streamgate.data.volume import Volume
from streamgate.live.network.keys import KeyFile
from streamgate.live.network.sockets import Closing, Sockets
from streamgate.protocols import wire_volume

BACKLOG_MILLISECONDS = 5  # within which a waiting volume follows; new ones come at least 30 apart


class VolumeSubscriber(Closing):
    """Connects to `streamgate run --volume`. With keys, `key` must be a controller's."""

    def __init__(
        self, url: str, *, key: KeyFile | None = None, server: KeyFile | None = None
    ) -> None:
        self._sockets = Sockets(key)
        try:
            self._socket = self._sockets.connect(
                zmq.SUB, url, server, subscribe=wire_volume.TOPIC, rcvhwm=1
            )
        except BaseException:
            self._sockets.close()
            raise

    def receive(self, timeout: float | None = None) -> Volume | None:
        """The newest volume that has not been read, or None on timeout. Older ones are dropped."""
        parts, wait = None, None if timeout is None else round(1000 * timeout)
        while self._socket.poll(wait):
            parts, wait = self._socket.recv_multipart(copy=False), BACKLOG_MILLISECONDS
        return wire_volume.decode_volume([part.buffer for part in parts]) if parts else None

    def __iter__(self) -> Iterator[Volume]:
        return iter(self.receive, None)

    def close(self) -> None:
        self._sockets.close()
