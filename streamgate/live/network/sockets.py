"""ZeroMQ sockets that are either on this machine alone, or locked with CURVE keys."""

import ipaddress
from collections.abc import Sequence
from typing import Any, Self
from urllib.parse import urlsplit

import zmq

from streamgate.data import InputError
from streamgate.live.network.address import check_ipv6
from streamgate.live.network.keys import KeyFile, read_keys


def is_local(url: str) -> bool:
    """Whether only this machine can be at the other end."""
    try:
        parts = urlsplit(url)
        return (
            parts.scheme == "ipc"
            or parts.hostname == "localhost"
            or ipaddress.ip_address(parts.hostname or "").is_loopback
        )
    except ValueError:
        return False


class Closing:
    """Lets a class with `close` be used in a `with` statement."""

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Sockets(Closing):
    """Makes the sockets of one program. `key` is its .key_secret file, from `streamgate keygen`."""

    def __init__(self, key: KeyFile | None = None, *, insecure: bool = False) -> None:
        self._keys = None if key is None else read_keys(key)
        if self._keys and not self._keys[1]:
            raise InputError(f"{key} is a public key; a program's own key is its .key_secret file")
        self._insecure = insecure
        self._context = zmq.Context()
        self._authenticator: Any = None
        self._made: list[zmq.Socket] = []

    def make(self, kind: int, **options: Any) -> zmq.Socket:
        socket = self._context.socket(kind)
        self._made = [*(made for made in self._made if not made.closed), socket]
        for name, value in {"linger": 0, **options}.items():
            setattr(socket, name, value)
        return socket

    def bind(
        self, kind: int, url: str, allow: Sequence[KeyFile] = (), **options: Any
    ) -> zmq.Socket:
        """With a key, only the holders of the public keys in `allow` get through."""
        socket = self.make(kind, ipv6=check_ipv6(url), **options)
        if self._keys:
            self._admit(socket, {read_keys(path)[0] for path in allow})
        elif allow:
            raise InputError("a list of allowed keys needs this program's own key as well")
        elif "://" in url and not (is_local(url) or self._insecure):
            raise InputError(
                f"{url} can be reached from other machines: give keys (streamgate keygen), "
                "or set insecure to let anyone on the network in"
            )
        _attach(socket.bind, url.replace("//localhost:", "//127.0.0.1:"))
        return socket

    def connect(
        self, kind: int, url: str, server: KeyFile | None, watch: int = 0, **options: Any
    ) -> zmq.Socket:
        """`server` is the other end's public key. `watch` is the events to monitor, if any."""
        socket = self.make(kind, tcp_keepalive=1, tcp_keepalive_idle=2, tcp_keepalive_intvl=1)
        for name, value in {"ipv6": check_ipv6(url), **options}.items():
            setattr(socket, name, value)
        if server is not None:
            if not self._keys:
                raise InputError(f"the server key for {url} needs this program's own key as well")
            socket.curve_publickey, socket.curve_secretkey = self._keys
            socket.curve_serverkey = read_keys(server)[0]
        elif self._keys and not self._insecure:
            raise InputError(f"with a key of our own, {url} needs the server's public key as well")
        if watch:
            socket.get_monitor_socket(watch)
        _attach(socket.connect, url)
        return socket

    def _admit(self, socket: zmq.Socket, keys: set[bytes]) -> None:
        from zmq.auth.thread import ThreadAuthenticator  # slow to import, as it brings asyncio

        if self._authenticator is None:
            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
        domain = str(id(socket))
        self._authenticator.configure_curve_callback(domain, _KnownKeys(keys))
        socket.zap_domain, socket.curve_server = domain.encode(), True
        socket.curve_publickey, socket.curve_secretkey = self._keys or (b"", b"")

    def close(self) -> None:
        if self._authenticator is not None:
            self._authenticator.stop()
            self._authenticator = None
        for socket in self._made:
            socket.close()
        self._context.term()


class _KnownKeys(frozenset[bytes]):
    def callback(self, domain: str, key: bytes) -> bool:
        return key in self


def _attach(method: Any, url: str) -> None:
    if not url.startswith(("tcp://", "ipc://")):
        raise InputError(f"{url!r} is not an address such as tcp://127.0.0.1:5555 or ipc://PATH")
    try:
        method(url)
    except zmq.ZMQError as error:
        raise InputError(f"cannot {method.__name__} {url}: {error.strerror}") from None
