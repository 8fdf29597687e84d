"""`streamgate keygen`."""

from pathlib import Path
from typing import Annotated

import typer

from streamgate.live.network.keys import make_keys


def command(
    names: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="NAME",
            help="One for each program.",
            show_default="keys/scanner keys/service keys/client",
        ),
    ] = None,
) -> None:
    """Make CURVE keys: NAME.key to hand out, and NAME.key_secret to keep."""
    for name in names or [Path("keys", role) for role in ("scanner", "service", "client")]:
        public, secret = make_keys(name)
        print(f"Wrote {public} (public) and {secret} (keep it on its machine)")
