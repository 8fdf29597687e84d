"""`streamgate record`."""

import math
import threading
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from streamgate.cli import keys
from streamgate.cli.commentary import Line, commentary
from streamgate.cli.service_options import Frames, configure, on_interrupt
from streamgate.data import Frame, InputError
from streamgate.live.clients.tap import Tap
from streamgate.live.network.sockets import Sockets
from streamgate.live.outputs.recorder import Recorder
from streamgate.live.outputs.sink import Outlet
from streamgate.live.sources.inbox import Problem
from streamgate.live.sources.sources import Sources


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE.mcap", show_default=False)],
    frames: Frames = None,
    results: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Record this service's results and references too."),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after this long.", show_default="on Ctrl-C")
    ] = None,
    config_file: Annotated[
        Path | None,
        typer.Option("--config", metavar="FILE", help="Sources, views and keys, as for run."),
    ] = None,
    server: keys.Server = None,
) -> None:
    """Record a stream without gating it. To record a whole run, use run --record."""
    config, stopping = configure(config_file, frames), threading.Event()
    on_interrupt(stopping.set)
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        key, insecure = config.security.key, config.security.insecure
        sockets = stack.enter_context(Sockets(key, insecure=insecure))
        tap = stack.enter_context(Tap(results, server and key, server)) if results else None
        sources = stack.enter_context(
            Sources(config.sources, config.views, sockets, config.breathing)
        )
        outlet = Outlet(Recorder(file, config, gated=False))
        stack.callback(outlet.close)

        def lines() -> list[Line]:
            found = [(url, state, state) for url, state in sources.states.items()]
            found += [(subject, "", f"{count} so far") for subject, count in counts.copy().items()]
            return [*found, (str(file), outlet.state[:3], outlet.state)]

        stack.enter_context(commentary(lines))
        end = monotonic() + (math.inf if seconds is None else seconds)
        while not (stopping.is_set() or outlet.failure or monotonic() > end):
            for item in sources.receive(0.05):
                counts[_write(outlet, item)] += 1
            if tap:
                tap.drain(outlet)
        if tap:
            tap.finish(outlet)
            counts["results"] = tap.results
    print(f"{file}: " + (", ".join(f"{n} {what}" for what, n in counts.items()) or "nothing came"))
    if problem := (outlet.state != "ok" and outlet.state) or (tap and tap.problem):
        raise InputError(f"{file}: {problem}")


def _write(outlet: Outlet, item: Frame | Problem) -> str:
    if isinstance(item, Frame):
        outlet.frame(item, None)
        return f"frames of {item.view}"
    outlet.event(item.event)
    return "refused messages"
