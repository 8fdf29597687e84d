"""`streamgate monitor`."""

import asyncio
import os
import sys
import threading
from typing import Annotated

import typer

from streamgate.cli import keys
from streamgate.cli.service_options import on_interrupt
from streamgate.protocols import wire


def command(
    results: Annotated[
        str, typer.Option(metavar="URL", help="The service's --results.")
    ] = wire.RESULTS_URL,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The page's port on this machine; 0 is any.")
    ] = 5558,
    key: keys.Key = None,
    server: keys.Server = None,
    until_eof: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Serve a live, read-only page that shows a running service."""
    on_interrupt(sys.exit)
    if until_eof:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    from streamgate.monitor.live.server import serve  # needs the extra, which --help must not

    def ready(url: str) -> None:
        print(f"Monitor: {url}", flush=True)

    asyncio.run(serve(results, port, ready, key=key, server=server))


def _end_with_parent() -> None:
    """The demo holds our input open, so it closes even if the demo is killed."""
    os.read(0, 1)
    os._exit(0)
