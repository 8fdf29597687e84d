"""The other ends of the bridges, on loopback, and ways to wait for what they send."""

import signal
import socket
import warnings
from contextlib import contextmanager

import imagezmq
import numpy as np
import pyigtl
from live import PATIENCE, free_url, until

from streamgate.data import Frame
from streamgate.live.config import SourceConfig
from streamgate.live.sources.sources import Sources

with warnings.catch_warnings():
    import ismrmrd

SAGITTAL = {"read_dir": (0, 1, 0), "phase_dir": (0, 0, -1), "slice_dir": (-1, 0, 0)}  # feet down


def free_port():
    return int(free_url().rpartition(":")[2])


def picture(seed=0, shape=(12, 16), dtype="u1"):
    return np.random.default_rng(seed).integers(0, 120, shape).astype(dtype)


def source(url, **settings):
    return Sources([SourceConfig(url, **settings)])


def take(sources, count):
    """The next frames and problems, of which there must be exactly `count`."""
    items = []
    until(lambda: items.extend(sources.receive(0.02)) or len(items) >= count)
    assert len(items) == count, items
    return items


def take_until(sources, view):
    """All up to and with a frame of `view`."""
    items = []

    def arrived():
        items.extend(sources.receive(0.02))
        return items and isinstance(items[-1], Frame) and items[-1].view == view

    until(arrived)
    return items


def connect(port, source_host="127.0.0.1"):
    def attempt():
        try:
            return socket.create_connection(("127.0.0.1", port), PATIENCE, (source_host, 0))
        except ConnectionRefusedError:
            return None

    return until(attempt)


def igtl_message(pixels, device="probe", timestamp=1.0, version=1, **options):
    message = pyigtl.ImageMessage(pixels, device_name=device, timestamp=timestamp, **options)
    message.header_version = version
    if version == 2:
        message.metadata = {"PatientName": "Doe^Jane"}
    return message


@contextmanager
def pyigtl_server(port):
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    server = pyigtl.OpenIGTLinkServer(port=port, local_server=True)
    for number, handler in handlers.items():  # it puts in its own
        signal.signal(number, handler)
    try:
        yield server
    finally:
        server.stop()


def mrd_image(pixels, stamp=0, meta=None, **fields):
    image = ismrmrd.Image.from_array(
        pixels, transpose=False, acquisition_time_stamp=stamp, **fields
    )
    image.meta = meta or {}
    return image


@contextmanager
def mrd_session(port, source_host="127.0.0.1"):
    """Yields a function that sends one message. At the end, the server must answer CLOSE."""
    with connect(port, source_host) as connection, connection.makefile("rwb") as stream:
        with ismrmrd.ProtocolSerializer(stream) as serializer:
            yield lambda message: (serializer.serialize(message), stream.flush())
        assert list(ismrmrd.ProtocolDeserializer(stream).deserialize()) == []


@contextmanager
def imagezmq_sender(port, **options):
    with imagezmq.ImageSender(f"tcp://127.0.0.1:{port}", **options) as peer:
        peer.zmq_socket.rcvtimeo, peer.zmq_socket.linger = int(1000 * PATIENCE), 0
        yield peer
