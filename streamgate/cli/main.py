"""The `streamgate` command. Each subcommand is `command` in the module of its name."""

import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from streamgate.data import InputError

COMMANDS = (
    *("demo", "run", "output", "control", "monitor", "probe", "keygen"),
    *("simulate", "replay", "record", "latency", "analyse", "fit", "stack"),
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"streamgate {version('streamgate')}")
        raise typer.Exit


def about(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Real-time respiratory gating from ultrasound and MR images alone."""


def main() -> None:
    app = typer.Typer(
        callback=about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    # Importing only the command that was asked for keeps its start short.
    for name in [name for name in COMMANDS if sys.argv[1:2] == [name]] or COMMANDS:
        app.command(name)(import_module(f"streamgate.cli.{name}").command)
    # As an exception, SIGTERM lets a command remove a file that it has half written.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="streamgate")
    except (InputError, OSError) as error:
        sys.exit(f"streamgate: {error}")
