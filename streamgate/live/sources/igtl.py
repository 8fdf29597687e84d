"""igtl://host:port: the client of an OpenIGTLink server, such as PLUS or 3D Slicer."""

import socket
from time import monotonic

from streamgate.data import InputError, check_view_name
from streamgate.imaging import colour
from streamgate.live.config import SourceConfig
from streamgate.live.network import address, tcp
from streamgate.live.sources.inbox import Inbox
from streamgate.protocols import igtl_codec
from streamgate.protocols.framing import Framer, view_from
from streamgate.protocols.igtl_image import Assembler, geometry, image_axes, tracked_geometry

PORT = 18944
PATIENT = "geometry=patient"  # the URL's word that positions are the patient's, not a tracker's
TRACKER = "geometry=tracker"  # and that they are a tracker's, in which views can be compounded
POSE = "ImageTo"  # how PLUS's name for the transform from pixels to mm begins
CONNECT_TIMEOUT = 1.0  # seconds


def receive(config: SourceConfig, inbox: Inbox) -> None:
    server = address.parse(config.url, PORT, [PATIENT, TRACKER])
    colour.prepare()
    while True:
        try:
            with socket.create_connection(server, CONNECT_TIMEOUT) as connection:
                tcp.tune(connection)
                inbox.connected("connected, and waiting for IMAGE messages")
                _read(tcp.Reader(connection, inbox.stopping), config, inbox)
        except EOFError:
            inbox.report("waiting for the OpenIGTLink server to come back")
        except OSError as error:
            inbox.report(f"waiting for an OpenIGTLink server ({error.strerror or error})")
        except InputError as error:
            inbox.problem(f"{error}; reconnecting")
        if inbox.stopping.wait(tcp.POLL):
            return


def _read(reader: tcp.Reader, config: SourceConfig, inbox: Inbox) -> None:
    """Pass on a connection's images. A bad one is skipped where the next can still be found."""
    framer, assembler, patient = Framer(), Assembler(), config.url.endswith(PATIENT)
    tracked, pose, pose_device = config.url.endswith(TRACKER), None, None
    while True:
        header = igtl_codec.decode_header(reader.read(igtl_codec.HEADER.size, first=True))
        # A server may send the pose in several frames of reference; the first is kept to.
        is_pose = tracked and header.kind == b"TRANSFORM" and header.device.startswith(POSE)
        if is_pose and header.device == (pose_device := pose_device or header.device):
            pose = igtl_codec.decode_transform(header, reader.read(header.size))
            continue
        if header.kind != b"IMAGE":
            reader.skip(header.size)
            continue
        body = reader.read(header.size)
        arrival, view = monotonic(), None
        try:
            view = check_view_name(view_from(header.device) or config.view or "image")
            image = igtl_codec.decode_image(header, body)
            voxels = assembler.add(view, image)
            if voxels is None:
                continue
            pixels = colour.brightness(voxels)
            pixels = pixels.reshape([image.shape[axis] for axis in image_axes(image.shape)])
            if tracked:
                where, pose = tracked_geometry(image, pose), None  # a pose serves one image
            else:
                where = geometry(image.shape, image.placement, image.ras, patient)
            frame = framer.frame(view, framer.time(header.time, arrival), pixels, arrival, **where)
        except InputError as error:
            inbox.problem(str(error), view)
        else:
            inbox.report("connected")
            inbox.put(frame)
