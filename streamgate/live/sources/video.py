"""A capture device or a network video stream, through FFmpeg."""

from contextlib import closing
from time import monotonic
from typing import Any
from urllib.parse import parse_qsl, unquote

from streamgate.data import InputError, limits, require
from streamgate.live.config import SourceConfig
from streamgate.live.sources.inbox import Inbox
from streamgate.protocols.framing import Framer

TIMEOUTS = (5.0, 2.0)  # seconds to open, and without data
RETRY_AFTER = 0.5  # seconds
# Frames that queue while FFmpeg works out the format are dropped, and nothing is read ahead.
LIVE = {"fflags": "nobuffer", "analyzeduration": "500000"}
# By scheme. RTSP over UDP would open ports that anyone could send to.
NETWORK = {"rtsp": {"rtsp_transport": "tcp"}, "https": {"tls_verify": "1"}, "http": {}}

av = require("av", "scanners")


def receive(config: SourceConfig, inbox: Inbox) -> None:
    while True:
        try:
            with closing(_open(config.url)) as container:
                inbox.connected("connected, and waiting for video")
                _read(container, config.view or "video", inbox)
            inbox.report("waiting for the video to come back")
        except av.FFmpegError as error:  # its own text has the URL, which may hold a password
            inbox.report(f"waiting for video ({error.strerror})")
        if inbox.stopping.wait(RETRY_AFTER):
            return


def _open(url: str) -> Any:
    scheme, _, rest = url.partition("://")
    if scheme in NETWORK:
        return av.open(url, container_options=LIVE | NETWORK[scheme], timeout=TIMEOUTS)
    device, _, query = rest.partition("?")
    try:
        driver = av.ContainerFormat(scheme, "r")
    except ValueError:
        raise InputError(f"{scheme}:// devices do not exist on this operating system") from None
    options = LIVE | dict(parse_qsl(query))
    return av.open(unquote(device), format=driver.name, container_options=options, timeout=TIMEOUTS)


def _read(container: Any, view: str, inbox: Inbox) -> None:
    if not container.streams.video:
        return inbox.problem("the stream has no video")
    stream, framer = container.streams.video[0], Framer()
    stream.codec_context.options = {"max_pixels": str(limits.MAX_FRAME_BYTES // 4)}
    # For a format without timestamps, such as a camera's MJPEG, FFmpeg makes up 25 frames/s.
    stamped = not container.format.flags & av.format.Flags.no_timestamps.value
    to_grey = av.video.reformatter.VideoReformatter()
    for packet in container.demux(stream):
        if inbox.stopping.is_set():
            return
        arrival = monotonic()
        try:
            images = packet.decode()
        except av.InvalidDataError:
            inbox.problem("a video frame is damaged", view)
            continue
        for image in images:
            if image.is_corrupt:
                inbox.problem("a video frame is damaged", view)
                continue
            time = image.time if stamped and image.time is not None else arrival
            pixels = to_grey.reformat(image, format="gray").to_ndarray().copy()
            inbox.report("connected")
            inbox.put(framer.frame(view, time, pixels, arrival))
