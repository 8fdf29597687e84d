"""The option that says whether the shape of the breath may be believed."""

from typing import Annotated

import typer

from streamgate.data import Breathing

BreathingOption = Annotated[
    Breathing | None,
    typer.Option(
        help="free lets the breath's shape tell inhale from exhale. controlled, as on a "
        "ventilator or a phantom, lets nothing but inhale do so."
    ),
]
