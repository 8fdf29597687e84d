"""`streamgate replay`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from streamgate.cli import keys
from streamgate.cli.scan_options import Fps, Inhale, Scans, Tick, Timestamps, load_scans
from streamgate.stream import wire
from streamgate.stream.publisher import Publisher
from streamgate.stream.replay import check_speed, replay


def command(
    scans: Scans,
    frames: Annotated[str, typer.Option(metavar="URL", help="Where to publish.")] = wire.FRAMES_URL,
    speed: Annotated[float, typer.Option(help="2 is twice the scan's own pace.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    inhale: Inhale = None,
    fps: Fps = None,
    timestamps: Timestamps = None,
    tick: Tick = None,
    key: keys.Key = None,
    allow: keys.Allow = None,
    insecure: keys.Insecure = False,
) -> None:
    """Publish scans or a recording as a live stream, for `streamgate run`."""
    check_speed(speed)
    clips = load_scans(scans, inhale, fps, timestamps, tick)
    publisher = Publisher(frames, lossless=True, key=key, allow=allow or (), insecure=insecure)
    with suppress(KeyboardInterrupt), publisher:
        if not publisher.wait(0.5):
            print(f"Waiting for streamgate run --frames {publisher.url}", file=sys.stderr)
            publisher.wait()
        total, sent = sum(map(len, clips.values())), 0
        turns = replay(clips, publisher, speed=speed, loop=loop)
        console = Console(stderr=True)
        print(f"Replaying {', '.join(clips)} on {publisher.url}", file=sys.stderr)
        for _ in track(turns, "", None if loop else total, console=console, transient=True):
            sent += 1
        print(f"Sent {sent} frames", file=sys.stderr)
