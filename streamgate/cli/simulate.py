"""`streamgate simulate`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from streamgate.analysis.belt import Belt
from streamgate.cli import keys, publishing
from streamgate.data import InputError
from streamgate.live.clients.replay import check_speed
from streamgate.protocols import wire


def command(
    views: Annotated[
        str, typer.Option(help="Any number of mr, us, vol, tracked and us3d.")
    ] = "mr us",
    timing: Annotated[
        str, typer.Option(help="simultaneous, interleaved or sequential.")
    ] = "simultaneous",
    turn: Annotated[float, typer.Option(min=1, help="Seconds for each sequential view.")] = 45.0,
    seconds: Annotated[float, typer.Option(help="When to stop.")] = 3600.0,
    speed: publishing.Speed = 1.0,
    size: Annotated[int, typer.Option(max=2048, help="Pixels along a frame's side.")] = 192,
    fps: Annotated[
        float | None, typer.Option(help="For each view.", show_default="4 to 20, by kind")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Which person.")] = 0,
    variation: Annotated[
        float, typer.Option(min=0, max=0.5, help="Between breaths; 0.3 is irregular.")
    ] = 0.1,
    drift: Annotated[float, typer.Option(help="mm per minute, towards the feet.")] = 0.0,
    cough: Annotated[list[float] | None, typer.Option(metavar="AT", help="Cough then.")] = None,
    hold: Annotated[
        list[float] | None, typer.Option(metavar="AT", help="Hold the breath in then, for 12 s.")
    ] = None,
    trace: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Breathe as recorded: times, and mm rising on inhaling."),
    ] = None,
    frames: publishing.Url = wire.FRAMES_URL,
    key: keys.Key = None,
    allow: keys.Allow = None,
    insecure: keys.Insecure = False,
) -> None:
    """Publish a simulated person's scan as a live stream, for `streamgate run`."""
    from streamgate_sim import acquire  # brings numba, which --help need not wait for
    from streamgate_sim.streaming import stream

    check_speed(speed)
    coughs, holds = cough or [], hold or []
    if not all(map(math.isfinite, (turn, variation, drift, *coughs, *holds))):
        raise InputError("--turn, --variation, --drift, --cough and --hold take finite numbers")
    belt = Belt.read(trace) if trace else None
    scan = acquire(
        seed,
        views.replace(",", " ").lower(),
        timing=timing,
        training=turn,
        size=size,
        fps=fps,
        variation=variation,
        drift=drift,
        coughs=coughs,
        holds=[(at, 12.0) for at in holds],
        trace=belt and (belt.times, belt.values),
    )
    clips = stream(scan, 0.0, seconds)
    publishing.publish(clips, frames, speed, key=key, allow=allow, insecure=insecure)
