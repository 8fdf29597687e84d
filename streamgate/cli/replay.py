"""`streamgate replay`."""

from typing import Annotated

import typer

from streamgate.cli import keys, publishing
from streamgate.cli.groups import with_groups
from streamgate.cli.progress import progress
from streamgate.cli.scan_options import Scans
from streamgate.live.clients.replay import check_speed
from streamgate.protocols import wire


@with_groups
def command(
    scans: Scans,
    frames: publishing.Url = wire.FRAMES_URL,
    speed: publishing.Speed = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end.")] = False,
    key: keys.Key = None,
    allow: keys.Allow = None,
    insecure: keys.Insecure = False,
) -> None:
    """Publish scans or a recording as a live stream, for `streamgate run`."""
    check_speed(speed)
    with progress() as track:
        clips = scans.read(track)
    publishing.publish(clips, frames, speed, loop=loop, key=key, allow=allow, insecure=insecure)
