"""Where volumes go. They are patient images, so a reader needs the rights of the control socket."""

import select
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np
import zmq

from streamgate.data import InputError
from streamgate.data.volume import Volume
from streamgate.live.config import Config
from streamgate.live.network import address, tcp
from streamgate.live.network.sockets import Sockets, is_local
from streamgate.protocols.wire_volume import encode_volume

IGTL_PORT = 18946
SLOW_AFTER = 30.0  # seconds for a client to take one volume, after which it is dropped
SEND_BUFFER = 2**18  # bytes; a small one keeps a slow client from reading the distant past


class ZmqServer:
    def __init__(self, url: str, config: Config) -> None:
        security = config.security
        self._sockets = Sockets(security.key, insecure=security.insecure)
        self._socket = self._sockets.bind(
            zmq.PUB, url, security.controllers, sndhwm=2, sndbuf=SEND_BUFFER, maxmsgsize=4096
        )
        self.url = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def publish(self, volume: Volume, more: dict[str, Any]) -> None:
        self._socket.send_multipart(encode_volume(volume, **more), copy=False)


class IgtlServer:
    """Each client has a thread that sends it the newest volume, and skips any in between."""

    def __init__(self, url: str, config: Config) -> None:
        from streamgate.protocols import igtl_codec  # needs an extra

        where, security = address.parse(url, IGTL_PORT), config.security
        if not security.insecure and (security.key or not is_local(f"tcp://{where}")):
            raise InputError(
                f"the volume holds patient images, and {url} cannot ask for a controller's key: "
                "publish it on tcp://, or set insecure to let all of igtl_peers in"
            )
        listener = tcp.Listener(where, config.igtl_peers)
        self.url, self._codec = f"igtl://{listener.address}", igtl_codec
        self._newest: Volume | None = None
        self._changed = threading.Condition()
        arguments = self._serve, lambda _: None, threading.Event()
        threading.Thread(target=listener.serve, args=arguments, daemon=True).start()

    def publish(self, volume: Volume, _: dict[str, Any]) -> None:
        with self._changed:
            self._newest = volume
            self._changed.notify_all()

    def _serve(self, client: socket.socket) -> None:
        client.settimeout(SLOW_AFTER)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)
        shown = self._newest  # which may be long past
        with suppress(OSError):  # the client has left, or is too slow
            # Queries are ignored.
            while not select.select([client], [], [], 0)[0] or client.recv(2**16):
                with self._changed:
                    if self._newest is shown:
                        self._changed.wait(1.0)
                    volume = self._newest
                if volume and volume is not shown:
                    client.sendall(self._encode(shown := volume))

    def _encode(self, volume: Volume) -> bytes:
        """Slicer has no NaN, so a voxel without data is 0."""
        now, unseen = time.time(), sum(not seen for seen in volume.seen.values())
        state = f"extrapolated in {unseen} of {len(volume.seen)} views" if unseen else "seen"
        image = self._codec.encode_image("Volume", now, np.nan_to_num(volume.voxels), volume.affine)
        return self._codec.encode_string("VolumeState", now, state) + image


Server = ZmqServer | IgtlServer


def open_servers(config: Config) -> list[Server]:
    return [
        IgtlServer(url, config) if url.startswith("igtl://") else ZmqServer(url, config)
        for url in config.volume
    ]
