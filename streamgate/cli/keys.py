"""The options by which a command proves who it is, and knows who is at the other end."""

from pathlib import Path
from typing import Annotated

import typer

_PANEL = "Between machines"

Key = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="This program's .key_secret.", rich_help_panel=_PANEL),
]
Server = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The other end's public .key.", rich_help_panel=_PANEL),
]
Allow = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A public .key that may connect.", rich_help_panel=_PANEL),
]
Insecure = Annotated[
    bool,
    typer.Option("--insecure", help="Bind beyond loopback without keys.", rich_help_panel=_PANEL),
]
