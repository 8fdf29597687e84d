"""The arguments of every command that reads scans."""

from pathlib import Path
from typing import Annotated

import typer

from streamgate.data import Clip
from streamgate.errors import InputError
from streamgate.files.read import read_scans

Scans = Annotated[
    list[Path],
    typer.Argument(
        metavar="SCAN",
        help="DICOM, PLUS, NIfTI, ISMRMRD, video, pictures, NumPy or a recording.",
        show_default=False,
    ),
]
Inhale = Annotated[
    str | None,
    typer.Option(
        metavar="ROWS,COLUMNS",
        help="Where tissue moves on inhalation: 1,0 is down the image. Replaces the file's own.",
    ),
]
Fps = Annotated[float | None, typer.Option(help="Frames per second, for a scan without times.")]
Timestamps = Annotated[
    list[Path] | None,
    typer.Option(metavar="CSV", help="The time of each frame. Give one file for each SCAN."),
]
Tick = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="One step of an ISMRMRD time stamp (Siemens: 0.0025)."),
]


def load_scans(
    scans: list[Path],
    inhale: str | None,
    fps: float | None,
    timestamps: list[Path] | None,
    tick: float | None = None,
) -> dict[str, Clip]:
    """{view: Clip} from the options above. Notes on what was skipped go to standard error."""
    direction = None if inhale is None else numbers("--inhale", inhale, "1,0")
    return read_scans(scans, inhale=direction, fps=fps, timestamps=timestamps, tick=tick)


def numbers(option: str, text: str, example: str) -> list[float]:
    try:
        return [float(number) for number in text.strip("() ").split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers such as {example}, not {text!r}") from None
