"""`streamgate output`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Annotated

import typer

from streamgate.cli import keys
from streamgate.cli.commentary import LOOK_EVERY, Line, commentary, output_lines
from streamgate.cli.service_options import SWITCH_INTERVAL, on_interrupt
from streamgate.live.clients.subscriber import Subscriber
from streamgate.live.outputs.equipment import Equipment
from streamgate.protocols import wire


def command(
    urls: Annotated[
        list[str],
        typer.Argument(metavar="URL", help="Such as serial:///dev/ttyUSB0.", show_default=False),
    ],
    results: Annotated[
        str, typer.Option(metavar="URL", help="The service's --results.")
    ] = wire.RESULTS_URL,
    key: keys.Key = None,
    server: keys.Server = None,
) -> None:
    """Put the gate of a service that runs elsewhere on a serial port."""
    stopping = threading.Event()
    on_interrupt(stopping.set)
    sys.setswitchinterval(SWITCH_INTERVAL)
    with ExitStack() as stack:
        equipment = stack.enter_context(Equipment(urls))
        gate = stack.enter_context(
            Subscriber(results, key=key, server=server, on_decision=equipment.follow)
        )

        def lines() -> Iterator[Line]:
            heard = "heard" if gate.status else "silent, so the gate is closed"
            yield results, heard, heard
            yield from output_lines(equipment.states)

        stack.enter_context(commentary(lines))
        while not stopping.wait(LOOK_EVERY):  # on Windows, Ctrl-C does not end an endless wait
            pass
