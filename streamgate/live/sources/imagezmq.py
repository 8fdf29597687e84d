"""imagezmq://host:port listens for imagezmq's REQ/REP senders; imagezmq+sub:// joins a PUB one."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from time import monotonic
from typing import Any

import msgspec
import numpy as np
import zmq

from streamgate.data import InputError, check_layout, check_view_name, limits, require
from streamgate.imaging import colour
from streamgate.live.config import SourceConfig
from streamgate.live.network import address, tcp
from streamgate.live.sources.inbox import Inbox
from streamgate.protocols import wire
from streamgate.protocols.framing import Framer, view_from

PORT = 5555
SILENT_AFTER = 3.0  # seconds without a frame, after which the sender counts as gone
MAX_SENDERS = 256

jpeg = require("PIL.JpegImagePlugin", "scanners")


class Metadata(msgspec.Struct):
    msg: Any
    dtype: str | None = None  # a JPEG has neither
    shape: tuple[int, ...] = ()


_decode_metadata = msgspec.json.Decoder(Metadata).decode


def receive(config: SourceConfig, inbox: Inbox) -> None:
    colour.prepare()
    where, listens = address.parse(config.url, PORT), config.url.startswith("imagezmq:")
    waiting = f"waiting for an imagezmq sender with REQ_REP={listens}"
    while not inbox.stopping.is_set():
        with _socket(where, config, listens) as socket:
            inbox.report(waiting)
            framers: dict[bytes, Framer] = {}  # by sender, whose clocks are unrelated
            heard = monotonic()
            while not inbox.stopping.is_set():
                try:
                    parts = [socket.recv(copy=False)]
                except zmq.Again:
                    if monotonic() > heard + SILENT_AFTER:
                        inbox.report(waiting)
                        if not listens:  # ZeroMQ never rejoins a peer that broke the size limit
                            break
                    continue
                while parts[-1].more:
                    parts.append(socket.recv(copy=False))
                heard, sender = monotonic(), parts[0].bytes if listens else b""
                if sender not in framers:
                    if len(framers) >= MAX_SENDERS:
                        del framers[next(iter(framers))]
                    framers[sender] = Framer()
                inbox.report("connected")
                _take(parts[2 * listens :], framers[sender], heard, inbox)
                if listens:  # the sender waits for this, whatever became of its frame
                    socket.send(sender, zmq.SNDMORE)
                    socket.send(b"", zmq.SNDMORE)
                    socket.send(b"OK")


@contextmanager
def _socket(where: address.Address, config: SourceConfig, listens: bool) -> Iterator[zmq.Socket]:
    with zmq.Context() as context, context.socket(zmq.ROUTER if listens else zmq.SUB) as socket:
        socket.linger, socket.rcvtimeo = 100, int(1000 * tcp.POLL)
        socket.maxmsgsize, socket.ipv6 = limits.MAX_FRAME_BYTES, where.ipv6
        try:
            if listens:
                where, networks = address.listening(where, config.peers)
                for network in networks:
                    socket.setsockopt_string(zmq.TCP_ACCEPT_FILTER, str(network))
                socket.bind(f"tcp://{where}")
            else:
                socket.subscribe(b"")
                socket.connect(f"tcp://{where}")
        except zmq.ZMQError as error:
            raise InputError(f"cannot open {config.shown}: {error.strerror}") from None
        yield socket


def _take(parts: list[zmq.Frame], framer: Framer, arrival: float, inbox: Inbox) -> None:
    view = None
    try:
        if len(parts) != 2 or len(parts[0]) > wire.MAX_HEADER_BYTES:
            raise InputError("an imagezmq message is a short JSON text and then an image")
        metadata = _decode_metadata(parts[0].buffer)
        said = metadata.msg if isinstance(metadata.msg, dict) else {"view": metadata.msg}
        label, time = said.get("view"), said.get("time", arrival)
        view = check_view_name(inbox.config.view or view_from(str(label or "image")))
        if not (isinstance(time, float | int) and abs(time) < wire.MAX_TIME):
            raise InputError(f"time must be a number of seconds, not {time!r:.40}")
        pixels = _array(metadata, parts[1].buffer) if metadata.dtype else _jpeg(parts[1].buffer)
        inbox.put(framer.frame(view, float(time), pixels, arrival))
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        inbox.problem(str(error), view)


def _array(metadata: Metadata, data: memoryview) -> np.ndarray:
    shape, dtype = metadata.shape, _dtype(metadata.dtype)
    if min(shape, default=0) < 1 or math.prod(shape) * dtype.itemsize != len(data):
        raise InputError(f"{len(data)} bytes are not an image of {shape!r:.60} and type {dtype}")
    pixels = np.ndarray(shape, dtype, data)
    has_components = len(shape) > 2 and shape[-1] < limits.MIN_SIDE
    return colour.brightness(pixels, bgr=True) if has_components else pixels  # OpenCV's order


@lru_cache(maxsize=64)
def _dtype(name: str) -> np.dtype:
    """From `str(array.dtype)`, which is a word such as "uint8", or a code if it is byte-swapped."""
    for dtype in map(np.dtype, "?bBhHiIqQefd"):
        for ordered in (dtype, dtype.newbyteorder()):
            if name == str(ordered):
                return ordered
    raise InputError(f"pixels must be real numbers, not {name!r:.40}")


def _jpeg(data: memoryview) -> np.ndarray:
    try:
        image = jpeg.JpegImageFile(io.BytesIO(data))
        check_layout(image.size[::-1], np.dtype(np.uint8))
        image.draft("L", None)  # decodes the brightness alone
        return np.asarray(image.convert("L"))
    except (SyntaxError, OSError) as error:
        raise InputError(f"the image is not a whole JPEG: {error}") from None
