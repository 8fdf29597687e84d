"""Sources and an output that speak the protocols of scanners and lab tools."""

from functools import partial
from importlib import import_module

from streamgate.stream.config import SourceConfig
from streamgate.stream.source import Bridge, Inbox

CAPTURE_DEVICES = ("v4l2", "dshow", "avfoundation")  # FFmpeg's names on Linux, Windows and macOS
VIDEO_STREAMS = ("rtsp", "http", "https")


def _run(module: str, config: SourceConfig, inbox: Inbox) -> None:
    """Import a bridge, and with it its libraries, only when it is used."""
    import_module(f"{__name__}.{module}").receive(config, inbox)


SCHEMES: dict[str, Bridge] = {
    "igtl": partial(_run, "igtl"),
    "mrd": partial(_run, "mrd"),
    **dict.fromkeys(("imagezmq", "imagezmq+sub"), partial(_run, "imagezmq")),
    **dict.fromkeys((*CAPTURE_DEVICES, *VIDEO_STREAMS), partial(_run, "video")),
}
