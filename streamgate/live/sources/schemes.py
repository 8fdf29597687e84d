"""The bridge to each scanner's or lab tool's protocol, by the scheme of its URL."""

from functools import partial
from importlib import import_module

from streamgate.live.config import SourceConfig
from streamgate.live.sources.inbox import Bridge, Inbox

CAPTURE_DEVICES = ("v4l2", "dshow", "avfoundation")  # FFmpeg's names on Linux, Windows and macOS
VIDEO_STREAMS = ("rtsp", "http", "https")


def _run(module: str, config: SourceConfig, inbox: Inbox) -> None:
    """Import a bridge, and with it its libraries, only when it is used."""
    import_module(f"{__package__}.{module}").receive(config, inbox)


SCHEMES: dict[str, Bridge] = {
    "igtl": partial(_run, "igtl"),
    "mrd": partial(_run, "mrd"),
    **dict.fromkeys(("imagezmq", "imagezmq+sub"), partial(_run, "imagezmq")),
    **dict.fromkeys((*CAPTURE_DEVICES, *VIDEO_STREAMS), partial(_run, "video")),
}
