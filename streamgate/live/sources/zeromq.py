"""A publisher of our own wire format, read in the caller's thread to save a hand-over."""

import sys
from time import monotonic
from typing import Any

import zmq

from streamgate.data import InputError, limits
from streamgate.live.network.sockets import Sockets
from streamgate.live.sources.inbox import Inbox
from streamgate.protocols import wire

RETRY_AFTER = 1.0  # seconds
# Plain integers: pyzmq's enums cost more than the calls that take them.
_EVENTS, _READABLE, _NOW = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK)
_REFUSED = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)
_WATCHED = _REFUSED | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
_WATCHED |= zmq.EVENT_CONNECT_RETRIED


class ZmqSource:
    def __init__(self, inbox: Inbox, sockets: Sockets) -> None:
        self._inbox, config = inbox, inbox.config
        self.socket = sockets.connect(
            zmq.SUB, config.url, config.server, _WATCHED, maxmsgsize=limits.MAX_FRAME_BYTES + 1024
        )
        self.socket.subscribe(b"frame/")
        self._monitor = self.socket.get_monitor_socket()
        self.events_fd: Any = self._monitor.fd  # cheaper to poll than the socket itself
        self._lost_at: float | None = None
        self._connected = self._dropped = False  # now, and whether a working connection has ended
        inbox.report("waiting for a publisher")
        self.read_events(0)  # arms the descriptor, which only signals changes

    def read(self, most: int) -> None:
        """Pass on the messages that are waiting, of which there is at least one."""
        receive = self.socket.recv
        for left in reversed(range(most)):
            parts = [receive(_NOW, copy=False)]
            while parts[-1].more:
                parts.append(receive(_NOW, copy=False))
            arrival = monotonic()
            try:
                frame = wire.decode_frame([part.buffer for part in parts])
            except InputError as error:
                self._inbox.problem(str(error), wire.view_of(parts[0].bytes))
            else:
                frame.arrival = arrival
                self._inbox.put_checked(frame)
            if not (left and self._readable()):
                return

    def _readable(self) -> bool:
        return bool(self.socket.get(_EVENTS) & _READABLE)  # type: ignore[operator]

    def read_events(self, _: int) -> None:
        while self._monitor.poll(0):
            # pyzmq's own parser would import asyncio, which slows the start.
            self._note(int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder))

    def _note(self, event: int) -> None:
        self._lost_at = monotonic() if event & (_REFUSED | zmq.EVENT_DISCONNECTED) else None
        self._dropped = self._connected and event == zmq.EVENT_DISCONNECTED
        self._connected = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
        if self._connected:
            self._inbox.connected()
        elif event & _REFUSED:
            self._inbox.report("waiting for a publisher: the one there has other keys or protocol")
        elif self._dropped:
            self._inbox.report("waiting for the publisher to come back")

    def mend(self, now: float) -> None:
        """ZeroMQ gives up for good on a peer that broke the protocol or the size limit."""
        if self._lost_at is not None and now > self._lost_at + RETRY_AFTER and not self._readable():
            if self._dropped:
                size = limits.MAX_FRAME_BYTES >> 20
                self._inbox.problem(f"a message broke the protocol or was over {size} MiB")
            self._lost_at = None
            self.socket.disconnect(self._inbox.config.url)
            self.socket.connect(self._inbox.config.url)

    def close(self) -> None:
        self.socket.disable_monitor()
        self._monitor.close()
        self.socket.close()
