"""What the commands that take in frames have in common."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from streamgate.live.config import Config, load_config, to_table
from streamgate.protocols import wire

SWITCH_INTERVAL = 1e-4  # seconds for which another thread can keep a frame from Python's lock

Frames = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL",
        help="A source: tcp, ipc, igtl, mrd, imagezmq or video. Repeat it for several.",
        show_default=wire.FRAMES_URL,
    ),
]


def configure(
    path: Path | None, frames: list[str] | None, outputs: list[str] | None = None, **options: Any
) -> Config:
    """The file's settings under the options. A URL keeps the settings that the file gives it."""
    for key, urls in ("source", frames), ("output", outputs):
        if urls:
            known = {table["url"]: table for table in to_table(load_config(path))[key]}
            options[key] = [known.get(url, {"url": url}) for url in urls]
    return load_config(path, **options)


def on_interrupt(stop: Callable[[], object]) -> None:
    """Call `stop` on Ctrl-C, SIGTERM or a closed terminal. A second Ctrl-C or SIGTERM kills."""

    def handle(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop()

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    # Both the shell and the kernel send a hang-up, and nohup asks for it to be ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: stop())
