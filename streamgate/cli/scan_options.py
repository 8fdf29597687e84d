"""The arguments of the commands that read scans."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import typer

from streamgate.cli.progress import step
from streamgate.data import Clip
from streamgate.data.errors import InputError
from streamgate.files.read import read_scans
from streamgate.files.training import Track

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
Training = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="Learn from this much of the start of each view.",
        show_default="all, up to 3000 frames or 60 s, whichever is more",
    ),
]
Method = Annotated[
    Literal["anchored", "self-aligning"] | None,
    typer.Option(help="self-aligning is the published method.", show_default="anchored"),
]
Roi = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[VIEW=]ROWS,COLUMNS",
        help="Look only at these pixels, such as 40:160,0:128. Repeat it for other views.",
    ),
]
Views = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Use only the views so named, such as 'series9-*'."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]


def load_scans(
    scans: list[Path],
    inhale: str | None,
    fps: float | None,
    timestamps: list[Path] | None,
    tick: float | None,
    track: Track,
) -> dict[str, Clip]:
    """{view: Clip} from the options above. Notes on what was skipped go to standard error."""
    direction = None if inhale is None else numbers("--inhale", inhale, "1,0")
    with step(track, "Opening"):
        return read_scans(scans, inhale=direction, fps=fps, timestamps=timestamps, tick=tick)


def choose(clips: dict[str, Clip], patterns: list[str] | None) -> dict[str, Clip]:
    def matching(pattern: str) -> list[str]:
        if found := [view for view in clips if view == pattern or fnmatchcase(view, pattern)]:
            return found
        raise InputError(f"no view is named {pattern!r}; there are {list(clips)}")

    return {view: clips[view] for pattern in patterns or ["*"] for view in matching(pattern)}


def numbers(option: str, text: str, example: str) -> list[float]:
    try:
        return [float(number) for number in text.strip("() ").split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers such as {example}, not {text!r}") from None
