"""The arguments of the commands that read scans."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from streamgate.cli.polarity import BreathingOption
from streamgate.cli.progress import step
from streamgate.data import Clip, InputError
from streamgate.files.detect import gather
from streamgate.files.formats.axes import TimeAxis
from streamgate.files.read import read_scans, scan_name
from streamgate.files.training import Track

T = TypeVar("T")
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]


@dataclass
class Scans:
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="SCAN",
            help="DICOM, PLUS, NIfTI, ISMRMRD, video, pictures, NumPy or a recording.",
            show_default=False,
        ),
    ]
    views: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Use only the views so named, such as 'series9-*'."),
    ] = None
    inhale: Annotated[
        str | None,
        typer.Option(
            metavar="ROWS,COLUMNS",
            help="Where tissue moves on inhalation: 1,0 is down. Replaces the file's own.",
        ),
    ] = None
    spacing: Annotated[
        str | None,
        typer.Option(
            metavar="ROWS,COLUMNS",
            help="mm per pixel, for files that do not say, such as video. One number serves all.",
        ),
    ] = None
    breathing: BreathingOption = None
    fps: Annotated[float | None, typer.Option(help="Frames per second, if it has no times.")] = None
    timestamps: Annotated[
        list[Path] | None,
        typer.Option(metavar="CSV", help="The time of each frame. Give one file for each SCAN."),
    ] = None
    tick: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="One step of an ISMRMRD time (Siemens: 0.0025)."),
    ] = None
    time_axis: Annotated[
        TimeAxis | None,
        typer.Option(help="Which of an array's sizes counts its frames, if the file does not say."),
    ] = None

    @cached_property
    def names(self) -> list[str]:
        return [scan_name(scan.path) for scan in gather(self.paths)]

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def files(self) -> list[Path]:
        return [*self.paths, *(self.timestamps or ())]

    def read_all(self, track: Track) -> dict[str, Clip]:
        """{view: Clip}. Notes on what was skipped go to standard error."""
        inhale = None if self.inhale is None else numbers("--inhale", self.inhale, "1,0")
        spacing = None if self.spacing is None else numbers("--spacing", self.spacing, "0.4,0.4")
        with step(track, "Opening"):
            return read_scans(
                self.paths,
                inhale=inhale,
                spacing=spacing,
                breathing=self.breathing,
                fps=self.fps,
                timestamps=self.timestamps,
                tick=self.tick,
                time_axis=self.time_axis,
            )

    def read(self, track: Track) -> dict[str, Clip]:
        """The views that --views picks."""
        return choose(self.read_all(track), self.views)


def choose(clips: Mapping[str, T], patterns: list[str] | None) -> dict[str, T]:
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
