"""mrd://host:port: the server to which a scanner streams images in the MRD session protocol."""

import socket
from contextlib import suppress
from time import monotonic
from typing import Any

from streamgate.data import InputError
from streamgate.data.geometry import from_affine
from streamgate.live.config import SourceConfig
from streamgate.live.network import address, tcp
from streamgate.live.sources.inbox import Inbox
from streamgate.protocols import mrd_codec, mrd_image
from streamgate.protocols.framing import Framer

PORT = 9002
DAY = 86_400.0  # seconds; stamps count from midnight
GEOMETRY = slice(mrd_codec.ImageHeader.matrix_size.offset, mrd_codec.ImageHeader.average.offset)


def receive(config: SourceConfig, inbox: Inbox) -> None:
    listener = tcp.Listener(address.parse(config.url, PORT), config.peers)
    waiting = f"waiting for an MRD client to connect to {listener.address}"
    sessions: set[socket.socket] = set()

    def serve(connection: socket.socket) -> None:
        sessions.add(connection)
        inbox.connected("connected, and waiting for images")
        try:
            _read(tcp.Reader(connection, inbox.stopping), config.tick, inbox)
        except InputError as error:
            inbox.problem(str(error))
        except EOFError:
            pass
        sessions.remove(connection)
        if not sessions:
            inbox.report(waiting)
        with suppress(OSError):  # the client may have left
            connection.sendall(mrd_codec.CLOSE_MESSAGE)

    inbox.report(waiting)
    # A stranger's knock is no problem of the stream: it must not close the gate.
    listener.serve(serve, lambda why: inbox.report(f"{waiting}; {why}"), inbox.stopping)


def _read(reader: tcp.Reader, tick: float, inbox: Inbox) -> None:
    """Pass on the images of one session, up to its CLOSE."""
    framer, stamps, time = Framer(), _Stamps(), 0.0
    known: dict[str, tuple[object, dict[str, Any]]] = {}  # by view: a header's part, its geometry
    for message in mrd_codec.read_messages(reader):
        if message is mrd_codec.K_SPACE:
            if not known:
                inbox.report("connected, but getting k-space: send reconstructed images")
            continue
        arrival, (header, attributes, data) = monotonic(), message
        if not mrd_image.shows_anatomy(header):
            continue
        view = mrd_image.view_name(header)
        stamp = framer.time(header.acquisition_time_stamp * tick, arrival)
        time = stamp + DAY * max(0, round((time - stamp) / DAY))
        origin = (bytes(header)[GEOMETRY], mrd_image.directions(attributes))
        pixels = mrd_image.magnitude(data)
        if view not in known or known[view][0] != origin:
            affine = mrd_image.affine(header, attributes)
            known[view] = origin, {} if affine is None else from_affine(affine, pixels.ndim)
        inbox.report("connected")
        frame = framer.frame(view, time, pixels, arrival, **known[view][1])
        if pixels.ndim == 2 and stamps.are_shared(header):
            frame.clock = f"{frame.clock} {view}"
        inbox.put(frame)


class _Stamps:
    """Slices that carry one time stamp were, as a rule, still taken in turn."""

    def __init__(self) -> None:
        self._stamp = 0
        self._place: tuple[float, ...] = ()
        self._shared = False

    def are_shared(self, header: Any) -> bool:
        """Whether that has been seen in this session, up to this image."""
        stamp, place = header.acquisition_time_stamp, mrd_image.place(header)
        self._shared |= 0 < stamp == self._stamp and place != self._place
        self._stamp, self._place = stamp, place
        return self._shared
