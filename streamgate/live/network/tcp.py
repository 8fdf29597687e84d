"""Plain TCP for the bridges: reading whole messages, and serving listed peers."""

import ipaddress
import socket
import threading
from collections.abc import Callable, Sequence
from time import monotonic

import numpy as np

from streamgate.data import InputError
from streamgate.live.network.address import Address, listening

POLL = 0.1  # seconds between looks at whether to stop
STALL = 5.0  # seconds without a byte in the middle of a message, after which the peer is dropped
MAX_CONNECTIONS = 16  # at once, to one listener
_SKIPPED_AT_ONCE = 2**20


def tune(connection: socket.socket) -> None:
    """No batching of small messages, and notice within seconds of a pulled cable."""
    connection.settimeout(POLL)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in {"TCP_KEEPIDLE": 2, "TCP_KEEPINTVL": 1, "TCP_KEEPCNT": 3}.items():
        if hasattr(socket, name):  # not on every system
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


class Reader:
    """Reads exact numbers of bytes.

    Raises EOFError once the peer has left between messages or `stopping` is set, and InputError
    for a message that breaks off.
    """

    def __init__(self, connection: socket.socket, stopping: threading.Event) -> None:
        self._receive, self._stopping = connection.recv_into, stopping

    def read(self, size: int, *, first: bool = False) -> memoryview:
        """A message's `first` bytes may take any time to come."""
        data = np.empty(size, np.uint8).data  # takes memory only as the bytes come in
        filled, heard = 0, monotonic()
        while filled < size:
            if self._stopping.is_set():
                raise EOFError
            try:
                count = self._receive(data[filled:])
            except TimeoutError:
                if (filled or not first) and monotonic() > heard + STALL:
                    raise InputError(f"a message stalled for {STALL:g} s") from None
                continue
            except OSError:  # a reset is one more way to leave
                count = 0
            if not count:
                raise InputError("a message was cut short") if filled or not first else EOFError
            filled, heard = filled + count, monotonic()
        return data

    def skip(self, size: int) -> None:
        for done in range(0, size, _SKIPPED_AT_ONCE):
            self.read(min(size - done, _SKIPPED_AT_ONCE))


class Listener:
    """A server socket that accepts only its peers."""

    def __init__(self, address: Address, peers: Sequence[str]) -> None:
        address, self._networks = listening(address, peers)
        try:
            family = socket.AF_INET6 if address.ipv6 else socket.AF_INET
            self._socket = socket.create_server(address, family=family)
        except OSError as error:
            raise InputError(f"cannot listen on {address}: {error.strerror}") from None
        self._socket.settimeout(POLL)
        self.address = Address(*self._socket.getsockname()[:2])

    def serve(
        self,
        handle: Callable[[socket.socket], None],
        refused: Callable[[str], None],
        stopping: threading.Event,
    ) -> None:
        """Run `handle` for each connection in a thread of its own, until `stopping` is set."""

        def run(connection: socket.socket) -> None:
            with connection:
                handle(connection)

        threads: list[threading.Thread] = []
        with self._socket:
            while not stopping.is_set():
                try:
                    connection, (host, *_) = self._socket.accept()
                except (TimeoutError, ConnectionError):
                    continue
                threads = [thread for thread in threads if thread.is_alive()]
                if not any(ipaddress.ip_address(host) in network for network in self._networks):
                    refused(f"refused {host}, which is not among the peers")
                    connection.close()
                elif len(threads) >= MAX_CONNECTIONS:
                    refused(f"refused {host}: {MAX_CONNECTIONS} connections are open already")
                    connection.close()
                else:
                    tune(connection)
                    threads.append(threading.Thread(target=run, args=(connection,), daemon=True))
                    threads[-1].start()
        for thread in threads:
            thread.join()
