"""The options of the commands that read a belt."""

from typing import Annotated

import typer

BeltColumn = Annotated[
    str | None, typer.Option(metavar="HEADING", help="The belt's signal, among several.")
]
BeltStart = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="From the first frame to the belt's first row."),
]
