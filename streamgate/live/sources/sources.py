"""Frames from any number of sources, in one stream."""

import math
import socket
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from time import monotonic
from typing import Any

import zmq

from streamgate.data import Breathing, Frame, InputError
from streamgate.live.config import SourceConfig, ViewConfig
from streamgate.live.network.sockets import Closing, Sockets
from streamgate.live.sources.inbox import Inbox, Problem
from streamgate.live.sources.zeromq import ZmqSource

MAX_BATCH = 256  # messages from one publisher in one `receive`, so that a flood starves nobody
IDLE = 1e-3  # seconds
MAX_UNREAD_BYTES = 256 * 2**20  # from bridges, which wait beyond it
_ITEM_BYTES = 1024  # what a frame or problem takes beside its pixels
# The module for each URL scheme. It is imported, with its libraries, only when it is used.
BRIDGES = {"igtl": "igtl", "mrd": "mrd", "imagezmq": "imagezmq", "imagezmq+sub": "imagezmq"}
BRIDGES |= dict.fromkeys(("v4l2", "dshow", "avfoundation", "rtsp", "http", "https"), "video")


class Sources(Closing):
    """Runs the sources until it is closed.

    with Sources([SourceConfig("igtl://127.0.0.1:18944")]) as sources:
        for item in sources.receive(0.1): ...
    """

    def __init__(
        self,
        configs: Sequence[SourceConfig],
        views: Mapping[str, ViewConfig] | None = None,
        sockets: Sockets | None = None,
        breathing: Breathing | None = None,
    ) -> None:
        self._breathing = breathing
        self._unread: deque[Frame | Problem] = deque()
        self._unread_bytes = 0
        self._failure: BaseException | None = None
        self._stopping = threading.Event()
        self._inboxes: list[Inbox] = []
        self._publishers: list[ZmqSource] = []
        with ExitStack() as stack:
            sockets = sockets or stack.enter_context(Sockets())
            self._bell, self._rope = map(stack.enter_context, socket.socketpair())
            self._rope.setblocking(False)
            self._readers: dict[Any, Callable[[int], object]] = {
                self._bell.fileno(): lambda _: self._bell.recv(4096)
            }
            for config in configs:
                self._start(config, views or {}, sockets, stack)
            self._poller = zmq.Poller()
            for source in self._readers:
                self._poller.register(source, zmq.POLLIN)
            self._stack = stack.pop_all()

    def _start(
        self,
        config: SourceConfig,
        views: Mapping[str, ViewConfig],
        sockets: Sockets,
        stack: ExitStack,
    ) -> None:
        scheme = config.url.partition("://")[0]
        if scheme in ("tcp", "ipc"):
            inbox = Inbox(config, views, self._unread.append, self._stopping, self._breathing)
            publisher = ZmqSource(inbox, sockets)
            stack.callback(publisher.close)
            self._publishers.append(publisher)
            self._readers[publisher.events_fd] = publisher.read_events
            self._readers[publisher.socket] = publisher.read
        else:
            if scheme not in BRIDGES:
                known = ", ".join(f"{name}://" for name in ("tcp", "ipc", *BRIDGES))
                raise InputError(f"the source {config.shown!r} must start with one of {known}")
            inbox = Inbox(config, views, self._hand_over, self._stopping, self._breathing)
            thread = threading.Thread(target=self._run, args=(BRIDGES[scheme], inbox), daemon=True)
            thread.start()
            stack.callback(thread.join, 2.0)
            stack.callback(self._stopping.set)
        self._inboxes.append(inbox)

    @property
    def states(self) -> dict[str, str]:
        """What each source is doing, in words, by URL."""
        states: dict[str, str] = {}
        for number, inbox in enumerate(self._inboxes, 1):
            url = inbox.config.shown  # two channels of one camera may differ only in a hidden part
            states[f"{url} ({number})" if url in states else url] = inbox.state
        return states

    def receive(self, timeout: float) -> list[Frame | Problem]:
        """All that has arrived, oldest first. It may return early with nothing."""
        start = monotonic()
        found = self._poller.poll(math.ceil(1000 * timeout))
        # A frame that had to be waited for has no backlog behind it, and looking would delay it.
        most = 1 if monotonic() - start > IDLE else MAX_BATCH
        for ready, _ in found:
            self._readers[ready](most)
        if self._failure:
            raise self._failure
        self._unread_bytes, unread = 0, self._unread
        if len(unread) == 1:
            return [unread.popleft()]
        if not unread:
            self.mend()
        return [unread.popleft() for _ in range(len(unread))]

    def mend(self) -> None:
        """Reconnect where ZeroMQ has given up. `receive` does so whenever it is idle."""
        for publisher in self._publishers:
            publisher.mend(monotonic())

    def wake(self) -> None:
        """Make `receive` return. Any thread may call this."""
        with suppress(OSError):  # it is ringing already, or closed
            self._rope.send(b"!")

    def _hand_over(self, item: Frame | Problem) -> None:
        while self._unread_bytes > MAX_UNREAD_BYTES:
            if self._stopping.wait(0.005):
                return
        self._unread_bytes += _ITEM_BYTES + (item.pixels.nbytes if isinstance(item, Frame) else 0)
        self._unread.append(item)
        self.wake()

    def _run(self, bridge: str, inbox: Inbox) -> None:
        try:
            import_module(f"{__package__}.{bridge}").receive(inbox.config, inbox)
        except Exception as error:  # raised again by `receive`
            self._failure = error
            self.wake()

    def close(self) -> None:
        self._stack.close()
