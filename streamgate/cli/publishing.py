"""What `replay` and `simulate` share: sending clips to a service."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from streamgate.cli.progress import progress
from streamgate.data import Clip
from streamgate.live.clients.publisher import Publisher
from streamgate.live.clients.replay import replay

Url = Annotated[str, typer.Option(metavar="URL", help="Where to publish.")]
Speed = Annotated[float, typer.Option(help="2 is twice real time.")]


def publish(
    clips: Mapping[str, Clip],
    url: str,
    speed: float,
    *,
    loop: bool = False,
    key: Path | None,
    allow: list[Path] | None,
    insecure: bool,
) -> None:
    """Wait for a reader, and send every frame, or until Ctrl-C."""
    publisher = Publisher(url, lossless=True, key=key, allow=allow or (), insecure=insecure)
    total, sent = 0 if loop else sum(map(len, clips.values())), 0
    with suppress(KeyboardInterrupt), publisher:
        if not publisher.wait(0.5):
            print(f"Waiting for streamgate run --frames {publisher.url}", file=sys.stderr)
            publisher.wait()
        print(f"Publishing {', '.join(clips)} on {publisher.url}", file=sys.stderr)
        with progress() as track:
            for _ in track(replay(clips, publisher, speed=speed, loop=loop), "Sending", total):
                sent += 1
    print(f"Sent {sent} frames", file=sys.stderr)
